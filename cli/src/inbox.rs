//! `whip inbox`: the questions that workflows have put to people.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::{abridged, columns, labelled, table};
use clap::{ArgGroup, Args, Subcommand};
use whip_engine::inbox;
use whip_engine::inbox::ItemStatus;
use whip_engine::inbox::{Item, Reply};

#[derive(Args)]
pub struct Arguments {
    /// List only this instance's questions
    instance: Option<String>,
    /// Also list those that are answered or withdrawn
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Show one question in full
    Show {
        /// Such as Q-1
        id: String,
    },
    /// Answer a pending question; the instance's next step acts on it
    #[command(group(ArgGroup::new("answer").required(true).multiple(true)))]
    Answer {
        /// Such as Q-1
        id: String,
        /// One of the question's choices
        #[arg(long, group = "answer")]
        choice: Option<String>,
        /// A free answer, or a remark beside a choice
        #[arg(long, group = "answer", allow_hyphen_values = true)]
        text: Option<String>,
        /// Who answers
        #[arg(long, value_name = "NAME", default_value = "operator")]
        by: String,
    },
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let (store, now) = (context.host.store()?, context.host.clock.now());
    match &arguments.command {
        None => {
            let (mut items, warnings) = inbox::items(&*store, arguments.instance.as_deref(), now)?;
            context.output.warnings(warnings);
            items.retain(|item| arguments.all || item.status == ItemStatus::Pending);
            context.output.report(&items, || list(&items))?;
        }
        Some(Command::Show { id }) => {
            let item = inbox::item(&*store, id, now)?;
            context.output.report(&item, || show(&item))?;
        }
        Some(Command::Answer { id, choice, text, by }) => {
            let reply = Reply { choice: choice.as_deref(), text: text.as_deref(), by };
            let item = context.host.driver(&*store).answer(id, reply)?;
            let text = || format!("Answered {id}\nNext: whip step {}\n", item.instance_id);
            context.output.report(&item, text)?;
        }
    }
    Ok(Exit::Success)
}

fn list(items: &[Item]) -> String {
    let rows = items.iter().map(|Item { id, instance_id, prompt, choices, status, .. }| {
        let choices = if choices.is_empty() { "(any text)".into() } else { choices.join(" | ") };
        [id.clone(), status.to_string(), instance_id.to_string(), choices, abridged(prompt)]
    });
    table(["ITEM", "STATUS", "INSTANCE", "CHOICES", "PROMPT"], rows, "No questions are waiting.")
}

fn show(Item { id, instance_id, prompt, choices, status, .. }: &Item) -> String {
    let how = if choices.is_empty() { "--text TEXT" } else { "--choice CHOICE" };
    let answer = format!("whip inbox answer {id} {how}");
    columns(labelled([
        ("item", id.as_str()),
        ("status", &status.to_string()),
        ("instance", instance_id),
        ("prompt", prompt),
        ("choices", &choices.join(" | ")),
        ("to answer", if *status == ItemStatus::Pending { &answer } else { "" }),
    ]))
}
