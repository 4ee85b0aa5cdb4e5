//! Reading what a user hands over: a program's file, and the start input.

use crate::cli::Context;
use crate::failure::{Failure, Kind};
use crate::output::counted;
use std::io::Read;
use whip_compiler::Diagnostic;
use whip_core::ir::Program;
use whip_core::value::Value;
use whip_core::{decode, json, limits};

pub struct Loaded {
    pub program: Program,
    /// Normalized, so that one program has one version however it was saved.
    pub source: String,
    pub warnings: Vec<Diagnostic>,
}

/// The text of a program's file.
pub fn read(context: &Context, path: &str) -> Result<String, Failure> {
    let unreadable =
        |cause: String| Failure::new(Kind::Io, format!("cannot read `{path}`: {cause}"));
    let mut bytes = vec![];
    let limited = context.host.open(path).map(|file| file.take(limits::SOURCE_BYTES as u64 + 1));
    limited
        .and_then(|mut file| file.read_to_end(&mut bytes))
        .map_err(|e| unreadable(e.to_string()))?;
    if bytes.len() > limits::SOURCE_BYTES {
        let limit = limits::SOURCE_BYTES >> 20;
        return Err(unreadable(format!("it is past the limit of {limit} MiB of source")));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|byte| *byte == b'\n').count();
        unreadable(format!("line {line} is not UTF-8; save the file with the UTF-8 encoding"))
    })
}

/// Compiles a file, and shows its diagnostics on stderr.
pub fn load(context: &mut Context, path: &str, root: Option<&str>) -> Result<Loaded, Failure> {
    let text = read(context, path)?;
    let compiled = whip_compiler::compile(&text, root);
    let diagnostics = compiled.diagnostics;
    if !diagnostics.is_empty() {
        let shown = whip_compiler::render(&diagnostics, path, &text, context.output.color);
        context.output.warn(format_args!("{}\n", shown.trim_end()));
    }
    let Some(program) = compiled.program else {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        let message = format!("`{path}` has {}", counted(errors as u64, "error"));
        return Err(Failure { kind: Kind::Diagnostics, message, diagnostics });
    };
    Ok(Loaded { program, source: whip_compiler::normalize(&text).into(), warnings: diagnostics })
}

/// The value of `--input`, which must match the workflow's inputs exactly.
pub fn input(context: &Context, program: &Program) -> Result<Value, Failure> {
    let invalid = |message| Failure::new(Kind::Input, message);
    let given = context.globals.input.as_deref();
    let text = whip_compiler::normalize(given.unwrap_or("{}"));
    if !json::nests_within(&text, limits::NESTING) {
        return Err(invalid(format!("--input nests past the limit of {} levels", limits::NESTING)));
    }
    let document = json::read(&text).map_err(|e| invalid(format!("--input is not JSON: {e}")))?;
    json::read::<json::DistinctKeys>(&text).map_err(|e| invalid(format!("in --input, {e}")))?;
    decode::input(program, &document).map_err(|misfit| {
        let lead = if given.is_some() { "--input does not fit" } else { "--input is needed by" };
        invalid(format!("{lead} workflow {}: {misfit}", program.workflow))
    })
}
