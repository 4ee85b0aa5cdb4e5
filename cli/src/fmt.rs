//! `whip fmt`: lay out source files.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::source;
use clap::Args;
use serde::Serialize;
use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;
use tempfile::NamedTempFile;

const STDIN: &str = "-";

#[derive(Args)]
pub struct Arguments {
    /// Files to rewrite, or folders of them. With none or `-`, stdin is formatted to stdout
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Write nothing; list the files that are not formatted, and exit 1 if there is one
    #[arg(long)]
    check: bool,
}

#[derive(Serialize)]
struct Entry {
    path: String,
    status: Status,
    /// What stdin became.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Unchanged,
    Formatted,
    Unformatted,
    Error,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let mut entries = vec![];
    for path in files(arguments, context)? {
        entries.push(match format(context, &path, arguments.check) {
            Ok((status, text)) => Entry { path, status, text, error: None },
            Err(error) => {
                context.output.warn(format_args!("error: {}", error.message));
                Entry { path, status: Status::Error, text: None, error: Some(error) }
            }
        });
    }
    match &entries[..] {
        [Entry { text: Some(text), .. }] if !context.output.json => context.output.document(text),
        _ => context.output.report(&entries, || entries.iter().filter_map(Entry::line).collect()),
    }?;
    let is_well = |entry: &Entry| matches!(entry.status, Status::Unchanged | Status::Formatted);
    Ok(if entries.iter().all(is_well) { Exit::Success } else { Exit::Refused })
}

fn files(Arguments { paths, .. }: &Arguments, context: &Context) -> Result<Vec<String>, Failure> {
    let usage = |message| Err(Failure::new(Kind::Input, message));
    match &paths[..] {
        [] if io::stdin().is_terminal() => usage("name what to format, as in `whip fmt .`"),
        [] => Ok(vec![STDIN.into()]),
        [only] if only == STDIN => Ok(vec![STDIN.into()]),
        _ if paths.iter().any(|path| path == STDIN) => usage("`-` cannot stand beside other paths"),
        _ => {
            let mut found = vec![];
            for path in paths {
                source::find_programs(context, path.as_ref(), &mut found)?;
            }
            Ok(found)
        }
    }
}

fn format(
    context: &mut Context,
    path: &str,
    only_checks: bool,
) -> Result<(Status, Option<String>), Failure> {
    let (name, written) = match path {
        STDIN => ("<stdin>", source::read_stdin()?),
        _ => (path, source::read(context.host, path)?),
    };
    let formatted = whip_compiler::format(&written).map_err(|diagnostics| {
        let render = |color| whip_compiler::render(&diagnostics, name, &written, color);
        context.output.diagnostics(render);
        source::rejection(name, diagnostics)
    })?;
    if only_checks {
        // A checkout may have chosen the line ends, so they do not fail a check.
        let is_formatted = formatted == whip_compiler::normalize(&written);
        return Ok((if is_formatted { Status::Unchanged } else { Status::Unformatted }, None));
    }
    let status = if formatted == written { Status::Unchanged } else { Status::Formatted };
    if path != STDIN && status == Status::Formatted {
        replace(&context.host.path(path), &formatted)
            .map_err(|error| Failure::new(Kind::Io, format!("cannot write `{path}`: {error}")))?;
    }
    Ok((status, (path == STDIN).then_some(formatted)))
}

/// The file has its old text or its new one at every moment. It keeps its mode, and a link stays one.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A rename asks only the folder, and would replace a file that may not be written.
    let old = OpenOptions::new().write(true).open(&path)?.metadata()?;
    let mut new = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    // Only some users may give a file away, and its text matters more than its owner.
    fchown(new.as_file(), Some(old.uid()), Some(old.gid())).ok();
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}

impl Entry {
    fn line(&self) -> Option<String> {
        match self.status {
            Status::Formatted => Some(format!("formatted {}\n", self.path)),
            Status::Unformatted => Some(format!("not formatted: {}\n", self.path)),
            Status::Unchanged | Status::Error => None,
        }
    }
}
