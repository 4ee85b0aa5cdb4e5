//! Messages that arrive on a channel: from `whip message`, or as lines of a local channel's file.

use super::{Admitted, Unit, admit, undeclared};
use crate::Error;
use crate::docket::Polled;
use crate::driver::Driver;
use crate::instance::Instance;
use serde_json::{Value as Json, json};
use whip_core::ir::{Program, Type};
use whip_core::keys::derived_id;
use whip_core::time::Millis;
use whip_core::{clock, decode, document};
use whip_providers::files::Guard;
use whip_providers::mailbox::{inbound_path, provider_name};
use whip_providers::shape::shaped;
use whip_store::fresh_id;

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

pub(super) fn stream(channel: &str) -> String {
    format!("message:{channel}")
}

/// Admits the new lines of the channel's file.
pub(super) fn poll(
    channel: &str,
    instance: &mut Instance,
    driver: &mut Driver,
    polled: &mut Polled,
) -> Result<(), Error> {
    let Some(store) = &driver.providers.mail_beside else { return Ok(()) };
    let (path, guard) = (inbound_path(store, channel), Guard::new(&driver.providers.reserved));
    let (program, stream, now) =
        (instance.lifecycle().program().clone(), stream(channel), driver.now());
    driver.admit_lines(
        instance,
        (&stream, polled),
        (&path, &guard),
        |_| Ok(Default::default()),
        |index, line| {
            unit(&program, channel, format!("{stream}:{}", index + 1), document::value(line)?, now)
        },
    )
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
