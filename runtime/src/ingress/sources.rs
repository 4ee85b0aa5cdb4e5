//! Sources: lines of a file, files that match a pattern, and instants of a schedule.

use super::{Unit, schedule};
use crate::clock;
use crate::mailbox::read_lines;
use crate::shape::text_of;
use crate::view::Lifecycle;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use std::path::Path;
use whip_core::ir::resources::{Part, SignalSource, Watched};
use whip_core::ir::{Program, Type};
use whip_core::keys::content_key;
use whip_core::time::Millis;
use whip_core::{Text, decode};

/// What sets a unit apart from its source's others, and its observation.
type Observed = Result<(String, Json), String>;

/// The units that the instance has not seen, and when the next one is due, if that is known.
pub(super) fn poll(
    name: &str,
    source: &SignalSource,
    lifecycle: &Lifecycle,
    directory: &Path,
    now: Millis,
) -> (Vec<Result<Unit, String>>, Option<Millis>) {
    let (prefix, admitted) = (format!("source:{name}:"), &lifecycle.timeline.admitted);
    let (observed, dedup, next) = match &source.watches {
        Watched::Lines { path, dedup } => (lines(directory, path), dedup.as_deref(), None),
        Watched::Files { glob, dedup } => (files(directory, glob), dedup.as_deref(), None),
        Watched::Clock { schedule, timezone, missed } => {
            let [first, last] = [':', ';'].map(|end| Text::from(format!("{prefix}at{end}")));
            let latest = admitted.range(first..last).next_back();
            let seen = latest.and_then(|(key, _)| key.rsplit(':').next()?.parse().ok());
            let start = lifecycle.created_at;
            match schedule::due(schedule, timezone.as_deref(), *missed, start, seen, now) {
                Ok(due) => {
                    let observe = |at: &Millis| Ok(instant(name, *at, due.missed_count, now));
                    (due.instants.iter().map(observe).collect(), None, due.next)
                }
                Err(problem) => (vec![Err(problem)], None, None),
            }
        }
    };
    let unit = |observed: Observed| {
        let (place, observation) = observed?;
        let key = match dedup {
            Some(field) => {
                content_key(&format!("{prefix}{field}"), &decode::untyped(&observation[field]))
            }
            None => format!("{prefix}{place}").into(),
        };
        if admitted.contains_key(&key) {
            return Ok(None);
        }
        let value = payload(lifecycle.program(), source, &observation)
            .map_err(|misfit| format!("{place} does not fit {}: {misfit}", source.signal))?;
        Ok(Some(Unit { class: source.signal.clone(), value, key }))
    };
    (observed.into_iter().filter_map(|observed| unit(observed).transpose()).collect(), next)
}

fn payload(
    program: &Program,
    source: &SignalSource,
    observation: &Json,
) -> Result<whip_core::value::Value, decode::Misfit> {
    let value = |part: &Part| match part {
        Part::Constant(value) => value.to_plain(),
        Part::Observed(field) => observation[&**field].clone(),
    };
    let fields = source.fields.iter().map(|(name, parts)| match parts.as_slice() {
        [only] => (&**name, value(only)),
        _ => (&**name, parts.iter().map(|part| text_of(&value(part))).collect::<String>().into()),
    });
    decode::typed(program, &Type::Class(source.signal.clone()), &fields.collect())
}

fn lines(directory: &Path, path: &str) -> Vec<Observed> {
    let observe = |(index, line): (usize, String)| {
        Ok((format!("line:{index}"), json!({"line": line, "line_index": index, "path": path})))
    };
    match read_lines(&directory.join(path)) {
        Ok(lines) => lines.into_iter().enumerate().map(observe).collect(),
        Err(problem) => vec![Err(problem)],
    }
}

fn files(directory: &Path, watch: &str) -> Vec<Observed> {
    let base = glob::Pattern::escape(&directory.to_string_lossy());
    let matches = match glob::glob(&Path::new(&base).join(watch).to_string_lossy()) {
        Ok(matches) => matches.flatten().filter(|path| path.is_file()),
        Err(problem) => return vec![Err(format!("`{watch}` is not a pattern: {}", problem.msg))],
    };
    let observe = |file: std::path::PathBuf| {
        let relative = file.strip_prefix(directory).ok().filter(|_| Path::new(watch).is_relative());
        let (path, mut digest) = (relative.unwrap_or(&file).to_string_lossy(), Sha256::new());
        std::fs::File::open(&file)
            .and_then(|mut content| std::io::copy(&mut content, &mut digest))
            .map_err(|error| format!("cannot read `{path}`: {error}"))?;
        let hash = format!("{:x}", digest.finalize());
        let observation = json!({"path": path, "content_hash": hash, "watch": watch});
        Ok((format!("file:{path}:{hash}"), observation))
    };
    matches.map(observe).collect()
}

fn instant(source: &str, at: Millis, missed_count: u64, now: Millis) -> (String, Json) {
    let observation = json!({
        "scheduled_at": clock::format(at),
        "observed_at": clock::format(now),
        "occurrence_id": format!("{source}@{}", clock::format(at)),
        "missed_count": missed_count,
    });
    // Padded, so that the latest instant has the last key.
    (format!("at:{at:015}"), observation)
}
