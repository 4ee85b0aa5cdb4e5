//! A command for `sh -c`. Its values travel as variables, so the shell never parses one.

use super::Failure;
use super::allow::program;
use std::collections::BTreeMap;

pub(super) struct Script {
    /// What the shell is given.
    code: String,
    /// With the values filled in, as people and the allow-list read it.
    shown: String,
    values: Vec<String>,
    /// Whether the author's own text could start a second program or redirect one.
    has_operators: bool,
}

/// What the shell is inside of at some point of a command.
#[derive(Clone, Copy, PartialEq)]
enum Nest {
    SingleQuotes,
    DoubleQuotes,
    Parentheses,
    Backticks,
    /// In these two, some shells do evaluate a variable's text.
    Arithmetic,
    Braces,
}

#[derive(Default)]
struct Scanner {
    nests: Vec<Nest>,
    /// The last character, unless it was quoted or escaped.
    previous: Option<char>,
    has_operators: bool,
}

impl Scanner {
    fn read(&mut self, next: char) {
        let (inside, previous) = (self.nests.last().copied(), self.previous.replace(next));
        let after_dollar = previous == Some('$');
        match (inside, next) {
            (Some(Nest::SingleQuotes), '\'') => self.close(),
            (Some(Nest::SingleQuotes), _) => self.previous = None,
            _ if previous == Some('\\') => self.previous = None,
            (Some(Nest::DoubleQuotes), '"') | (Some(Nest::Backticks), '`') => self.close(),
            (_, '`') => self.open(Nest::Backticks),
            (_, '[') if after_dollar => self.open(Nest::Arithmetic),
            (_, '(') if after_dollar => self.open(Nest::Parentheses),
            (_, '{') if after_dollar => self.nests.push(Nest::Braces),
            (Some(Nest::Braces), '}') => self.close(),
            // Shells differ on the quotes inside `${…}`.
            (Some(Nest::Braces), '"' | '\'') => self.has_operators = true,
            (Some(Nest::DoubleQuotes), _) => {}
            (_, '(') if previous == Some('(') => self.open(Nest::Arithmetic),
            (_, '(') => self.open(Nest::Parentheses),
            (Some(Nest::Parentheses | Nest::Arithmetic), ')') => self.close(),
            (_, '"') => self.nests.push(Nest::DoubleQuotes),
            (_, '\'') => {
                // And on `$'…'`.
                self.has_operators |= after_dollar;
                self.nests.push(Nest::SingleQuotes);
            }
            _ => self.has_operators |= ";&|<>)\n".contains(next),
        }
    }

    fn open(&mut self, nest: Nest) {
        self.has_operators = true;
        self.nests.push(nest);
    }

    fn close(&mut self) {
        self.nests.pop();
    }
}

impl Script {
    /// `parts` alternates the author's text with values.
    pub fn new(parts: &[&str]) -> Result<Self, Failure> {
        if parts.is_empty() {
            return Err(Failure::new("invalid_command", "the effect has no command"));
        }
        let (mut scanner, mut code, mut values) = (Scanner::default(), String::new(), vec![]);
        let texts = parts.iter().copied();
        for (position, text) in texts.clone().enumerate() {
            if position % 2 == 0 {
                text.chars().for_each(|next| scanner.read(next));
                code += text;
                continue;
            }
            if scanner.nests.iter().any(|nest| matches!(nest, Nest::Arithmetic | Nest::Braces)) {
                let summary = "a value inside `$((…))` or `${…}` could be read as code";
                return Err(Failure::new("invalid_command", summary));
            }
            // A last `\` or `$` would take hold of the quote that comes next.
            if let Some('\\' | '$') = scanner.previous.take() {
                code.insert(code.len() - 1, '\\');
            }
            let quote = match scanner.nests.last() {
                Some(Nest::SingleQuotes) => "'",
                Some(Nest::DoubleQuotes) => "\"",
                _ => "",
            };
            // In an assignment, such a value would show the allow-list a program that does not run.
            scanner.has_operators |= text
                .contains(|it: char| it.is_whitespace() || "'\"\\".contains(it))
                && program(&format!("{code}x{quote}")).is_none();
            code += &format!("{quote}\"${}\"{quote}", variable(values.len()));
            values.push(text.into());
        }
        Ok(Self { code, shown: texts.collect(), values, has_operators: scanner.has_operators })
    }

    pub fn check_allowed(&self, entries: &[String]) -> Result<(), Failure> {
        let admits = |entry: &String| match entry.strip_suffix('*') {
            Some("") => true,
            // With values, the entry's own quoting could differ from what the shell will see.
            _ if self.has_operators => *entry == self.code,
            Some(prefix) => self.shown.starts_with(prefix),
            None => *entry == self.shown,
        };
        if entries.iter().any(admits) {
            return Ok(());
        }
        let advice = match self.has_operators {
            true => "; with shell operators it needs `*`, or an exact entry and no `{{ }}`",
            false => "",
        };
        let summary = format!(
            "the allow-list (WHIPPLESCRIPT_EXEC_ALLOW, or else whip.toml) does not allow `{:.200}`{advice}",
            self.shown
        );
        Err(Failure::new("not_allowed", summary))
    }

    pub fn command(&self, environment: BTreeMap<String, String>) -> duct::Expression {
        let values = self.values.iter().enumerate().map(|(at, text)| (variable(at), text.clone()));
        duct::cmd!("sh", "-c", &self.code).full_env(environment.into_iter().chain(values))
    }
}

fn variable(position: usize) -> String {
    format!("WHIPPLESCRIPT_VALUE_{position}")
}
