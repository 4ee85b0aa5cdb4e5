//! Messages that arrive on a channel: from `whip message`, or as lines of a local channel's file.

use super::{Admitted, Unit, admit, undeclared};
use crate::instance::Instance;
use crate::mailbox::{inbound_path, provider_name, read_lines};
use crate::shape::shaped;
use crate::view::Lifecycle;
use crate::{Error, clock, derived_id, document, fresh_id};
use serde_json::{Value as Json, json};
use std::path::Path;
use whip_core::decode;
use whip_core::ir::{Program, Type};
use whip_core::time::Millis;

/// Admits a message, even if an equal one came before. `fields` has some of a message's.
pub fn message(
    instance: &mut Instance,
    channel: &str,
    fields: Json,
    now: Millis,
) -> Result<Admitted, Error> {
    let program = instance.lifecycle().program();
    let channels = &program.resources.channels;
    if !channels.contains_key(channel) {
        return Err(undeclared("channel", channel, channels.keys()));
    }
    let key = format!("message:{channel}:{}", fresh_id("given"));
    let unit = unit(program, channel, key, fields, now).map_err(Error::Invalid)?;
    admit(instance, unit)
}

/// The lines of the channel's file that the instance has not seen.
pub(super) fn poll(
    channel: &str,
    lifecycle: &Lifecycle,
    store: &Path,
    now: Millis,
) -> Vec<Result<Unit, String>> {
    let (program, path) = (lifecycle.program(), inbound_path(store, channel));
    if &*program.resources.channels[channel].provider != "local" {
        return vec![];
    }
    let lines = match read_lines(&path) {
        Ok(lines) => lines,
        Err(problem) => return vec![Err(problem)],
    };
    let keyed = (1..).zip(lines).map(|(at, line)| (at, format!("message:{channel}:{at}"), line));
    let unseen = keyed.filter(|(_, key, _)| !lifecycle.timeline.admitted.contains_key(&**key));
    let read = |(number, key, line): (u64, String, String)| {
        let unit = document::value(&line).and_then(|json| unit(program, channel, key, json, now));
        unit.map_err(|problem| format!("entry {number} of `{}`: {problem}", path.display()))
    };
    unseen.map(read).collect()
}

fn unit(
    program: &Program,
    channel: &str,
    key: String,
    mut fields: Json,
    now: Millis,
) -> Result<Unit, String> {
    let Json::Object(given) = &mut fields else { return Err("it is not a JSON object".into()) };
    given.retain(|_, field| !field.is_null());
    given.entry("message_id").or_insert_with(|| json!(derived_id("msg", &key)));
    given.entry("received_at").or_insert_with(|| json!(clock::format(now)));
    given.entry("attachments").or_insert(json!([]));
    given.insert("channel".into(), json!(channel));
    given.insert("provider".into(), json!(provider_name(&program.resources.channels[channel])));
    let class: whip_core::Text = format!("message.{channel}").into();
    if !program.classes.contains_key(&class) {
        return Err(format!("channel `{channel}` cannot receive"));
    }
    let ty = Type::Class(class.clone());
    let value = decode::typed(program, &ty, &shaped(program, &ty, &fields).to_plain());
    Ok(Unit { class, value: value.map_err(|misfit| misfit.to_string())?, key: key.into() })
}
