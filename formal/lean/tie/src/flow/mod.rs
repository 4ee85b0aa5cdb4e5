//! The checker that Lean proves sound must deny exactly what the Rust one denies when it assumes no
//! order of firings. With that order, the Rust one may only deny less.

mod calculus;
mod generate;
mod source;

use crate::Options;
use crate::driver::Driver;
use calculus::{Denial, Handle};
use serde_json::json;
use std::collections::BTreeSet;
use whip_conformance::dice::Dice;
use whip_core::ir::Workflow;
use whip_policy::{Axis, Code, Governance, Policy, Verdict};

/// Lean's checker with one mechanism off. Each must disagree somewhere, or the cases are too tame.
const PLANTED: [&str; 32] = [
    "followsChains",
    "publicIsLeast",
    "coversEach",
    "ownAxis",
    "checksReaders",
    "checksVouchers",
    "patternsDecide",
    "guardsDecide",
    "selectorsDecide",
    "successDecides",
    "failureDecides",
    "promptsDecide",
    "faultsDecide",
    "selectedFaultsDecide",
    "payloadsFlow",
    "queriesAreSources",
    "rowsAreSources",
    "readsAreSources",
    "writesAreSources",
    "countersAreSources",
    "outputsAreSources",
    "inputsShape",
    "labelsInReach",
    "inputsInReach",
    "recordsInReach",
    "doneInReach",
    "outcomesInReach",
    "contentDecides",
    "writesAreSinks",
    "countersAreSinks",
    "recordsAreSinks",
    "promptsAreSinks",
];

pub fn generated(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let dice = &mut Dice::new(options.seed);
    let (count, mut accepted, mut refined) = (1000 * usize::from(options.scale), 0, 0);
    let mut unnoticed = PLANTED.to_vec();
    for _ in 0..count {
        let case = generate::case(dice);
        let (program, policy) = (source::program(&case), source::policy(&case));
        let workflows = whip_compiler::workflows(&program)
            .map_err(|found| whip_compiler::render(&found, "generated", &program, false))?;
        let governance = Governance::new(Policy::parse(&policy).map_err(|it| it.to_string())?);
        let judge = |check: fn(&[Workflow], &Governance) -> Verdict| {
            denials(&check(&workflows, &governance))
        };
        let (ours, in_order) =
            (judge(whip_policy::check_in_any_order)?, judge(whip_policy::check)?);
        let mut ask = |checker| -> Result<BTreeSet<Denial>, String> {
            lean.ask(json!({ "flow": { "checker": checker, "case": case } }))
        };
        let modelled = ask("whole")?;
        if modelled != ours {
            let (lean, rust) = (&modelled - &ours, &ours - &modelled);
            return Err(format!("{program}\n{policy}\nonly Lean: {lean:?}\nonly Rust: {rust:?}"));
        }
        if !in_order.is_subset(&ours) {
            return Err(format!("{program}\n{policy}\nonly in order: {:?}", &in_order - &ours));
        }
        refined += usize::from(in_order != ours);
        accepted += usize::from(ours.is_empty());
        for planted in std::mem::take(&mut unnoticed) {
            unnoticed.extend((ask(planted)? == ours).then_some(planted));
        }
    }
    if !unnoticed.is_empty() {
        return Err(format!("no case tells Rust from Lean without {unnoticed:?}"));
    }
    let planted = PLANTED.len();
    Ok(format!(
        "{count} programs get the same denials, {accepted} of them none, and {refined} get fewer in order; {planted} planted differences show"
    ))
}

fn denials(verdict: &Verdict) -> Result<BTreeSet<Denial>, String> {
    let number = |name: &str| {
        let digits = name.trim_start_matches(|character: char| !character.is_ascii_digit());
        digits.parse().map_err(|_| format!("`{name}` is no part of the calculus"))
    };
    let handle = |name: &str| {
        let is = |prefix| name.starts_with(prefix);
        let kind = if is("store") {
            Handle::Store
        } else if is("counter") {
            Handle::Counter
        } else if is("fact:") {
            Handle::Fact
        } else {
            Handle::Provider
        };
        number(name).map(kind)
    };
    let denial = |it: &whip_policy::Denial| {
        let axis = if it.code == Code::IntegrityInjection {
            Axis::Integrity
        } else {
            Axis::Confidentiality
        };
        Ok(Denial {
            axis,
            rule: number(&it.rule)?,
            source: handle(&it.source.name)?,
            sink: handle(&it.sink)?,
        })
    };
    verdict.denials.iter().map(denial).collect()
}
