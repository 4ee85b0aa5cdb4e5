//! A tokenizer, and the lexical checks that run before the parser: characters, strings and brackets.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use whip_core::limits::NESTING;

/// Bounds the parser's recursion. Blocks and expressions each nest, and a `case` takes two braces.
const MAX_OPEN_BRACKETS: usize = 4 * NESTING;

const LONG_QUOTE: &str = "\"\"\"";

const OPERATORS: [&str; 7] = ["==", "!=", "<=", ">=", "=>", "&&", "||"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Word,
    String,
    UnterminatedString,
    Punctuation,
    Invalid,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub span: Span,
}

/// The tokens from the byte offset `at` on.
pub(super) fn tokens(source: &str, mut at: usize) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let mut rest = source[at..].trim_start_matches([' ', '\t', '\n']);
        while rest.starts_with('#') || rest.starts_with("//") {
            rest = rest[rest.find('\n')?..].trim_start_matches([' ', '\t', '\n']);
        }
        let (kind, length) = first_token(rest)?;
        let span = Span::new(source.len() - rest.len(), length);
        at = span.end;
        Some(Token { kind, text: &rest[..length], span })
    })
}

pub(super) fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn first_token(text: &str) -> Option<(TokenKind, usize)> {
    Some(match text.chars().next()? {
        first if is_name_part(first) => {
            (TokenKind::Word, text.find(|next| !is_name_part(next)).unwrap_or(text.len()))
        }
        '"' => string_token(text),
        _ if OPERATORS.iter().any(|operator| text.starts_with(operator)) => {
            (TokenKind::Punctuation, 2)
        }
        first if "{}[]()<>,.:?!|@+-*/%".contains(first) => (TokenKind::Punctuation, 1),
        first => (TokenKind::Invalid, first.len_utf8()),
    })
}

fn string_token(text: &str) -> (TokenKind, usize) {
    if let Some(inside) = text.strip_prefix(LONG_QUOTE) {
        return match inside.find(LONG_QUOTE) {
            Some(length) => (TokenKind::String, length + 2 * LONG_QUOTE.len()),
            None => (TokenKind::UnterminatedString, text.len()),
        };
    }
    let mut after_backslash = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' => return (TokenKind::UnterminatedString, at),
            b'"' if !after_backslash => return (TokenKind::String, at + 1),
            _ => after_backslash = byte == b'\\' && !after_backslash,
        }
    }
    (TokenKind::UnterminatedString, text.len())
}

/// Reports stray characters, unclosed strings and brackets, and brackets that nest too deeply.
/// The parser could only say what it expected there, which would not name the cause.
pub(super) fn check(source: &str, diagnostics: &mut Diagnostics) {
    let mut open: Vec<Token> = Vec::new();
    // One bad character often brings others, such as a closing typographic quote.
    let mut quiet_until = 0;
    for token in tokens(source, 0) {
        match (token.kind, token.text) {
            (TokenKind::Invalid | TokenKind::UnterminatedString, _)
                if token.span.start >= quiet_until =>
            {
                diagnostics.push(malformed(token));
                if diagnostics.is_full() {
                    return;
                }
                let rest = &source[token.span.end..];
                quiet_until = token.span.end + rest.find('\n').unwrap_or(rest.len());
            }
            (_, "{" | "[" | "(") if open.len() == MAX_OPEN_BRACKETS => {
                return diagnostics.push(Diagnostic::too_deep("brackets", token.span));
            }
            (_, "{" | "[" | "(") => open.push(token),
            (_, "}" | "]" | ")") => {
                // The parser has more to say about a bracket that is closed by the wrong one.
                if let Some(at) = open.iter().rposition(|opener| closer(opener) == token.text) {
                    open.truncate(at);
                }
            }
            _ => {}
        }
    }
    let unclosed = open.iter().rfind(|opener| opener.text != "(");
    if let Some(opener) = unclosed.filter(|_| !diagnostics.has_errors()) {
        let message = format!("this `{}` is never closed", opener.text);
        let suggestion = format!("add the missing `{}`, here or further in", closer(opener));
        diagnostics.report(Code::UnclosedDelimiter, opener.span, message, suggestion);
    }
}

fn closer(opener: &Token) -> &'static str {
    match opener.text {
        "{" => "}",
        "[" => "]",
        _ => ")",
    }
}

fn malformed(token: Token) -> Diagnostic {
    if token.kind == TokenKind::UnterminatedString {
        let suggestion = if token.text.starts_with(LONG_QUOTE) {
            "close it with `\"\"\"`"
        } else {
            "close it with `\"` on the same line; a `\\\"` does not close it"
        };
        let message = "this string is never closed";
        return Diagnostic::new(Code::UnterminatedString, token.span, message, suggestion);
    }
    let character = token.text.chars().next().expect("a token is not empty");
    let point = format!("U+{:04X}", u32::from(character));
    let (what, suggestion) = match character {
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
            (format!("typographic quote `{character}`"), "write strings between plain `\"` quotes")
        }
        '\u{a0}' | '\u{202f}' | '\u{2007}' => {
            (format!("non-breaking space ({point})"), "replace it with an ordinary space")
        }
        '–' | '—' | '−' => (format!("typographic dash `{character}`"), "write a plain `-`"),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
            (format!("invisible character ({point})"), "delete it")
        }
        _ if character.is_whitespace() || character.is_control() => {
            (format!("blank or control character ({point})"), "use spaces, tabs and line breaks")
        }
        _ => (format!("character `{character}`"), advice_on(character)),
    };
    Diagnostic::new(Code::UnexpectedCharacter, token.span, format!("unexpected {what}"), suggestion)
}

fn advice_on(character: char) -> &'static str {
    match character {
        ';' => "remove it: statements and fields need no terminator",
        '=' => "compare with `==`; to give a field its value, write `name value`",
        '\'' | '`' => "write strings between `\"` quotes",
        '&' => "write `and` or `&&`",
        _ if character.is_alphabetic() => "a name has only ASCII letters, digits and `_`",
        _ => "remove it, or put it in a string",
    }
}
