//! What a revision itself tells: whether it was accepted, and which tuples have fired before it.

use super::Shared;
use super::rule::RuleTracer;
use crate::graph::{Node, Part, Step};
use whip_core::ir::{Change, Expr, Type};

impl RuleTracer<'_, '_> {
    /// A revision is refused if a live fact or the input would not fit it. So what decides those
    /// decides which version runs. This is asked once, of the version that is being replaced.
    pub fn note_refusal(&mut self) {
        let [present, .., replaced] = *self.all.versions[self.workflow] else { return };
        if replaced != self.unit {
            return;
        }
        let (old, new) = (self.program, &self.all.units[present].workflow.program);
        let (change, mut causes) = (Change { old, new }, Vec::new());
        for name in old.classes.keys() {
            let ty = Type::Class(name.clone());
            if !(new.classes.contains_key(name) && change.keeps(&ty, &ty)) {
                let gone = self.gone(name, None);
                let facts = self.read_facts("may hold", name, &Expr::Row(0), &mut vec![], gone);
                let record = self.record_of(name.clone(), Some(facts.content));
                let content = new.classes.contains_key(name).then(|| self.hand_on(record).node);
                causes.extend([Some(facts.presence), content.flatten()]);
            }
        }
        for input in old.inputs.iter().filter(|it| !matches!(it.ty, Type::Class(_))) {
            let mut kept = new.inputs.iter().filter(|it| it.name == input.name);
            if kept.any(|it| !change.keeps(&input.ty, &it.ty)) {
                let value = self.read_input(&input.name);
                causes.push(self.hand_on(value).node);
            }
        }
        let step = self.step("stays or goes by whether those fit the", "revision".into(), false);
        let step = self.graph().add(Part::SideStep(Step { unit: present, ..step }), causes);
        let accepted = self.all.shared(Shared::Revised(self.workflow));
        self.graph().feed(accepted, [Some(step)]);
    }

    /// Adds to a rule's trigger what its other versions, or their absence, decide.
    pub fn across_versions(&mut self, mut trigger: Vec<Option<Node>>) -> Vec<Option<Node>> {
        if let Some(lineage) = self.order.lineage(self.id) {
            let key = Shared::Fired(self.workflow, lineage);
            let own = self.graph().add(Part::Plain, trigger);
            trigger = vec![Some(own), Some(self.all.shared(key.clone()))];
            self.leave("fires only once on each", "tuple".into(), own, &[key]);
        }
        if !self.order.is_unchanged(self.id) {
            trigger.push(Some(self.all.shared(Shared::Revised(self.workflow))));
        }
        trigger
    }
}
