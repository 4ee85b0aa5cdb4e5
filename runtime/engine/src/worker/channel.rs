//! `send`: a message out through a channel.

use crate::driver::Driver;
use serde_json::json;
use whip_core::catalogue::input::SendMessage;
use whip_core::clock;
use whip_core::keys::derived_id;
use whip_core::state::Outcome;
use whip_providers::job::Job;
use whip_providers::mailbox;
use whip_providers::mailbox::provider_name;
use whip_providers::ran::failure;

pub(super) fn send(job: &Job, driver: &mut Driver) -> Outcome {
    let SendMessage { channel: name, text, markdown, .. } = job.input();
    let (channel, id) = (&job.program().resources.channels[name], derived_id("msg", &job.key));
    let receipt = json!({
        "message_id": id,
        "provider_message_id": id,
        "provider": provider_name(channel),
        "destination": channel.destination.as_deref().unwrap_or_default(),
        "accepted_at": clock::format(driver.now()),
    });
    let sent = job.completed(format!("sent via {name}"), &receipt);
    if &*channel.provider == "fixture" {
        if let Some(outcome) = driver.providers.fixture.interruption("messaging") {
            return outcome;
        }
    } else if let Some(store) = &driver.providers.mail_beside {
        let (path, mut line) = (mailbox::outbound_path(store), sent.value.to_plain());
        (line["text"], line["markdown"]) =
            (json!(text.unwrap_or("")), json!(markdown.unwrap_or("")));
        (line["instance_id"], line["effect_id"]) =
            (json!(job.instance), json!(job.effect.request.key));
        if let Err(error) = driver.outbox.deliver(&path, &line) {
            return failure(
                format!("cannot write `{}`: {error}", path.display()),
                "provider_error",
            );
        }
    }
    sent
}
