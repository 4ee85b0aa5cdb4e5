//! Damaged and random input for each of our parsers: none may panic, overflow its stack or hang.
//!
//! `WHIP_PARSER_INPUTS` raises the count for each parser, and `WHIP_PARSER_SEED` picks other inputs.

mod damage;
mod drive;

use serde_json::Value as Json;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use whip_compiler::{Bundle, Options, compile, render};
use whip_conformance::dice::Dice;
use whip_conformance::suite::{Case, embedded};
use whip_core::ir::Program;
use whip_fuzz::Driver;
use whip_package::lock::Lock;
use whip_package::{Origin, Package};
use whip_providers::exec::Manifest;

/// For one input. They take milliseconds, so no load on the machine comes near it.
const HANG: Duration = Duration::from_secs(300);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

/// Gives `read` the inputs that `make` rolls. `read` says whether it accepted one, and some must be
/// accepted and some not, or else the damage is too heavy or too light to show anything.
fn survives(
    make: impl Fn(&mut Dice) -> String + Send + Sync + 'static,
    read: impl Fn(&str, &mut Dice) -> bool + Send + Sync + 'static,
) {
    let (count, seed) = (setting("WHIP_PARSER_INPUTS", 600), setting("WHIP_PARSER_SEED", 1));
    let (announce, inputs) = mpsc::channel();
    let each = move |number: u64| {
        let mut dice = Dice::new(seed).fork(&(number - 1).to_string());
        let input = make(&mut dice);
        announce.send((number, input.clone())).unwrap();
        Ok(read(&input, &mut dice))
    };
    // There is one job, so the input that was announced last is the one that hangs or panics.
    let reader = std::thread::spawn(move || {
        let mut accepted = 0;
        let count_one = |is_accepted: bool| {
            accepted += u64::from(is_accepted);
            Ok(ControlFlow::Continue(()))
        };
        Driver { jobs: 1, ..Driver::new(seed, count) }.run(each, count_one).unwrap();
        accepted
    });
    let (mut number, mut input) = (0, String::new());
    let end = loop {
        match inputs.recv_timeout(HANG) {
            Ok(next) => (number, input) = next,
            Err(end) => break end,
        }
    };
    let culprit = format!("input {number} of seed {seed}:\n{input:.20000}");
    assert!(end == RecvTimeoutError::Disconnected, "a hang on {culprit}");
    let accepted = reader.join().unwrap_or_else(|_| panic!("a panic on {culprit}"));
    println!("{accepted} of {count} inputs were accepted");
    assert!((1..count).contains(&accepted));
}

/// Those about the limits are slow by design.
fn small_cases() -> Vec<Case> {
    let is_large = |case: &Case| {
        let code = case.description.expect.error.as_deref().unwrap_or_default();
        code.starts_with("limit.") || case.name == "core/value-limit-discards"
    };
    embedded().into_iter().filter(|case| !is_large(case)).collect()
}

/// The suite's JSON files that hold this text.
fn documents(holding: &str) -> Vec<Json> {
    let files = small_cases().into_iter().flat_map(|case| case.files);
    let texts = files.filter_map(|(_, bytes)| String::from_utf8(bytes).ok());
    let wanted = texts.filter(|text| text.contains(holding));
    wanted.map(|text| serde_json::from_str(&text).unwrap()).collect()
}

#[test]
fn source_compiles_or_is_refused() {
    let mut sources: Vec<String> = small_cases().into_iter().map(|case| case.source).collect();
    sources.retain(|source| source.contains("rule") || source.contains("flow "));
    survives(
        move |dice| whip_fuzz::front::damage::text(&sources, dice),
        |source, dice| {
            let root = source.contains("workflow Main").then_some("Main");
            let compiled = compile(source, root);
            render(&compiled.diagnostics, "main.whip", source, false);
            Bundle::read(source, "", &|_| Err("none".into())).scenarios(&Options::default());
            let Some(program) = compiled.program else { return false };
            assert!(Program::from_json(&program.to_json()).unwrap() == program);
            drive::on_both_kernels(program, dice);
            true
        },
    );
}

#[test]
fn ir_that_validates_runs_on_both_kernels() {
    let program = |case: Case| compile(&case.source, case.description.root.as_deref()).program;
    let programs = small_cases().into_iter().filter_map(program);
    let trees = programs.map(|program| serde_json::to_value(program).unwrap()).collect();
    survives(damage::json(trees), |text, dice| {
        Program::from_json(text).map(|program| drive::on_both_kernels(program, dice)).is_ok()
    });
}

#[test]
fn a_package_manifest_is_used_or_refused() {
    let user = embedded().into_iter().find(|case| case.name == "packages/package-output-valid");
    let source = user.unwrap().source;
    survives(damage::json(documents("\"libraries\"")), move |text, _| {
        drop(Package::read(text, Origin::Standard));
        let Ok(package) = Package::read(text, Origin::ThirdParty) else { return false };
        let bundle = Bundle::read(&source, "", &|_| Err("none".into()));
        bundle.compile(&Options { packages: &[package], ..Options::default() });
        true
    });
}

#[test]
fn a_lock_is_used_or_refused() {
    survives(damage::json(documents("\"manifest_sha256\"")), |text, _| {
        Lock::read(text).map(|lock| lock.packages(|_| Ok("{}".into()))).is_ok()
    });
}

#[test]
fn a_script_manifest_is_used_or_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    survives(damage::json(documents("\"argv\"")), move |text, _| {
        std::fs::write(&file, text).unwrap();
        Manifest::read(file.path()).is_ok()
    });
}
