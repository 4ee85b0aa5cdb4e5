//! The checker that Lean proves sound must deny exactly what the Rust one denies.

mod calculus;
mod generate;
mod source;

use crate::Options;
use crate::driver::Driver;
use calculus::{Case, Denial, Handle};
use serde_json::json;
use std::collections::BTreeSet;
use whip_conformance::dice::Dice;
use whip_policy::{Axis, Code, Governance, Policy};

/// Lean's checker with one mechanism off. Each must disagree somewhere, or the cases are too tame.
const PLANTED: [&str; 12] = [
    "followsChains",
    "coversEach",
    "ownAxis",
    "guardsAreSources",
    "queriesAreSources",
    "labelsInReach",
    "recordsInReach",
    "outcomesInReach",
    "promptsAreSinks",
    "payloadsShape",
    "selectorsShape",
    "inputsShape",
];

pub fn generated(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let dice = &mut Dice::new(options.seed);
    let (count, mut accepted) = (1000 * usize::from(options.scale), 0);
    let mut unnoticed = PLANTED.to_vec();
    for _ in 0..count {
        let case = generate::case(dice);
        let ours = denials(&case)?;
        let mut ask = |checker| -> Result<BTreeSet<Denial>, String> {
            lean.ask(json!({ "flow": { "checker": checker, "case": case } }))
        };
        let modelled = ask("whole")?;
        if modelled != ours {
            let (program, policy) = (source::program(&case), source::policy(&case));
            let (lean, rust) = (&modelled - &ours, &ours - &modelled);
            return Err(format!("{program}\n{policy}\nonly Lean: {lean:?}\nonly Rust: {rust:?}"));
        }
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
        "{count} programs get the same denials, {accepted} of them none; {planted} planted differences show"
    ))
}

fn denials(case: &Case) -> Result<BTreeSet<Denial>, String> {
    let program = source::program(case);
    let workflows = whip_compiler::workflows(&program)
        .map_err(|found| whip_compiler::render(&found, "generated", &program, false))?;
    let policy = Policy::parse(&source::policy(case)).map_err(|error| error.to_string())?;
    let verdict = whip_policy::check(&workflows, &Governance::new(policy));
    let number = |name: &str| {
        let digits = name.trim_start_matches(|character: char| !character.is_ascii_digit());
        digits.parse().map_err(|_| format!("`{name}` is no part of the calculus"))
    };
    let handle = |name: &str| {
        let is = |prefix| name.starts_with(prefix);
        let kind = if is("store") {
            Handle::Store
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
