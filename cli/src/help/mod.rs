//! What the command line says of itself: examples in `--help`, and `whip completions`.

use crate::cli::{Cli, Context};
use crate::failure::{Exit, Failure};
use crate::terminal::inert;
use clap::{Args, Command, CommandFactory, Parser};
use clap_complete::Shell;

const EXAMPLES: &str = include_str!("examples.txt");

#[derive(Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

/// Only a run that ends in help or a usage error pays for the examples.
pub fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        // An error repeats the word that is wrong.
        let words = std::env::args_os().map(|word| match word.to_str() {
            Some(text) => inert(text).into_owned().into(),
            None => word,
        });
        let command = with_examples(Cli::command(), "whip");
        command.try_get_matches_from(words).err().unwrap_or(error).exit()
    })
}

fn with_examples(command: Command, typed: &str) -> Command {
    command.mut_subcommands(|inner| {
        let typed = format!("{typed} {}", inner.get_name());
        let examples = EXAMPLES.lines().filter(|line| {
            line.strip_prefix(&typed).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        });
        let listed: String = examples.map(|line| format!("\n  {line}")).collect();
        let inner = with_examples(inner, &typed);
        if listed.is_empty() { inner } else { inner.after_help(format!("Examples:{listed}")) }
    })
}

pub fn completions(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    // The generator panics on a failed write, so it writes to memory.
    let mut script = vec![];
    clap_complete::generate(arguments.shell, &mut Cli::command(), "whip", &mut script);
    let script = String::from_utf8_lossy(&script);
    context.output.succeed(&serde_json::json!({"script": script}), || script.to_string())
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    for command in with_examples(Cli::command(), "whip").get_subcommands() {
        assert!(command.get_after_help().is_some(), "{}", command.get_name());
    }
    for example in EXAMPLES.lines() {
        if let Err(error) = Cli::try_parse_from(shlex::split(example).unwrap()) {
            panic!("{example}: {error}");
        }
    }
}
