//! `start --each-input`: many instances of one program, with one compilation and one connection.

use super::StartEachArguments;
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::counted;
use crate::source;
use serde_json::json;
use std::io::{self, BufRead, BufReader, Read};
use whip_core::limits::VALUE_BYTES;

/// A value at its limit may take several times as many bytes to spell.
const LONGEST_LINE: u64 = 4 * VALUE_BYTES as u64;

pub fn start_each(arguments: &StartEachArguments, context: &mut Context) -> Result<Exit, Failure> {
    let (start, host) = (&arguments.start, context.host);
    let Some(path) = &arguments.each_input else { return super::start(start, context) };
    if context.globals.input.is_some() {
        return Err(Failure::new(Kind::Input, "give --input or --each-input, and not both"));
    }
    let loaded = source::load_governed(context, &start.file, &start.source)?;
    let unreadable = |error| Failure::new(Kind::Io, format!("cannot read `{path}`: {error}"));
    let mut lines: Box<dyn BufRead> = match &**path {
        "-" => Box::new(io::stdin().lock()),
        path => Box::new(BufReader::new(host.open(path).map_err(unreadable)?)),
    };
    let store = host.create_store()?;
    let (driver, environment) = (host.driver(&*store), host.environment(Some(&*store)));
    let (output, mut line) = (&mut context.output, vec![]);
    let (mut listed, mut refused, mut ended) = (0, 0, Ok(()));
    for number in 1_u64.. {
        line.clear();
        match lines.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(length) if (length as u64) < LONGEST_LINE => {}
            read => {
                let too_long = || {
                    io::Error::other(format!("line {number} is past {} MiB", LONGEST_LINE >> 20))
                };
                ended = Err(unreadable(read.err().unwrap_or_else(too_long)));
                break;
            }
        }
        let input = match str::from_utf8(&line) {
            Ok(text) if text.trim_start_matches('\u{feff}').trim().is_empty() => continue,
            Ok(text) => source::parse_named_input(&format!("line {number}"), text, &loaded.program),
            Err(_) => Err(Failure::new(Kind::Input, format!("line {number} is not UTF-8"))),
        };
        let (entry, text) =
            match input.map(|it| loaded.start(&driver, environment, &start.file, it)) {
                Ok(Ok(instance)) => {
                    let id = &instance.lifecycle().id;
                    (json!({"line": number, "instance_id": id}), format!("{number} {id}"))
                }
                Ok(Err(failure)) => {
                    ended = Err(Failure {
                        message: format!("at line {number}: {}", failure.message),
                        ..failure
                    });
                    break;
                }
                Err(Failure { message, .. }) => {
                    refused += 1;
                    output.warn(format_args!("error: {message}"));
                    (json!({"line": number, "error": message}), format!("{number} refused"))
                }
            };
        // Each entry has a line to itself, so that a caller can read its answer before it asks again.
        match output.json {
            true => writeln!(output.stdout(), "{}{entry}", if listed == 0 { '[' } else { ',' })?,
            false => writeln!(output.stdout(), "{text}")?,
        }
        output.flush()?;
        listed += 1;
    }
    if output.json {
        writeln!(output.stdout(), "{}]", if listed == 0 { "[" } else { "" })?;
    }
    ended?;
    match refused {
        0 => Ok(Exit::Success),
        _ => Err(Failure::new(
            Kind::Input,
            format!("{} started no instance", counted(refused, "line")),
        )),
    }
}
