//! `send`: a message out through a channel.

use crate::driver::Driver;
use serde_json::json;
use whip_core::clock;
use whip_core::ir::resources::Channel;
use whip_core::keys::derived_id;
use whip_core::state::Outcome;
use whip_providers::job::Job;
use whip_providers::mailbox;
use whip_providers::mailbox::provider_name;
use whip_providers::ran::failure;

fn channel(job: &Job) -> Option<&Channel> {
    job.program().resources.channels.get(job.text("channel"))
}

/// Why no worker of this release can send it.
pub(super) fn unusable(job: &Job) -> Option<String> {
    match channel(job).map(|channel| &*channel.provider) {
        Some("local" | "fixture") => None,
        Some(other) => Some(format!("nothing sends through `{other}`; use `local` or `fixture`")),
        None => Some(format!("channel `{}` is not declared", job.text("channel"))),
    }
}

pub(super) fn send(job: &Job, driver: &mut Driver) -> Outcome {
    let channel = channel(job).expect("a send on an undeclared channel is blocked");
    let (name, id) = (job.text("channel"), derived_id("msg", &job.key));
    let receipt = json!({
        "message_id": id,
        "provider_message_id": id,
        "channel": name,
        "provider": provider_name(channel),
        "status": "accepted",
        "thread_id": job.text("thread_id"),
        "destination": channel.destination.as_deref().unwrap_or_default(),
        "accepted_at": clock::format(driver.now()),
    });
    if &*channel.provider == "fixture" {
        if let Some(outcome) = driver.providers.fixture.interruption("messaging") {
            return outcome;
        }
    } else if let Some(store) = &driver.providers.mail_beside {
        let (path, mut line) = (mailbox::outbound_path(store), receipt.clone());
        (line["text"], line["markdown"]) = (json!(job.text("text")), json!(job.text("markdown")));
        (line["instance_id"], line["effect_id"]) =
            (json!(job.instance), json!(job.effect.request.key));
        if let Err(error) = driver.outbox.deliver(&path, &line) {
            return failure(
                format!("cannot write `{}`: {error}", path.display()),
                "provider_error",
            );
        }
    }
    job.completed(format!("sent via {name}"), &receipt)
}
