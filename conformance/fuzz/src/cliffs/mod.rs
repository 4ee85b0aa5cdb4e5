//! The hunt for cliffs: programs on which the optimized kernel's work grows faster than it must.
//! `docs/benchmarker/cliffs.md` is its manual.
//!
//! `generate` draws a `shape`, and `source` writes it as a program. That runs at a size and at ten
//! times the size, and the candidates that the kernel tried are compared with the work of the `ideal`.

mod generate;
mod ideal;
mod shape;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use shape::MARKS;

use crate::shrink;
use crate::target::{Budget, Fault, Reproducer, Target, Verdict};
use ideal::History;
use serde::{Deserialize, Serialize};
use shape::Shape;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use whip_conformance::differential::DivergenceKind;
use whip_conformance::panics;
use whip_conformance::suite::{Files, read_file};
use whip_core::command::Command;
use whip_core::dice::Dice;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::profile::Profile;
use whip_core::semantic_rule::SemanticRule;
use whip_core::value::Value;
use whip_core::{document, json};
use whip_optimized::{Optimized, Switches};

/// The smaller of the two sizes that can be asked for.
pub const SIZES: RangeInclusive<i64> = 10..=1000;

const CLIFF_VERSION: u32 = 1;

/// A run is stopped after this many firings for each row of data, since a join can yield far more.
const FIRINGS_PER_ROW: u64 = 25;

/// The kernel's work must grow this many times as fast as the ideal's, which chance does not cause.
const STEEPER: f64 = 2.5;

/// At the larger size, the kernel must also do this many times the ideal's work.
const COSTLIER: u64 = 2;

pub struct Cliffs {
    pub switches: Switches,
    /// The rows of each class in the smaller run.
    pub size: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    cliff_version: u32,
    size: u64,
    shape: Shape,
}

struct Run {
    size: u64,
    tried: u64,
    events: Vec<Event>,
}

impl Cliffs {
    fn measure(&self, program: &Arc<Program>, size: u64) -> Result<Run, Fault> {
        let (profile, mut events) = (Profile::default(), vec![]);
        let input = Value::object([("size", Value::object([("n", Value::Int(size as i64))]))]);
        let start = Command::Start { instance: "cliff".into(), version: "1".into(), input };
        let step = Command::Step { now: 0, limit: FIRINGS_PER_ROW * size };
        let ran = panics::catch(|| {
            let mut kernel = Optimized::with_switches(program.clone(), self.switches);
            kernel.profile_into(&profile);
            for command in [start, step] {
                kernel.execute(&command, &mut events).expect("a new instance starts and steps");
            }
        });
        let crash =
            |panic| Fault::new(DivergenceKind::Panic, "crash", format!("n = {size}: {panic}"));
        ran.map_err(crash)?;
        let rules = profile.lock().expect("the kernel has not panicked");
        Ok(Run { size, tried: rules.values().map(|rule| rule.tried).sum(), events })
    }

    /// Nothing can stop a search, and four patterns may cost the fourth power of the size. So the
    /// larger size is approached by doubling, and a run that is already costly stands in for it.
    fn larger(&self, program: &Arc<Program>, size: u64) -> Result<Run, Fault> {
        let costly = (10 * size).pow(2) / 2;
        let mut size_now = size.div_ceil(1 << (size / 4).max(1).ilog2());
        loop {
            let run = self.measure(program, 10 * size_now)?;
            if size_now == size || run.tried > costly {
                return Ok(run);
            }
            size_now = size.min(2 * size_now);
        }
    }

    fn judge(&self, Case { shape, size, .. }: &Case, program: &Arc<Program>) -> Result<(), Fault> {
        let large = self.larger(program, *size)?;
        let small = self.measure(program, large.size / 10)?;
        let growth = |small: u64, large: u64| large as f64 / small.max(1) as f64;
        let grown = growth(small.tried, large.tried);
        // Work that only keeps pace with the data is no cliff, whatever the ideal's does.
        if grown <= STEEPER * 10.0 {
            return Ok(());
        }
        let ideal = |run: &Run, limit| History::of(shape, &run.events).work(shape, limit);
        let Some(most) = ideal(&large, large.tried / COSTLIER) else { return Ok(()) };
        let least = ideal(&small, most).unwrap_or(most);
        if grown <= STEEPER * growth(least, most) {
            return Ok(());
        }
        let report = format!(
            "From n = {} to n = {}, the candidates tried grow {grown:.0} times, from {} to {}.\n\
             The work of an ideal Rete grows {:.0} times, from {least} to {most}.",
            small.size,
            large.size,
            small.tried,
            large.tried,
            growth(least, most),
        );
        Err(Fault::new(DivergenceKind::Difference, "cliff", report))
    }
}

fn compiled(shape: &Shape) -> Result<Arc<Program>, String> {
    let source = source::source(shape);
    let whip_compiler::Compiled { program, diagnostics, .. } =
        whip_compiler::compile(&source, None);
    let refused = || format!("a shape's program does not compile: {diagnostics:?}\n{source}");
    program.map(Arc::new).ok_or_else(refused)
}

impl Target for Cliffs {
    type Case = Case;

    fn fresh(&self, seed: u64, number: u64) -> Result<(Case, Verdict), String> {
        let shape = generate::shape(Dice::new(seed).nth(number));
        let case = Case { cliff_version: CLIFF_VERSION, size: self.size, shape };
        self.run(&case).map(|verdict| (case, verdict))
    }

    fn run(&self, case: &Case) -> Result<Verdict, String> {
        Ok(Verdict {
            fault: self.judge(case, &compiled(&case.shape)?).err(),
            exercised: [0; SemanticRule::ALL.len()],
            marks: case.shape.marks(),
            nontrivial: true,
        })
    }

    fn usual_shrink_runs(&self) -> u64 {
        100
    }

    fn shrink(&self, case: &Case, fault: &Fault, budget: &Budget) -> Case {
        let with = |shape: &Shape| Case { shape: shape.clone(), ..*case };
        let fails = |_: &Shape, it: &Shape| budget.shows(fault, || self.run(&with(it)).ok()?.fault);
        with(&shrink::reduce(case.shape.clone(), &Shape::SMALLER, fails, &|| budget.is_spent()))
    }

    fn files(&self, case: &Case, about: &str) -> Files {
        let json = serde_json::to_string(case).expect("a shape has no map") + "\n";
        [self.reproducer(case, about).files, vec![("json".into(), json)]].concat()
    }

    fn load(&self, path: &Path) -> Result<Case, String> {
        let path = path.with_extension("json");
        let read = || {
            let bytes = read_file(&path).map_err(|error| error.to_string())?;
            let text = document::text(&bytes)?;
            if document::value(text)?["cliff_version"] != CLIFF_VERSION {
                return Err(format!("its `cliff_version` is not {CLIFF_VERSION}"));
            }
            let case: Case = json::read(text).map_err(|error| error.to_string())?;
            let fits = i64::try_from(case.size).is_ok_and(|size| SIZES.contains(&size));
            fits.then_some(case).ok_or(format!("its `size` is not in {SIZES:?}"))
        };
        read().map_err(|problem| format!("{}: {problem}", path.display()))
    }

    fn reproducer(&self, case: &Case, about: &str) -> Reproducer {
        let heading: String = about.lines().map(|line| format!("# {line}\n")).collect();
        let files = vec![("whip".into(), heading + &source::source(&case.shape))];
        Reproducer { files, fails_conform: false }
    }
}
