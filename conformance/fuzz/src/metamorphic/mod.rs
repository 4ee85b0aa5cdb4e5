//! Metamorphic tests of the compiler. Both kernels run what it writes, so comparing them cannot
//! show its faults. Here a program is rewritten in ways that must not matter, and its events are
//! compared with those of the original.
//!
//! Most rewrites write shorthand out by the templates of `docs/implementer/specification/`. They
//! edit source, and know nothing of the compiler but the parse that its grammar gives. Where a
//! template needs what source cannot say, the rewrite leaves a marker, which `markers` makes into IR.
//! A rewrite leaves alone each place where it cannot be sure of names or types.

mod calls;
mod flows;
mod markers;
mod names;
mod patterns;
mod regions;
mod run;
mod sugar;
mod tree;
mod waits;

use crate::Driver;
use crate::generate::{Planner, Repertoire, split_into_files};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use whip_compiler::{Bundle, Options, normalize};
use whip_conformance::dice::Dice;
use whip_conformance::differential::root;
use whip_conformance::suite::Case;
use whip_core::ir::Program;

type Rewrite = fn(tree::Node) -> String;

/// Each is given the result of the one before, so that it also meets what that has written.
const REWRITES: [(&str, Rewrite); 15] = [
    ("patterns", patterns::applied),
    ("renaming declarations", names::of_declarations),
    ("renaming bindings", names::of_bindings),
    ("signatures", sugar::signatures),
    ("groups and arrows", sugar::groups_and_arrows),
    ("exists and empty", sugar::counts),
    ("from", sugar::copies),
    ("tables", sugar::tables),
    ("flows", flows::as_rules),
    ("then", waits::chains),
    ("value style", waits::values),
    ("case", sugar::arms),
    ("inline actions", calls::inline),
    ("typed actions", calls::typed),
    ("regions", regions::as_scopes),
];

const FORMATTING: &str = "formatting";

const MAIN: &str = "main.whip";

/// A program's files by their paths, of which one is [`MAIN`].
type Files = BTreeMap<String, String>;

/// A program to rewrite.
pub struct Subject {
    name: String,
    files: Files,
    root: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// The programs that compile.
    pub programs: u64,
    /// How many programs each rewrite changed.
    pub rewrites: BTreeMap<&'static str, u64>,
    pub finding: Option<Finding>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Finding {
    pub program: String,
    pub rewrite: &'static str,
    pub difference: String,
    /// The source that the rewrite was given, and the one that it made.
    pub before: String,
    pub after: String,
}

/// Checks the suite's programs, and then as many generated ones as the driver has cases, up to the
/// first finding.
pub fn first_difference(suite: &[Case], driver: Driver) -> Result<Report, String> {
    let (seed, given) = (driver.seed, suite.len() as u64);
    let check = |number: u64| {
        let subject = match suite.get(number as usize - 1) {
            Some(case) => Subject::of_case(case),
            None => Subject::generated(seed, number - given),
        };
        Ok(subject.check(Dice::new(seed).fork(&subject.name)))
    };
    let names = [FORMATTING, "includes"].into_iter().chain(REWRITES.map(|(name, _)| name));
    let mut total = Report { rewrites: names.map(|name| (name, 0)).collect(), ..Report::default() };
    Driver { cases: driver.cases.saturating_add(given), ..driver }.run(check, |one: Report| {
        total.programs += one.programs;
        one.rewrites
            .iter()
            .for_each(|(name, count)| *total.rewrites.entry(name).or_default() += count);
        total.finding = one.finding;
        Ok(if total.finding.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(total)
}

impl Subject {
    fn of_case(case: &Case) -> Self {
        let beside =
            case.files.iter().filter(|(path, _)| path.extension() == Some("whip".as_ref()));
        let beside = beside.map(|(path, bytes)| {
            (path.display().to_string(), normalize(&String::from_utf8_lossy(bytes)).into())
        });
        let files = beside.chain([(MAIN.into(), normalize(&case.source).into())]).collect();
        Self { name: case.name.clone(), files, root: case.description.root.clone() }
    }

    fn generated(seed: u64, number: u64) -> Self {
        let source = Planner::new(seed, Repertoire::Basic).plan(number).case().sources.remove(0);
        let files = split_into_files(&source, MAIN, Dice::new(seed).nth(number).fork("files"));
        Self {
            name: format!("case {number} of seed {seed}"),
            files,
            root: root(&source).map(Into::into),
        }
    }

    fn compile(&self, files: &Files) -> Result<Program, String> {
        let load = |path: &str| files.get(path).cloned().ok_or("there is no such file".into());
        let bundle = Bundle::read(&markers::with_imports(&files[MAIN]), MAIN, &load);
        let mut compiled =
            bundle.compile(&Options { root: self.root.as_deref(), ..Options::default() });
        compiled.diagnostics.retain(|diagnostic| diagnostic.is_error());
        let refusal = || format!("it is refused:\n{}", bundle.render(&compiled.diagnostics, false));
        compiled.program.ok_or_else(refusal)
    }

    fn check(&self, dice: Dice) -> Report {
        let Ok(original) = self.compile(&self.files) else { return Report::default() };
        let mut report = Report { programs: 1, ..Report::default() };
        let mut original = run::Original::new(original, dice);
        let mut files = self.files.clone();
        let mut rewrite = |name, edit: &dyn Fn(&Files) -> Files| {
            let edited = edit(&files);
            let words = |files: &Files| files[MAIN].replace([' ', '\t', '\n'], "");
            if edited == files || name != FORMATTING && words(&edited) == words(&files) {
                return Ok(());
            }
            *report.rewrites.entry(name).or_default() += 1;
            let program = self.compile(&edited).and_then(markers::resolved);
            program.and_then(|program| original.compare(program)).map_err(|difference| {
                Finding {
                    program: self.name.clone(),
                    rewrite: name,
                    difference,
                    before: files[MAIN].clone(),
                    after: edited[MAIN].clone(),
                }
            })?;
            files = edited;
            Ok(())
        };
        let alone = |text: String| Files::from([(MAIN.into(), text)]);
        let formatted = |(path, text): (&String, &String)| {
            (path.clone(), whip_compiler::format(text).unwrap_or_else(|_| text.clone()))
        };
        let result = rewrite(FORMATTING, &|files| files.iter().map(formatted).collect())
            .and_then(|()| rewrite("includes", &|files| alone(patterns::included(files, MAIN))))
            .and_then(|()| {
                REWRITES.iter().try_for_each(|(name, edit)| {
                    rewrite(name, &|files| alone(tree::with_parse(&files[MAIN], edit)))
                })
            });
        Report { finding: result.err(), ..report }
    }
}
