//! Sources: lines of a file, files that match a pattern, and instants of a schedule.

use super::{Unit, admit_all, taken, watch};
use crate::Error;
use crate::docket::Polled;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::NO_FOLDER;
use crate::view::Lifecycle;
use serde_json::{Value as Json, json};
use whip_core::ir::Type;
use whip_core::ir::resources::{Part, SignalSource, Watched};
use whip_core::keys::content_key;
use whip_core::time::Millis;
use whip_core::value::text_of;
use whip_core::{Text, clock, decode};
use whip_providers::files::Folder;
use whip_providers::sources::schedule;

/// What sets a unit apart from its source's others, and its observation.
pub(super) type Observed = Result<(String, Json), String>;

/// A clock source that begins later than this from now shows that the clock was or is wrong.
const CLOCK_SKEW: Millis = 60_000;

/// Later than any instant, and with as many digits as an instant's key.
const LAST_MOMENT: Millis = 900_000_000_000_000;

/// Admits the units that the instance has not seen.
pub(super) fn poll(
    name: &str,
    source: &SignalSource,
    instance: &mut Instance,
    driver: &mut Driver,
    polled: &mut Polled,
) -> Result<(), Error> {
    let (program, stream) = (instance.lifecycle().program().clone(), format!("source:{name}"));
    let unit = |place: &str, observation: Json, dedup: Option<&Text>| {
        let key = match dedup {
            Some(field) => {
                content_key(&format!("{stream}:{field}"), &decode::untyped(&observation[&**field]))
            }
            None => format!("{stream}:{place}").into(),
        };
        let value = decode::typed(
            &program,
            &Type::Class(source.signal.clone()),
            &emitted(source, &observation),
        )
        .map_err(|misfit| format!("it does not fit {}: {misfit}", source.signal))?;
        Ok(Unit { class: source.signal.clone(), value, key })
    };
    let provenance = instance.provenance.clone();
    let folder = |driver: &Driver| {
        let folder = driver.providers.folder(&provenance);
        Folder { guard: folder.guard.for_source(&source.watches), ..folder }
    };
    let (observed, dedup, next) = match &source.watches {
        Watched::Lines { .. } | Watched::Files { .. } if instance.provenance.is_unplaced => {
            (vec![Err(NO_FOLDER.into())], None, None)
        }
        Watched::Lines { path, dedup } => {
            let folder = folder(driver);
            let file = (&*folder.path.join(&**path), &folder.guard);
            let observe =
                |index, line: &str| json!({"line": line, "line_index": index, "path": path});
            let store = driver.store();
            let taken = |lifecycle: &Lifecycle| {
                let emitted = |index, line: &str| emitted(source, &observe(index, line));
                taken::recall(store, lifecycle, (&stream, dedup.is_some()), emitted)
            };
            return driver.admit_lines(instance, (&stream, polled), file, taken, |index, line| {
                unit(&format!("line:{index}"), observe(index, line), dedup.as_ref())
            });
        }
        Watched::Files { glob, dedup } => {
            let folder = folder(driver);
            (watch::files((driver, instance, polled), &folder, glob)?, dedup.as_ref(), None)
        }
        Watched::Clock { schedule, timezone, missed } => {
            let (now, start) = (driver.now(), start_of(name, instance, driver)?);
            let seen = latest_instant(instance, &stream, start, now);
            match schedule::due(schedule, timezone.as_deref(), *missed, start, seen, now) {
                Ok(due) => {
                    let observe = |at: &Millis| Ok(instant(name, *at, due.missed_count, now));
                    (due.instants.iter().map(observe).collect(), None, due.next)
                }
                Err(problem) => (vec![Err(problem)], None, None),
            }
        }
    };
    let mut units = vec![];
    for observed in observed {
        let read = |(place, seen): (String, _)| {
            unit(&place, seen, dedup).map_err(|why: String| format!("{place}: {why}"))
        };
        match observed.and_then(read) {
            Ok(unit) => units.push(unit),
            Err(problem) => driver.warn(format!("source `{name}`: {problem}")),
        }
    }
    let store = driver.store();
    instance
        .transact_seeing(|kernel, sink, seen| admit_all((kernel, sink, seen), store, &units))?;
    next.inspect(|next| polled.again_at(*next));
    Ok(())
}

/// The moment from which a clock source counts: when its schedule came into the program.
fn start_of(name: &str, instance: &Instance, driver: &mut Driver) -> Result<Millis, Error> {
    let (lifecycle, now) = (instance.lifecycle(), driver.now());
    let schedules = lifecycle.timeline.versions.iter().map(|version| {
        match &version.index.program.resources.sources.get(name)?.watches {
            Watched::Clock { schedule, timezone, .. } => Some((schedule, timezone)),
            _ => None,
        }
    });
    let schedules: Vec<_> = schedules.collect();
    let epoch =
        schedules.iter().rposition(|it| Some(it) != schedules.last()).map_or(0, |it| it + 1);
    let start = instance.activations(&lifecycle.timeline.revised_at)[epoch];
    if start <= now + CLOCK_SKEW {
        return Ok(start);
    }
    let key = format!("clock/{}/{name}/{start}", lifecycle.id);
    let mut from: Millis = driver.store().load(key.clone())?.unwrap_or(start);
    if from > now + CLOCK_SKEW {
        // Either clock may be the wrong one. An instant that has come since vouches for the start.
        if latest_instant(instance, &format!("source:{name}"), from, LAST_MOMENT).is_some() {
            let began = clock::format(from);
            driver.warn(format!("source `{name}` waits: the clock is behind its start, {began}"));
        } else {
            from = driver.store().save(key, &now).map(|()| now)?;
        }
    }
    Ok(schedules[epoch].map_or(from, |(it, _)| schedule::in_phase(it, start, from)))
}

/// The latest instant admitted since the start. One that is still to come was admitted under a
/// wrong clock, and must not silence those before it.
fn latest_instant(instance: &Instance, stream: &str, start: Millis, now: Millis) -> Option<Millis> {
    let key = |at: Millis| Text::from(format!("{stream}:{}", instant_place(at.max(0))));
    let admitted = &instance.lifecycle().timeline.admitted;
    let (latest, _) = admitted.range(key(start + 1)..key(now.max(start) + 1)).next_back()?;
    latest.rsplit(':').next()?.parse().ok()
}

/// Padded, so that later instants have later keys.
fn instant_place(at: Millis) -> String {
    format!("at:{at:015}")
}

fn emitted(source: &SignalSource, observation: &Json) -> Json {
    let value = |part: &Part| match part {
        Part::Constant(value) => value.to_plain(),
        Part::Observed(field) => observation[&**field].clone(),
    };
    let fields = source.fields.iter().map(|(name, parts)| match parts.as_slice() {
        [only] => (&**name, value(only)),
        _ => (&**name, parts.iter().map(|part| text_of(&value(part))).collect::<String>().into()),
    });
    fields.collect()
}

fn instant(source: &str, at: Millis, missed_count: u64, now: Millis) -> (String, Json) {
    let observation = json!({
        "scheduled_at": clock::format(at),
        "observed_at": clock::format(now),
        "occurrence_id": format!("{source}@{}", clock::format(at)),
        "missed_count": missed_count,
    });
    (instant_place(at), observation)
}
