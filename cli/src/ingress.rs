//! `signal`, `message` and `mailbox`: what goes into an instance from outside, and what came out.

use crate::cli::Context;
use crate::drive::InstanceArguments;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{abridged, table, word};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use serde_json::json;
use whip_engine::ingress::Admitted;
use whip_engine::instance::Instance;
use whip_engine::view::event_id;
use whip_engine::{Error, ingress};
use whip_providers::mailbox;

#[derive(Args)]
pub struct SignalArguments {
    #[command(flatten)]
    instance: InstanceArguments,
    /// A signal that the workflow declares
    #[arg(long)]
    name: String,
    /// The payload: a JSON object with exactly the signal's fields
    #[arg(long, value_name = "JSON", default_value = "{}")]
    data: String,
    /// Admit the signal once for this id [default: once for this payload]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    delivery_id: Option<String>,
}

#[derive(Args)]
pub struct MessageArguments {
    #[command(flatten)]
    instance: InstanceArguments,
    /// A channel that the workflow declares
    #[arg(long)]
    channel: String,
    /// What the message says
    #[arg(long, allow_hyphen_values = true)]
    text: String,
    /// The same, formatted
    #[arg(long, allow_hyphen_values = true)]
    markdown: Option<String>,
    /// Who sent it
    #[arg(long, value_name = "SENDER")]
    by: Option<String>,
    /// The conversation that it belongs to
    #[arg(long)]
    thread: Option<String>,
}

#[derive(Subcommand)]
pub enum MailboxCommand {
    /// List what the store's local channels have sent
    Outbound {
        /// Only this channel's
        #[arg(long)]
        channel: Option<String>,
    },
    /// List what has arrived in a local channel's file
    Inbound { channel: String },
}

pub fn signal(arguments: &SignalArguments, context: &mut Context) -> Result<Exit, Failure> {
    let SignalArguments { instance, name, data, delivery_id } = arguments;
    let payload =
        crate::source::flag_json("--data", data.strip_prefix('\u{feff}').unwrap_or(data))?;
    admit(instance, name, context, |instance| {
        ingress::signal(instance, name, &payload, delivery_id.as_deref())
    })
}

pub fn message(arguments: &MessageArguments, context: &mut Context) -> Result<Exit, Failure> {
    let MessageArguments { instance, channel, text, markdown, by, thread } = arguments;
    let fields = json!({"text": text, "markdown": markdown, "sender": by, "thread_id": thread});
    let now = context.host.clock.now();
    admit(instance, &format!("message.{channel}"), context, |instance| {
        ingress::message(instance, channel, fields, now)
    })
}

fn admit(
    InstanceArguments { id, .. }: &InstanceArguments,
    name: &str,
    context: &mut Context,
    admission: impl FnOnce(&mut Instance) -> Result<Admitted, Error>,
) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let mut instance = Instance::open(context.host.environment(Some(&*store)), id)?;
    let Admitted { sequence, fresh } = admission(&mut instance)?;
    let event = event_id(sequence);
    let report = json!({"instance_id": id, "name": name, "event_id": event, "duplicate": !fresh});
    context.output.succeed(&report, || match fresh {
        true => format!("Admitted {name} as {event}\nNext: whip step {id}\n"),
        false => format!("Nothing new: this {name} was admitted before, as {event}\n"),
    })
}

pub fn mailbox(command: &MailboxCommand, context: &mut Context) -> Result<Exit, Failure> {
    context.host.store()?;
    let store = &context.host.places.mail_beside()?;
    let (path, only, fields) = match command {
        MailboxCommand::Outbound { channel } => {
            let fields = ["accepted_at", "channel", "destination", "text"];
            (mailbox::outbound_path(store), channel.as_deref(), fields)
        }
        MailboxCommand::Inbound { channel } => {
            let fields = ["received_at", "sender", "thread_id", "text"];
            (mailbox::inbound_path(store, channel), None, fields)
        }
    };
    let (mut messages, warnings) =
        mailbox::messages(&path).map_err(|why| Failure::new(Kind::Refused, why))?;
    messages.retain(|message| only.is_none_or(|name| message["channel"] == name));
    context.output.warnings(warnings);
    let report = json!({"mailbox": path.to_string_lossy(), "messages": messages});
    context.output.succeed(&report, || {
        let rows = messages.iter().map(|it| fields.map(|field| abridged(word(&it[field]))));
        let heading = fields.map(|field| field.replace('_', " ").to_uppercase());
        table(heading.each_ref().map(String::as_str), rows, "No messages.")
    })
}
