//! Holds each demand of a program against the policy's labels.

mod marking;
mod repair;
mod test;

use crate::denial::{Code, Denial, Repair};
use crate::graph::{Marked, Node, Source, SourceKind, Step};
use crate::label::{Lattice, Roles, role_set};
use crate::trace::{Demand, Flows, Need, Unit};
use crate::{Governance, Hidden, Policy};
use marking::Marking;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use test::Test;
use whip_core::Text;

/// Finding a path can take a walk over the whole program, so only this many are found.
const MOST_DENIALS: usize = 200;

const KEEP: &str = "keep the class or table as it was, even if nothing uses it, and declare the new \
                    one under another name; a class may gain optional fields";

pub(crate) struct Judge<'a> {
    flows: &'a Flows,
    units: &'a [Unit<'a>],
    governance: &'a Governance,
    policy: &'a Policy,
    lattice: Lattice,
    markings: HashMap<Test, Rc<[Marking]>>,
    searches: usize,
    denials: Vec<Denial>,
    denied: HashSet<(Code, usize, Text, String, Text)>,
    /// Each rule's sinks that fail, and whether a denial shows that.
    failed: HashMap<(usize, Text, Text), bool>,
}

/// The denials, the number of further sinks that fail, and what else a secret decides.
pub(crate) fn judge(
    flows: &Flows,
    units: &[Unit],
    governance: &Governance,
) -> (Vec<Denial>, usize, Hidden) {
    let mut judge = Judge {
        flows,
        units,
        governance,
        policy: &governance.policy,
        lattice: governance.policy.lattice(),
        markings: HashMap::new(),
        searches: 0,
        denials: Vec::new(),
        denied: HashSet::new(),
        failed: HashMap::new(),
    };
    flows.demands.iter().for_each(|demand| judge.demand(demand));
    let [ending, acts] = [flows.ending, flows.steering].map(|node| {
        node.is_some_and(|node| {
            marking::reaches(&judge.markings(&Test::Readers(Roles::new())), node)
        })
    });
    let unlisted = judge.failed.values().filter(|is_shown| !**is_shown).count();
    (judge.denials, unlisted, Hidden { ending, acts })
}

impl Judge<'_> {
    fn demand(&mut self, demand: &Demand) {
        let label = self.policy.label(&demand.step.handle);
        match demand.need {
            Need::Sink => {
                self.hold(demand, &Test::Readers(label.readers.clone()));
                if !label.vouchers.is_empty() {
                    self.hold(demand, &Test::Vouchers(label.vouchers.clone()));
                }
            }
            Need::Readers | Need::Seeing => {
                self.hold(demand, &Test::Readers(label.readers.clone()))
            }
            Need::Ceiling => {
                if let Some(role) = self.governance.ceiling() {
                    self.hold(demand, &Test::Readers(role_set(role)));
                }
            }
            Need::Revision => {
                self.hold(demand, &Test::Readers(Roles::new()));
                let labels = self.policy.resources.values().map(|it| &it.label);
                let vouchers: Roles = labels.flat_map(|it| it.vouchers.clone()).collect();
                if !vouchers.is_empty() {
                    self.hold(demand, &Test::Vouchers(vouchers));
                }
            }
            Need::Trusted => self.hold(demand, &Test::Trusted),
            Need::TrustedPaths => self.hold(demand, &Test::TrustedPath),
            Need::KnownKind if self.units[demand.step.unit].is_judged => {
                let source = Source { name: demand.step.handle.clone(), kind: SourceKind::Handle };
                self.deny(demand, (&Test::Trusted, false), source, Vec::new());
            }
            Need::KnownKind => {}
        }
    }

    /// Denies each source of the demand that fails the test.
    fn hold(&mut self, demand: &Demand, test: &Test) {
        let Step { unit, rule, handle, .. } = &demand.step;
        let (markings, units) = (self.markings(test), self.units);
        for marking in markings.iter().filter(|it| it.marked.has(demand.judged)) {
            let room = MOST_DENIALS.saturating_sub(self.denials.len().max(self.searches));
            if units[*unit].is_judged {
                *self.failed.entry((*unit, rule.clone(), handle.clone())).or_default() |= room > 0;
                self.searches += 1;
            }
            for (seed, steps) in self.origins(demand.judged, &marking.marked, room) {
                // A flow that lies wholly in what was admitted before is not this program's doing.
                if steps.iter().chain([&demand.step]).any(|step| units[step.unit].is_judged) {
                    let source = self.flows.graph.source_at(seed).expect("an origin is a source");
                    self.deny(demand, (test, marking.is_crossing), source.clone(), steps);
                }
            }
        }
    }

    /// For a read, the origins are those of its path.
    fn origins(&mut self, node: Node, marked: &Marked, most: usize) -> Vec<(Node, Vec<Step>)> {
        let (graph, mut found) = (&self.flows.graph, Vec::new());
        for (seed, steps) in graph.origins(node, marked, most) {
            let Some(path) = graph.path_of_read(seed) else {
                found.push((seed, steps));
                continue;
            };
            let untrusted = self.markings(&Test::Trusted);
            for Marking { marked, .. } in untrusted.iter().filter(|it| it.marked.has(path)) {
                for (source, earlier) in
                    graph.origins(path, marked, most.saturating_sub(found.len()))
                {
                    found.push((source, [earlier, steps.clone()].concat()));
                }
            }
        }
        found
    }

    /// With the test comes whether the source reaches the demand only through a marked coercion.
    fn deny(
        &mut self,
        demand: &Demand,
        (test, is_crossing): (&Test, bool),
        source: Source,
        mut path: Vec<Step>,
    ) {
        let Demand { step, need, .. } = demand;
        let code = match (need, test) {
            (Need::Sink | Need::Revision, Test::Vouchers(_)) => Code::IntegrityInjection,
            (Need::Sink, _) if source.kind == SourceKind::KeptField => Code::ProjectionLeak,
            (Need::Sink | Need::Readers | Need::Revision, _) => Code::ConfidentialityLeak,
            (Need::Seeing, _) => Code::ProviderEgressLeak,
            (Need::Ceiling, _) => Code::PrincipalCeilingExceeded,
            (Need::Trusted | Need::TrustedPaths, _) => Code::UntrustedSelector,
            (Need::KnownKind, _) => Code::UnknownEffect,
        };
        let mut sink = step.handle.clone();
        if code == Code::PrincipalCeilingExceeded {
            sink = self.governance.principal.as_deref().unwrap_or_default().into();
        } else {
            path.push(step.clone());
        }
        let key = (code, step.unit, step.rule.clone(), source.to_string(), sink.clone());
        if self.denied.insert(key) {
            let repair = match need {
                // No grant can clear this sink.
                Need::Revision => {
                    Repair { lines: vec![], needs_signature: false, otherwise: KEEP.into() }
                }
                _ => self.repair(code, (test, is_crossing), &source, &sink),
            };
            self.denials.push(Denial {
                code,
                workflow: self.units[step.unit].workflow.program.workflow.clone(),
                rule: step.rule.clone(),
                message: self.message(code, test, &source, &sink),
                repair,
                source,
                sink,
                path,
            });
        }
    }
}
