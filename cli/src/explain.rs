//! `whip explain`: what a diagnostic code means. The manual's tables are its only source.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::columns;
use clap::Args;
use serde::Serialize;
use whip_conformance::suite;

const PAGE: &str = include_str!("../../docs/workflow-author/diagnostics.md");

/// A longer program would hide its one fault.
const EXAMPLE_BYTES: usize = 2000;

#[derive(Args)]
pub struct Arguments {
    /// Such as `type.unknown_field`. With none, every code is listed
    code: Option<String>,
}

#[derive(Serialize)]
pub struct Explanation {
    pub code: &'static str,
    severity: &'static str,
    cause: &'static str,
    remedy: &'static str,
    example: Option<Example>,
}

#[derive(Serialize)]
struct Example {
    source: String,
    /// What `check` prints for it.
    output: String,
}

pub fn explanations() -> impl Iterator<Item = Explanation> {
    PAGE.lines().filter_map(|line| {
        let (code, cells) = line.strip_prefix("| `")?.strip_suffix(" |")?.split_once('`')?;
        let [mark, cause, remedy] = cells.split(" | ").collect::<Vec<_>>().try_into().ok()?;
        let severity = if mark.is_empty() { "error" } else { "warning" };
        Some(Explanation { code, severity, cause, remedy, example: None })
    })
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let Some(typed) = &arguments.code else {
        let all: Vec<_> = explanations().collect();
        let rows = || columns(all.iter().map(|it| [it.code.into(), it.cause.into()]));
        return context.output.succeed(&all, rows);
    };
    let mut found = find(typed)?;
    found.example = example(found.code);
    context.output.succeed(&found, || found.text())
}

/// Also takes a code as it is copied from a message: `error[CODE]:`.
fn find(typed: &str) -> Result<Explanation, Failure> {
    let wanted = typed.split(['[', ']']).nth(1).unwrap_or(typed).trim().to_lowercase();
    explanations().find(|known| known.code == wanted).ok_or_else(|| {
        let likeness = |known: &Explanation| strsim::sorensen_dice(known.code, &wanted);
        let nearest = explanations().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = match nearest.filter(|known| likeness(known) > 0.5) {
            Some(known) => format!("did you mean `{}`?", known.code),
            None => "`whip explain` lists them".into(),
        };
        Failure::new(Kind::Input, format!("no diagnostic has the code {typed:?}; {hint}"))
    })
}

/// The shortest case of the suite that gets this code with no other file or flag.
fn example(code: &str) -> Option<Example> {
    let mut cases = suite::embedded();
    cases.retain(|case| {
        let expect = &case.description.expect;
        let pins = expect.error.iter().chain(&expect.warning).any(|pinned| pinned == code);
        pins && case.files.is_empty() && case.source.len() <= EXAMPLE_BYTES
    });
    cases.sort_by_key(|case| case.source.len());
    cases.into_iter().find_map(|suite::Case { source, description, .. }| {
        let mut found = whip_compiler::compile(&source, description.root.as_deref()).diagnostics;
        found.retain(|diagnostic| diagnostic.code == code);
        let output = whip_compiler::render(found.get(..1)?, "example.whip", &source, false);
        Some(Example { source, output })
    })
}

impl Explanation {
    fn text(&self) -> String {
        let Self { code, severity, cause, remedy, example } = self;
        let mut text = format!("{severity}[{code}]\n\n{cause}.\n\n{remedy}.\n");
        if let Some(Example { source, output }) = example {
            let indented = |block: &str| -> String {
                block
                    .lines()
                    .map(|line| format!("    {line}").trim_end().to_owned() + "\n")
                    .collect()
            };
            text +=
                &format!("\nThis program:\n\n{}\ngets:\n\n{}", indented(source), indented(output));
        }
        text
    }
}
