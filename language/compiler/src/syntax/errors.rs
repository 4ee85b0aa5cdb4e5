//! The parser's failures, in plain words.

use super::constructs::{DECLARATIONS, Definition, OPERATIONS};
use super::parser::Rule;
use super::scan::{Token, TokenKind, tokens};
use crate::diagnostic::wording::{listed, suggest};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::sources::SourceText;
use pest::error::{Error, ErrorVariant, InputLocation};

const ITEM_KEYWORDS: &str = "workflow rule class enum table agent harness coerce \
                                        input output failure assert use description include \
                                        pattern apply action flow signal source test";
const STATEMENT_KEYWORDS: &str =
    "record done after then case complete fail cancel on during until return emit redact";
const EFFECT_KEYWORDS: &str =
    "tell coerce decide prompt timer invoke askHuman claim renew acquire append exec call";
const SOURCE_KEYWORDS: &str = "every at timezone missed path watch dedup observe emit";
const SETTING_KEYWORDS: &str = "provider profile capacity returns capabilities skills requires \
                                tools compaction thread settings";
const GHERKIN_KEYWORDS: &str = "Feature Scenario Background Examples Rule Given When Then And But";

/// The words that start a declaration.
pub(super) fn item_keywords() -> impl Iterator<Item = &'static str> {
    ITEM_KEYWORDS.split(' ').chain(DECLARATIONS.iter().map(Definition::first_word))
}

fn effect_keywords() -> impl Iterator<Item = &'static str> {
    EFFECT_KEYWORDS.split(' ').chain(OPERATIONS.iter().map(Definition::first_word))
}

/// Explains an error of the parser, which started at `offset`.
pub(super) fn explain(error: &Error<Rule>, source: &str, offset: usize) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let found = tokens(source, offset + at).next();
    let span = found.map_or(Span::new(source.trim_end().len(), 0), |token| token.span);
    // The parser's only error of its own is that it is running out of stack.
    let ErrorVariant::ParsingError { positives: expected, .. } = &error.variant else {
        return Diagnostic::too_deep("types", span);
    };
    if let Some((message, suggestion)) = retired_form(expected) {
        return Diagnostic::new(Code::UnsupportedSyntax, span, message, suggestion);
    }
    let word = found.filter(|token| token.kind == TokenKind::Word);
    (word.and_then(|word| unknown_keyword(word, expected)))
        .unwrap_or_else(|| unexpected(found, span, expected))
}

/// Passes on an error in a pattern that has no copy as a warning, since the program does not use
/// it. A name where a literal must stand may be a parameter, and is no error.
pub(super) fn warn_of_unapplied(
    error: Diagnostic,
    body: &SourceText,
    diagnostics: &mut Diagnostics,
) {
    let found = &body.text[error.source_span.start - body.base..];
    let is_name = found.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let (wanted, _) = error.message.split_once(", found ").unwrap_or_default();
    let mut literals = [Rule::int, Rule::delay, Rule::string].into_iter().filter_map(phrase);
    if !(is_name && literals.any(|literal| wanted.contains(&literal))) {
        let message = format!("in a pattern that is never applied, {}", error.message);
        diagnostics.report(Code::InUnappliedPattern, error.source_span, message, error.suggestion);
    }
}

/// `consume x` and `emit x`, which stop short of the statements that start with those words.
fn retired_form(expected: &[Rule]) -> Option<(&'static str, &'static str)> {
    if expected == [Rule::word_for] {
        let suggestion = "write `done x` for a fact, or `consume COUNTER for KEY amount N as x`";
        Some(("`consume` does not remove a fact", suggestion))
    } else if expected.contains(&Rule::kw_milestone) {
        let suggestion =
            "write `emit signal`, `emit milestone`, or `record Class { … }` for a fact";
        Some(("a bare `emit` is not a statement", suggestion))
    } else {
        None
    }
}

fn unknown_keyword(word: Token, expected: &[Rule]) -> Option<Diagnostic> {
    let Token { text, span, .. } = word;
    let expects = |rule| expected.contains(&rule);
    let unknown = |code, what: &str, known: &mut dyn Iterator<Item = &str>| {
        let message = format!("`{text}` does not start {what}");
        Diagnostic::new(code, span, message, suggest(text, known, ""))
    };
    let unsupported = |message: &str, suggestion: &str| {
        Diagnostic::new(Code::UnsupportedSyntax, span, message, suggestion)
    };
    let starts_something = expects(Rule::item) || expects(Rule::statement);
    Some(if starts_something && GHERKIN_KEYWORDS.split(' ').any(|keyword| keyword == text) {
        let suggestion = "write `rule name when … => { … }`; keywords are in lower case";
        unsupported("Gherkin steps are not part of the language", suggestion)
    } else if expects(Rule::statement) && text == "on" {
        let suggestion = "write `on failure as f`; in a flow, `on fails` or `on timeout`; after a region, `on lapse`";
        Diagnostic::new(Code::UnknownClause, span, "this is not a handler", suggestion)
    } else if expects(Rule::statement) {
        unknown(
            Code::UnknownClause,
            "a statement",
            &mut STATEMENT_KEYWORDS.split(' ').chain(effect_keywords()),
        )
    } else if expects(Rule::setting) {
        unknown(Code::UnknownClause, "a setting of an agent", &mut SETTING_KEYWORDS.split(' '))
    } else if expects(Rule::source_clause) {
        unknown(Code::UnknownClause, "a clause of a source", &mut SOURCE_KEYWORDS.split(' '))
    } else if expects(Rule::test_clause) {
        let mut known = ["workflow", "given", "stub", "run", "expect"].into_iter();
        unknown(Code::UnknownClause, "a clause of a test", &mut known)
    } else if expects(Rule::coercion_clause) {
        unknown(
            Code::UnknownClause,
            "a clause of a coercion",
            &mut ["prompt", "provider"].into_iter(),
        )
    } else if expects(Rule::effect) {
        unknown(Code::InvalidExpansion, "an effect for `then`", &mut effect_keywords())
    } else if expects(Rule::item) {
        unknown(Code::UnexpectedToken, "a declaration", &mut item_keywords())
    } else {
        return None;
    })
}

fn unexpected(found: Option<Token>, span: Span, expected: &[Rule]) -> Diagnostic {
    let expects = |rule| expected.contains(&rule);
    let wants_operand = expects(Rule::expr) || expects(Rule::head) || expects(Rule::group);
    let mut phrases: Vec<String> = expected.iter().filter_map(|rule| phrase(*rule)).collect();
    if wants_operand {
        phrases = vec!["an expression".into()];
    }
    phrases.dedup();
    let wanted = if phrases.is_empty() { "something else".into() } else { listed(phrases, "or") };
    let text = found.map_or("", |token| token.text);
    let long_string = text.starts_with("\"\"\"");
    let found_phrase = match found {
        None => "the end of the file".into(),
        Some(_) if long_string => "a long string".into(),
        Some(token) if token.kind == TokenKind::String => "a string".into(),
        Some(_) => format!("`{text:.40}`"),
    };
    let suggestion = match text {
        _ if long_string => "only a prompt can be a `\"\"\"` string; write `\"…\"`".into(),
        "-" if wants_operand => "numbers have no sign: write `0 - 1`".into(),
        _ if wants_operand && text.starts_with(|first: char| first.is_ascii_digit()) => {
            "write a number as `12` or `1.5`, and a duration as `30s`, `5m`, `2h` or `1d`".into()
        }
        "," if expects(Rule::close_brace) => "remove it: fields are not separated by commas".into(),
        ":" => "remove it: a name is followed directly by its type or value".into(),
        _ => format!("write {wanted} here"),
    };
    let ends_guard = expects(Rule::fat_arrow)
        && !text.starts_with(|first: char| first == '{' || first.is_alphabetic());
    let is_cut_short = expects(Rule::infix)
        && (expects(Rule::close_paren) || expects(Rule::close_bracket) || ends_guard);
    let in_expression = is_cut_short || wants_operand && !matches!(text, "}" | ":");
    let code = if in_expression { Code::InvalidExpression } else { Code::UnexpectedToken };
    Diagnostic::new(code, span, format!("expected {wanted}, found {found_phrase}"), suggestion)
}

/// What a rule matches, unless it is an optional part that would only clutter a message.
fn phrase(rule: Rule) -> Option<String> {
    let phrase = match rule {
        Rule::item | Rule::item_start => "a declaration",
        Rule::statement => "a statement",
        Rule::effect => "an effect",
        Rule::setting => "a setting",
        Rule::coercion_clause => "`prompt` or `provider`",
        Rule::source_clause | Rule::test_clause | Rule::label => "a clause",
        Rule::given => "`input`, `fact`, `signal`, `clock`, `tracker` or `file`",
        Rule::run => "`until` or `for`",
        Rule::expectation => "what to expect",
        Rule::time_of_day => "a time such as `09:30`",
        Rule::argument | Rule::grant | Rule::granted => "a name",
        Rule::clause | Rule::flow_clause => "a clause such as `Class as name`",
        Rule::field | Rule::assignment | Rule::member | Rule::parameter | Rule::input => "a name",
        Rule::name | Rule::path | Rule::kind | Rule::variant => "a name",
        Rule::ty | Rule::single_type => "a type",
        Rule::arm | Rule::pattern => "a pattern",
        Rule::predicate => "an outcome such as `succeeds`",
        Rule::string => "a string",
        Rule::int => "a whole number",
        Rule::delay => "a duration",
        Rule::record => "`record`",
        Rule::alias => "`as`",
        Rule::guard => "`where`",
        Rule::open_brace | Rule::pattern_body | Rule::block | Rule::fields | Rule::payload => "`{`",
        Rule::close_brace => "`}`",
        Rule::open_paren => "`(`",
        Rule::close_paren => "`)`",
        Rule::open_bracket | Rule::strings | Rule::paths => "`[`",
        Rule::close_bracket => "`]`",
        Rule::close_angle => "`>`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::arrow => "`->`",
        Rule::back_arrow => "`<-`",
        Rule::fat_arrow => "`=>`",
        _ => {
            let name = format!("{rule:?}");
            return Some(format!("`{}`", name.strip_prefix("kw_").or(name.strip_prefix("word_"))?));
        }
    };
    Some(phrase.into())
}
