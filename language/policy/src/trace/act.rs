//! What decides the effect of an operator's act, and what that can do to the instance's writes.

use super::rule::RuleTracer;
use super::{Shared, Tracer, WorkflowId};
use crate::Act;
use crate::graph::{Node, Part, SourceKind, Step};
use whip_core::Text;
use whip_core::ir::{Expr, Site};

impl Tracer<'_> {
    /// What decides the effect of the acts that can undo, withdraw or repeat any write.
    pub fn steering(&mut self, workflow: WorkflowId, act: &Act) -> Option<Node> {
        let keys = match act {
            _ if !self.acts[workflow].contains(act) => return None,
            Act::Restore => vec![Shared::Ending(workflow, None), Shared::KeptFiles(workflow)],
            // A child's course shows in its parent's log.
            _ => vec![Shared::Course(self.units[self.versions[workflow][0]].bundle)],
        };
        let causes: Vec<_> = keys.into_iter().map(|key| Some(self.shared(key))).collect();
        self.flows.graph.join(causes)
    }

    pub fn is_counted(&self, bundle: usize) -> bool {
        let mut all = self.acts.iter().zip(&self.versions);
        all.any(|(acts, units)| self.units[units[0]].bundle == bundle && acts.contains(&Act::Count))
    }
}

impl RuleTracer<'_, '_> {
    /// What decides that an act undoes, withdraws or repeats a write.
    pub fn steered(&mut self) -> Option<Node> {
        let ways = [
            (Act::Restore, "can be undone or repeated by a", "restore"),
            (Act::Count, "can be withdrawn or repeated by a command that names a", "number"),
        ];
        let nodes = ways.map(|(act, verb, shown)| {
            let cause = self.all.steering(self.workflow, &act)?;
            let mut step = self.step(verb, shown.into(), false);
            // What it does to the write of an earlier version is judged too.
            if !self.is_judged && self.bundle() == 0 {
                step = Step { unit: 0, place: <_>::default(), ..step };
            }
            Some(self.graph().add(Part::SideStep(step), [Some(cause)]))
        });
        self.graph().join(nodes)
    }

    /// A restore is refused for the state of a file that the instance has written.
    pub fn note_kept_files(&mut self, folder: &Text) {
        if self.all.acts[self.workflow].contains(&Act::Restore) {
            let label = self.graph().source(SourceKind::Handle, folder);
            let key = Shared::KeptFiles(self.workflow);
            self.leave("writes a file that can stop a", "restore".into(), label, &[key]);
        }
    }

    /// An effect runs again only if it has failed, so its failure decides all that it does.
    pub fn retrying(&mut self, site: Site) -> Option<Node> {
        let act = Act::Retry(self.rule.name.clone(), site);
        self.all.acts[self.workflow].contains(&act).then_some(())?;
        let failure = self.site(site).failure;
        Some(self.learn("runs again after a failure, by a", "retry".into(), &[Some(failure)]))
    }

    /// All that decides the rule's commits and outcomes, and so the numbers of what follows them.
    pub fn note_course(&mut self) {
        if self.all.is_counted(self.bundle()) {
            let outcomes = self.sites.iter().flat_map(|it| [it.success, it.failure, it.end]);
            let causes = outcomes.chain(self.frames.iter().map(|it| it.control));
            let causes = causes.map(Some).collect();
            self.decide_numbers(causes);
        }
    }

    /// Each fact that comes from outside is an event, even if no rule matches it.
    pub fn note_arrivals(&mut self) {
        let (classes, order) = (self.program.classes.keys(), self.order);
        let loaded = self.program.rules.iter().flat_map(|rule| rule.requests());
        let loaded = loaded.filter_map(|request| request.loaded_class());
        let mut causes = vec![];
        for name in classes.filter(|it| it.contains('.') || order.is_given(it)).chain(loaded) {
            causes.push(Some(
                self.read_facts("takes in", name, &Expr::Row(0), &mut vec![], None).presence,
            ));
        }
        self.decide_numbers(causes);
    }

    fn decide_numbers(&mut self, causes: Vec<Option<Node>>) {
        let (cause, key) = (self.graph().add(Part::Plain, causes), Shared::Course(self.bundle()));
        self.leave("adds events and firings, each with a", "number".into(), cause, &[key]);
    }
}
