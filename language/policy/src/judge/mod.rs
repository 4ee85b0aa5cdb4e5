//! Holds each demand of a program against the policy's labels.

mod repair;
mod test;

use crate::denial::{Code, Denial};
use crate::graph::{Marked, Node, Source, SourceKind, Step};
use crate::label::{Lattice, role_set};
use crate::trace::{Crossing, Demand, Flows, Need};
use crate::{Governance, Policy};
use petgraph::visit::VisitMap;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use test::Test;
use whip_core::Text;
use whip_core::ir::Workflow;

/// Finding a path can take a walk over the whole program, so only this many are found.
const MOST_DENIALS: usize = 200;

/// Each costs a bit for every node.
const MOST_KEPT_MARKINGS: usize = 512;

pub(crate) struct Judge<'a> {
    flows: &'a Flows,
    workflows: &'a [&'a Workflow],
    governance: &'a Governance,
    policy: &'a Policy,
    lattice: Lattice,
    /// The nodes that depend on a source which fails each test, if any source does.
    markings: HashMap<Test, Option<Rc<Marked>>>,
    searches: usize,
    denials: Vec<Denial>,
    denied: HashSet<(Code, usize, Text, Source, Text)>,
    /// Each rule's sinks that fail, and whether a denial shows that.
    failed: HashMap<(usize, Text, Text), bool>,
}

/// The denials, and the number of further sinks that fail.
pub(crate) fn judge(
    flows: &Flows,
    workflows: &[&Workflow],
    governance: &Governance,
) -> (Vec<Denial>, usize) {
    let mut judge = Judge {
        flows,
        workflows,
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
    (judge.denials, judge.failed.values().filter(|is_shown| !**is_shown).count())
}

impl Judge<'_> {
    fn demand(&mut self, demand: &Demand) {
        let Demand { step, judged, need } = demand;
        let (label, judged) = (self.policy.label(&step.handle), Some(*judged));
        match need {
            Need::Sink(crossing) => {
                self.confidentiality(demand, crossing.as_ref().filter(|it| it.is_declassified));
                self.integrity(demand, crossing.as_ref().filter(|it| it.is_endorsed));
            }
            Need::Seeing => self.hold(demand, judged, &Test::readers(&label.readers)),
            Need::Ceiling => {
                if let Some(role) = self.governance.ceiling() {
                    self.hold(demand, judged, &Test::readers(&role_set(role)));
                }
            }
            Need::Trusted => self.hold(demand, judged, &Test::Trusted),
            Need::TrustedPaths => self.hold(demand, judged, &Test::TrustedPath),
            Need::KnownKind => {
                let source = Source { name: step.handle.clone(), kind: SourceKind::Handle };
                self.deny(demand, &Test::Trusted, source, Vec::new());
            }
        }
    }

    fn confidentiality(&mut self, demand: &Demand, crossing: Option<&Crossing>) {
        let readers = self.policy.label(&demand.step.handle).readers.clone();
        let test = Test::Readers { readers, is_crossing: crossing.is_some() };
        match crossing {
            None => self.hold(demand, Some(demand.judged), &test),
            Some(crossing) => {
                self.hold(demand, crossing.carried, &test);
                self.hold(demand, crossing.selectors, &test);
            }
        }
    }

    fn integrity(&mut self, demand: &Demand, crossing: Option<&Crossing>) {
        let vouchers = &self.policy.label(&demand.step.handle).vouchers;
        let test = |excused| Test::Vouchers {
            vouchers: vouchers.clone(),
            is_crossing: crossing.is_some(),
            excused,
        };
        match crossing {
            _ if vouchers.is_empty() => {}
            None => self.hold(demand, Some(demand.judged), &test(BTreeSet::new())),
            Some(crossing) => {
                // Whoever endorses a source for the sink has accepted the models that it goes through.
                let endorsed = self.marking(&Test::NotEndorsed(vouchers.clone()));
                let is_endorsed =
                    endorsed.zip(crossing.carried).is_some_and(|(it, node)| it.is_visited(&node));
                let excused = |providers: &BTreeSet<Text>| {
                    test(if is_endorsed { providers.clone() } else { BTreeSet::new() })
                };
                self.hold(demand, crossing.carried, &excused(&crossing.providers));
                self.hold(demand, crossing.selectors, &excused(&crossing.endorsers));
            }
        }
    }

    fn marking(&mut self, test: &Test) -> Option<Rc<Marked>> {
        if let Some(known) = self.markings.get(test) {
            return known.clone();
        }
        let seeds = self.failing(test);
        let marked = (!seeds.is_empty()).then(|| Rc::new(self.flows.graph.spread(seeds)));
        if self.markings.len() == MOST_KEPT_MARKINGS {
            self.markings.clear();
        }
        self.markings.insert(test.clone(), marked.clone());
        marked
    }

    /// Denies each source of `node` that fails the test.
    fn hold(&mut self, demand: &Demand, node: Option<Node>, test: &Test) {
        let Some((node, marked)) = node.and_then(|node| Some((node, self.marking(test)?))) else {
            return;
        };
        if !marked.is_visited(&node) {
            return;
        }
        let Step { unit, rule, handle, .. } = &demand.step;
        let room = MOST_DENIALS.saturating_sub(self.denials.len().max(self.searches));
        *self.failed.entry((*unit, rule.clone(), handle.clone())).or_default() |= room > 0;
        self.searches += 1;
        for (seed, steps) in self.origins(node, &marked, room) {
            let source = self.flows.graph.source_at(seed).expect("an origin is a source");
            self.deny(demand, test, source.clone(), steps);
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
            let untrusted = self.marking(&Test::Trusted).expect("the path is untrusted");
            for (source, earlier) in graph.origins(path, &untrusted, most - found.len()) {
                found.push((source, [earlier, steps.clone()].concat()));
            }
        }
        found
    }

    fn deny(&mut self, demand: &Demand, test: &Test, source: Source, mut path: Vec<Step>) {
        let Demand { step, need, .. } = demand;
        let code = match (need, test) {
            (Need::Sink(_), Test::Vouchers { .. }) => Code::IntegrityInjection,
            (Need::Sink(_), _) if source.kind == SourceKind::KeptField => Code::ProjectionLeak,
            (Need::Sink(_), _) => Code::ConfidentialityLeak,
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
        if self.denied.insert((code, step.unit, step.rule.clone(), source.clone(), sink.clone())) {
            self.denials.push(Denial {
                code,
                workflow: self.workflows[step.unit].program.workflow.clone(),
                rule: step.rule.clone(),
                message: self.message(code, test, &source, &sink),
                repair: self.repair(code, test, &source, &sink),
                source,
                sink,
                path,
            });
        }
    }
}
