//! A policy's line as words, and the words that can be roles.

/// The original's clauses, which would be taken for roles if they were not refused.
const UNSUPPORTED: [&str; 5] = ["require", "internal", "audience", "sealed", "egress"];

/// Whether an editor may show it as the end of a line, so that a comment seems to stop there.
fn breaks_line(character: char) -> bool {
    matches!(character, '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_invisible(character: char) -> bool {
    let is_format = matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
    is_format || character.is_control() && character != '\t'
}

/// The line without its comment. Any kind of space parts words, a non-breaking one too.
pub(super) fn statement(line: &str) -> Result<&str, String> {
    let (code, comment) = line.split_once('#').unwrap_or((line, ""));
    let hidden = line.chars().find(|c| breaks_line(*c)).or(code.chars().find(|c| is_invisible(*c)));
    if let Some(character) = hidden {
        return Err(format!(
            "it has the invisible character U+{:04X}; remove it",
            character as u32
        ));
    }
    let cuts_word =
        code.ends_with(|c: char| !c.is_whitespace()) && !comment.starts_with(char::is_whitespace);
    let hides_clause = comment.split_whitespace().any(|word| matches!(word, "readable" | "from"));
    if cuts_word && hides_clause {
        return Err("a `#` inside a word would make a comment of the clause after it; \
                    remove it, or put a space before it"
            .into());
    }
    Ok(code.trim())
}

pub(super) fn refuse_unsupported(word: &str) -> Result<(), String> {
    if UNSUPPORTED.contains(&word) { Err(format!("`{word}` is not supported")) } else { Ok(()) }
}

/// Whether `word` is `keyword` with a slip of one letter, or of case.
pub(super) fn is_near(word: &str, keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword)
        || word.starts_with(char::is_lowercase) && strsim::osa_distance(word, keyword) <= 1
}

/// "expected …, found …", for a word that is none of the `keywords`.
pub(super) fn expected(keywords: &[&str], found: Option<&str>) -> String {
    let listed: Vec<_> = keywords.iter().map(|keyword| format!("`{keyword}`")).collect();
    let found = found.map_or("the end of the line".into(), |word| format!("`{word}`"));
    format!("expected {}, found {found}", listed.join(" or "))
}

pub(super) fn role(word: &str) -> Result<String, String> {
    refuse_unsupported(word)?;
    // A mistyped keyword in a list of roles would turn one clause into more of the other.
    if let Some(keyword) = ["from", "readable"].iter().find(|keyword| is_near(word, keyword)) {
        return Err(format!("`{word}` cannot be a role; did you mean the keyword `{keyword}`?"));
    }
    if word == "by" {
        return Err("`by` cannot be a role; it follows the keyword `readable`".into());
    }
    let is_allowed = |c: &char| c.is_alphanumeric() || "_-.:/@".contains(*c);
    match word.chars().find(|c| !is_allowed(c)) {
        Some(other) => Err(format!("the role `{word}` has `{other}`, which no name can have")),
        None if !word.contains(char::is_alphanumeric) => Err(format!("`{word}` is not a role")),
        None => Ok(word.into()),
    }
}
