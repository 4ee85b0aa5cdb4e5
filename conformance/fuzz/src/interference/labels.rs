//! A policy under which a program only just passes. A few sources are made secret and most handles
//! vouched, and then each denial is lifted by the least change. So any flow that the checker misses
//! ends at a sink that should not have it.

use super::generate::Draft;
use super::generate::vocabulary::{ALIASES, FOLDERS, INNER, SPOOL, kind_of};
use std::collections::{BTreeMap, BTreeSet};
use whip_conformance::dice::Dice;
use whip_policy::label::spelled;
use whip_policy::{Code, Denial, Label, Roles};

pub(super) const READERS: [&str; 3] = ["Hr", "Sales", "Boss"];
pub(super) const VOUCHERS: [&str; 2] = ["Audit", "Ops"];

const DELEGATIONS: [&str; 4] = [
    "delegate Boss acts-for Hr",
    "delegate Sales acts-for Hr for integrity",
    "delegate Ops acts-for Audit for integrity",
    "delegate Audit acts-for Ops for confidentiality",
];

/// A robust crossing needs vouchers that a sink may have to give up, so repairs can go round.
const MOST_REPAIRS: usize = 12;

struct Labels {
    of: BTreeMap<String, Label>,
    other_lines: BTreeSet<String>,
    dice: Dice,
}

/// The policy's text, unless none was found.
pub(super) fn tight_policy(
    draft: &Draft,
    dice: Dice,
    check: impl Fn(&str) -> Vec<Denial>,
) -> Option<String> {
    let mut labels = Labels::first(draft, dice)?;
    let mut earlier = String::new();
    for _ in 0..MOST_REPAIRS {
        let text = labels.text();
        if text == earlier {
            break;
        }
        let denials = check(&text);
        if denials.is_empty() {
            return Some(text);
        }
        earlier = text;
        denials.iter().for_each(|denial| labels.lift(denial));
    }
    None
}

fn is_field(handle: &str) -> bool {
    kind_of(handle) == "field"
}

impl Labels {
    fn first(draft: &Draft, dice: Dice) -> Option<Self> {
        let mut labels = Self { of: BTreeMap::new(), other_lines: BTreeSet::new(), dice };
        let dice = &mut labels.dice;
        let mut secrets = vec![dice.among(&draft.inlets)?];
        secrets.extend(draft.inlets.iter().filter(|_| dice.chance(25)));
        secrets.extend(draft.handles.iter().filter(|_| dice.chance(4)));
        let mut untrusted = Vec::from_iter(dice.among(draft.inlets.iter().chain(&draft.models)));
        untrusted.extend(draft.handles.iter().filter(|_| dice.chance(15)));
        for handle in &draft.handles {
            // With no grant, each of these is judged in another way.
            let optional = ["counter", "lease", "ledger", "stream", "exec"];
            if optional.contains(&kind_of(handle)) && dice.chance(60) {
                continue;
            }
            let mut roles = |is_given, names: &[&str]| -> Roles {
                let count = if is_given { 1 + usize::from(dice.chance(20)) } else { 0 };
                (0..count).map(|_| dice.pick(names).into()).collect()
            };
            let readers = roles(secrets.contains(&handle), &READERS);
            let vouchers = roles(
                !untrusted.contains(&handle) && !is_field(handle),
                &["Audit", "Audit", "Ops"],
            );
            let label = Label { readers, vouchers };
            // A class with no label passes on what it is given, and one that is `from public` taints.
            if label != Label::default() || (!is_field(handle) && dice.chance(50)) {
                labels.of.insert(handle.clone(), label);
            }
        }
        labels
            .other_lines
            .extend(DELEGATIONS.iter().filter(|_| dice.chance(30)).map(|it| it.to_string()));
        Some(labels)
    }

    fn text(&self) -> String {
        let mut labels = self.of.clone();
        // A folder with no grant of its own would take that of a store around it.
        if ALIASES.iter().any(|alias| labels.contains_key(alias.name)) {
            for (handle, _) in FOLDERS {
                labels.entry(handle.into()).or_default();
            }
        }
        let grants = labels.iter().map(|(handle, label)| {
            let place = FOLDERS.iter().chain([&INNER, &SPOOL]).find(|(name, _)| name == handle);
            let address = place.map_or(format!("at:{handle}"), |(_, path)| format!("fs:{path}"));
            match kind_of(handle) {
                "field" => {
                    format!(
                        "grant field part -> {handle} readable by {}\n",
                        spelled(&label.readers)
                    )
                }
                kind => format!("grant {kind} {handle} -> {address} {label}\n"),
            }
        });
        grants.chain(self.other_lines.iter().map(|line| format!("{line}\n"))).collect()
    }

    fn lift(&mut self, Denial { code, source, sink, repair, .. }: &Denial) {
        let is_crossing = |line: &String| {
            ["grant declassify", "grant endorse"].iter().any(|it| line.starts_with(it))
        };
        if repair.lines.iter().any(is_crossing) && self.dice.chance(75) {
            return self.other_lines.extend(repair.lines.iter().cloned());
        }
        let own = self.of.get(&*source.name).cloned().unwrap_or_default();
        if &**sink == "revision" {
            // No grant clears it, so the source has to give way.
            let label = self.of.entry(source.name.to_string()).or_default();
            match code {
                Code::IntegrityInjection => label.vouchers.extend(VOUCHERS.map(String::from)),
                _ => label.readers.clear(),
            }
        } else if *code == Code::UntrustedSelector {
            self.of.entry(source.name.to_string()).or_default().vouchers.insert("Audit".into());
        } else if *code != Code::IntegrityInjection {
            self.of.entry(sink.to_string()).or_default().readers.extend(own.readers);
        } else if let Some(label) = self.of.get_mut(&**sink) {
            label.vouchers.retain(|role| own.vouchers.contains(role));
            if *label == Label::default() && self.dice.chance(70) {
                self.of.remove(&**sink);
            }
        }
    }
}
