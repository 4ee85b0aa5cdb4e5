//! The front end of a binary or an adapter, judged by our compiler.
//!
//! `texts` draws a case: a valid program, one of the `forms` of a static rule, a program after
//! `edits`, text from the `grammar`, or any of those after `damage`. The `checker` is asked about it.

mod checker;
pub mod damage;
pub mod edits;
mod forms;
mod grammar;
mod texts;

pub use checker::Checker;
pub use forms::near_miss;

use crate::campaign::{Marks, marks};
use crate::expectation::laid_out;
use crate::shrink;
use crate::target::{Budget, Fault, Reproducer, Target, Verdict};
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use texts::Text;
use whip_conformance::dice::Dice;
use whip_conformance::suite::{Bundle, Case, Files};
use whip_core::semantic_rule::SemanticRule;

/// So that even the shortest campaign runs a program.
const OPENING_RUNS: u64 = 4;

/// A check is one process or one request, and a run is about ten.
const CHECKS_FOR_A_RUN: u64 = 10;

/// A target of which some cases are only a text for its front end.
pub struct WithFrontEnd<T> {
    runs: T,
    checker: Checker,
    /// The share of such cases.
    percent: usize,
    valid: AtomicU64,
    invalid: AtomicU64,
}

#[derive(Clone)]
pub enum Mixed<C> {
    Run(C),
    Text(String),
}

/// How many texts a front end was given, not counting those of a shrinking.
#[derive(Clone, Copy, Serialize)]
pub struct Sent {
    pub valid: u64,
    pub invalid: u64,
}

impl<T> WithFrontEnd<T> {
    pub fn new(runs: T, checker: Checker, percent: usize) -> Self {
        Self { runs, checker, percent, valid: 0.into(), invalid: 0.into() }
    }

    fn judge(&self, text: &Text) -> Result<Verdict, String> {
        let fault = self.checker.fault(text)?;
        let exercised = [0; SemanticRule::ALL.len()];
        // The symptom of a missed error names it. A text that passes adds nothing to a corpus.
        let has_marks = fault.is_some() && text.ours.is_ok();
        let marks = if has_marks { marks(&text.source.text, &exercised) } else { Marks::new() };
        Ok(Verdict { fault, marks, exercised, nontrivial: false })
    }
}

impl<T: Target> Target for WithFrontEnd<T> {
    type Case = Mixed<T::Case>;

    fn fresh(&self, seed: u64, number: u64) -> Result<(Self::Case, Verdict), String> {
        let dice = Dice::new(seed).fork("front end");
        // Cases that share a program stay together, since making it is much of their cost.
        let is_text = dice.nth(number.div_ceil(self.rounds())).chance(self.percent);
        if !is_text || (number <= OPENING_RUNS && self.percent < 100) {
            return self.runs.fresh(seed, number).map(|(case, seen)| (Mixed::Run(case), seen));
        }
        let text = Text::draw(&mut dice.fork("text").nth(number), self.checker.refuses());
        if text.ours.is_ok() { &self.valid } else { &self.invalid }.fetch_add(1, Relaxed);
        self.judge(&text).map(|verdict| (Mixed::Text(text.source.text), verdict))
    }

    fn run(&self, case: &Self::Case) -> Result<Verdict, String> {
        match case {
            Mixed::Run(case) => self.runs.run(case),
            Mixed::Text(text) => self.judge(&Text::new(text)),
        }
    }

    fn rounds(&self) -> u64 {
        self.runs.rounds()
    }

    fn texts(&self) -> Option<Sent> {
        Some(Sent { valid: self.valid.load(Relaxed), invalid: self.invalid.load(Relaxed) })
    }

    fn usual_shrink_runs(&self) -> u64 {
        self.runs.usual_shrink_runs()
    }

    fn shrink(&self, case: &Self::Case, fault: &Fault, budget: &Budget) -> Self::Case {
        let text = match case {
            Mixed::Run(case) => return Mixed::Run(self.runs.shrink(case, fault, budget)),
            Mixed::Text(text) => text,
        };
        let (wanted, budget) = (Text::new(text).codes(), budget.times(CHECKS_FOR_A_RUN));
        let fails = |_: &String, smaller: &String| {
            let smaller = Text::new(smaller);
            let codes = smaller.codes();
            codes.first() == wanted.first()
                && codes.len() <= wanted.len()
                && budget.shows(fault, || self.checker.fault(&smaller).ok()?)
        };
        let passes: [shrink::Pass<String>; 2] =
            [|text| edits::without_a_part(text), |text| shrink::edits::smaller(text)];
        Mixed::Text(shrink::reduce(text.clone(), &passes, fails, &|| budget.is_spent()))
    }

    fn files(&self, case: &Self::Case, about: &str) -> Files {
        let text = match case {
            Mixed::Run(case) => return self.runs.files(case, about),
            Mixed::Text(text) => Text::new(text),
        };
        let expect = if text.ours.is_ok() { json!({"check": "ok"}) } else { json!({"error": "*"}) };
        let mut description = json!({"about": about, "expect": expect});
        if let Some(root) = text.source.root {
            description["root"] = json!(root);
        }
        vec![("whip".into(), text.source.text), ("json".into(), laid_out(&description))]
    }

    fn load(&self, path: &Path) -> Result<Self::Case, String> {
        let bundle = Bundle::read(path).ok().and_then(|it| <[Bundle; 1]>::try_from(it).ok());
        let case = bundle.and_then(|[bundle]| Case::try_from(bundle).ok());
        let Some(Case { source, description, .. }) = case.filter(Case::is_about_checking) else {
            return self.runs.load(path).map(Mixed::Run);
        };
        let damage = match (Text::new(&source).codes().first(), description.expect.error) {
            (Some(code), None) => format!("its program is rejected with {code}"),
            (None, Some(_)) => "its program is accepted".into(),
            _ => return Ok(Mixed::Text(source)),
        };
        Err(format!("{}: the case is damaged or out of date: {damage}", path.display()))
    }

    fn reproducer(&self, case: &Self::Case, about: &str) -> Reproducer {
        match case {
            Mixed::Run(case) => self.runs.reproducer(case, about),
            Mixed::Text(text) => {
                // The suite case has no input, which a fault in the IR may need.
                let fault = self.checker.fault(&Text::new(text)).ok().flatten();
                let fails_conform = fault.is_some_and(|it| !it.symptom.starts_with("ir."));
                Reproducer { files: self.files(case, about), fails_conform }
            }
        }
    }
}
