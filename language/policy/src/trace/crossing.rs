//! Crossings: the gates at which a grant lets a source through, and what may decide that one happens.

use super::Need;
use super::control::is_bookkeeping;
use super::effect::word;
use super::rule::RuleTracer;
use super::value::Value;
use crate::Premise;
use crate::graph::{Gate, Node, Part};
use whip_core::catalogue::Kind;
use whip_core::ir::{Predicate, Request, Site, Statement, Trigger};

const DECLASSIFIED: &str = "declassified";
const ENDORSED: &str = "endorsed";

/// The marks of a coercion.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    is_declassified: bool,
    /// The site of the coercion that is endorsed.
    endorsed: Option<Site>,
}

impl Marks {
    pub fn of(request: &Request) -> Self {
        let has = |mark| request.is(Kind::Coerce) && request.marks.iter().any(|it| &**it == mark);
        Self { is_declassified: has(DECLASSIFIED), endorsed: has(ENDORSED).then_some(request.site) }
    }

    fn add(&mut self, other: Self) {
        self.is_declassified |= other.is_declassified;
        self.endorsed = self.endorsed.or(other.endorsed);
    }

    fn is_empty(self) -> bool {
        !self.is_declassified && self.endorsed.is_none()
    }
}

/// Gives each effect the marks of the coercions that its success leads straight to. Whoever learns
/// whether such a coercion ran learns whether those effects failed.
pub(super) fn spread_marks(statements: &[Statement], marks: &mut [Marks]) -> Marks {
    let mut reached = Marks::default();
    for statement in statements {
        match statement {
            Statement::Request(request) => {
                marks[request.site as usize].add(Marks::of(request));
                reached.add(Marks::of(request));
            }
            Statement::Await(inner) => {
                let inside = spread_marks(&inner.body, marks);
                if let Trigger::Outcome { sites, predicate: Predicate::Succeeds } = &inner.trigger {
                    sites.iter().for_each(|site| marks[*site as usize].add(inside));
                    reached.add(inside);
                }
            }
            Statement::Branch(arms) => {
                for arm in arms {
                    let inside = spread_marks(&arm.body, marks);
                    if arms.len() == 1 && is_bookkeeping(&arm.guard) {
                        reached.add(inside);
                    }
                }
            }
            _ => {}
        }
    }
    reached
}

impl RuleTracer<'_, '_> {
    /// `node`, as it is once it has passed a coercion with these marks.
    pub fn release(&mut self, marks: Marks, node: Option<Node>) -> Option<Node> {
        let endorsed = marks.endorsed.map(|site| Gate::Endorsed { carried: self.site(site).input });
        let gates = marks.is_declassified.then_some(Gate::Declassified).into_iter().chain(endorsed);
        gates.fold(node, |node, gate| self.graph().gate(gate, node))
    }

    /// The whole control of a block that waits for a crossing, if it tells only that it ran.
    pub fn release_wait(&mut self, sites: &[Site], waited: Option<Node>) -> Option<Node> {
        let [site] = sites else { return None };
        let (marks, requested) = (self.site(*site).leads_to, self.site(*site).frame);
        // A `case` between the request and the wait would be more than that.
        if marks.is_empty() || !self.apart(self.frame, requested).is_empty() {
            return None;
        }
        let around = [Some(self.here().control), waited];
        let is_judged = self.all.has(Premise::CrossingSelectors);
        let control = self.graph().add(Part::Plain, around.into_iter().filter(|_| is_judged));
        self.release(marks, Some(control))
    }

    /// Lists a marked coercion, and demands that nothing untrusted decides it.
    pub fn note_crossing(&mut self, request: &Request, input: &Value) {
        if self.is_judged && !request.marks.is_empty() {
            let name = word(request, "function_name").or(word(request, "form"));
            let step = self.step("marks", name.unwrap_or_default(), false);
            self.all.flows.marked.push((step, request.marks.clone(), input.node));
        }
        let is_demanded = self.all.has(Premise::Robustness);
        for mark in request.marks.iter().filter(|_| is_demanded) {
            let is_release = &**mark == DECLASSIFIED;
            // What is endorsed is untrusted, and so is the trigger that brings it.
            let deciding =
                if is_release { Some(self.as_child(None)) } else { self.here().selectors };
            if let Some(deciding) = deciding {
                self.demand("has a coercion marked", mark.clone(), deciding, Need::Trusted);
            }
            if let Some(carried) = input.node.filter(|_| is_release) {
                self.demand("has a coercion marked", mark.clone(), carried, Need::TrustedPaths);
            }
        }
    }
}
