//! The specification's grammar is made from the parser's own rules.

use std::path::Path;

const PAGE: &str = "../../docs/implementer/specification/grammar.md";
const FENCE: &str = "```peg\n";
const WIDTH: usize = 110;

/// What the build has made: the names of the `.pest` files, and the rules of the manifests.
const BUILT: &str = include_str!(concat!(env!("OUT_DIR"), "/grammar.rs"));

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The name of each rule, whether it is atomic, and the words of its definition.
fn rules() -> Vec<(String, bool, Vec<String>)> {
    let value = |line: &str, key| {
        serde_json::from_str::<String>(line.strip_prefix(key)?.strip_suffix(']')?).ok()
    };
    let files = BUILT.lines().filter_map(|line| value(line, "#[grammar = "));
    let inline = BUILT.lines().filter_map(|line| value(line, "#[grammar_inline = "));
    let text: String = files.map(|file| read(&format!("src/{file}"))).chain(inline).collect();
    let mut rules: Vec<(String, bool, String)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with("//")) {
        match line.split_once('=').filter(|_| line.starts_with(char::is_alphabetic)) {
            Some((name, rest)) => {
                let (modifier, body) = rest.split_once('{').unwrap();
                rules.push((name.trim().into(), modifier.contains(['@', '$']), body.into()));
            }
            None => rules.last_mut().into_iter().for_each(|rule| rule.2 += &format!(" {line}")),
        }
    }
    let words = |body: &str| {
        let inside = body.trim().strip_suffix('}').unwrap().trim();
        inside
            .replace("\" \"", "␣")
            .split_whitespace()
            .filter(|it| *it != "~")
            .map(Into::into)
            .collect()
    };
    rules.into_iter().map(|(name, is_atomic, body)| (name, is_atomic, words(&body))).collect()
}

/// The rules, with keywords and punctuation put where they are used.
fn published() -> String {
    let rules = rules();
    let token = |name: &str| {
        let (_, is_atomic, words) = rules.iter().find(|(known, ..)| known == name)?;
        match &words[..] {
            [text, end]
                if end == "!name_part"
                    && (name.starts_with("kw_") || name.starts_with("word_")) =>
            {
                Some(text.replace('"', "'"))
            }
            [text] if !is_atomic && text.starts_with('"') => Some(text.clone()),
            _ => None,
        }
    };
    let mut text = String::new();
    for (name, is_atomic, words) in rules.iter().filter(|(name, ..)| token(name).is_none()) {
        let mut line = format!("{name:<19} {:>2}", if *is_atomic { ":=" } else { "=" });
        for word in words {
            let core = word.trim_matches(['(', ')', '?', '*', '+', '!', '&']);
            let word = token(core).map_or(word.clone(), |token| word.replacen(core, &token, 1));
            if line.len() + word.len() >= WIDTH {
                text += &(std::mem::replace(&mut line, " ".repeat(22)) + "\n");
            }
            line += &format!(" {word}");
        }
        text += &(line + "\n");
    }
    text.replace('␣', "\" \"")
}

#[test]
fn the_grammar_of_the_specification_is_the_parsers() {
    let page = read(PAGE);
    let (prose, _) = page.split_once(FENCE).unwrap();
    let right = format!("{prose}{FENCE}{}```\n", published());
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("grammar.md");
    std::fs::write(&copy, &right).unwrap();
    assert!(page == right, "the grammar has changed; copy {} over its page", copy.display());
}
