//! Terminals and automatic failures: who sees one, and what it cuts short.

use super::rule::{Handle, RuleTracer};
use super::site::SiteFlow;
use super::{Need, Shared};
use crate::Premise;
use crate::graph::{Node, Part};
use crate::order::{Lasts, MomentId};
use whip_core::Text;
use whip_core::ir::{Expr, Site};

impl RuleTracer<'_, '_> {
    /// What decides that the instance ends before a write of this moment takes effect.
    pub fn cut_short(&mut self, moment: MomentId, lasts: Lasts) -> Option<Node> {
        let endings = match self.order.cutting(moment, lasts) {
            Some(some) => some.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let node = |ending| Some(self.all.shared(Shared::Ending(self.workflow, ending)));
        let mut nodes: Vec<_> = endings.into_iter().map(node).collect();
        nodes.insert(0, self.steered());
        self.graph().join(nodes)
    }

    fn end_at(&mut self, verb: &'static str, moment: MomentId, cause: Node) {
        let keys = [Some(moment), None].map(|moment| Shared::Ending(self.workflow, moment));
        self.leave(verb, "ending".into(), cause, &keys);
    }

    pub fn terminal(&mut self, name: &Text, fields: &Expr) {
        if self.all.has(Premise::Terminals) {
            self.end_at("decides an early", self.moment(), self.here().control);
        }
        self.cutting = self.cut_short(self.moment(), Lasts::Commit);
        let payload = self.payload([fields]);
        let judged = self.outward(payload.node);
        self.sink("ends with", &Handle::new("output", name.clone()), judged);
        if self.is_child() {
            self.sink("answers through", &Handle::door(&self.program.workflow), judged);
        }
        self.sign(name, fields);
    }

    /// A caller finds an automatic failure where it looks for the workflow's own failures.
    pub fn auto_fail(&mut self, site: Site) {
        let moment = self.order.rule(self.id).effects[site as usize].auto_fail;
        let Some(moment) = moment.filter(|_| self.all.has(Premise::AutoFail)) else { return };
        let Some(unmatched) = self.unmatched(site) else { return };
        let control = Some(self.here().control);
        let control = self.release(self.site(site).leads_to, control);
        let cause = self.graph().add(Part::Plain, [control, Some(unmatched)]);
        self.end_at("has no block for a failure, and so decides an early", moment, cause);
        let cutting = self.cut_short(moment, Lasts::Commit);
        let judged = self.graph().add(Part::Plain, [Some(cause), cutting]);
        let (failures, outputs) = (&self.program.failures, &self.program.outputs);
        let contracts = if failures.is_empty() { outputs } else { failures };
        let mut seen: Vec<_> =
            contracts.iter().map(|it| Handle::new("output", it.name.clone())).collect();
        if self.is_child() {
            let door = Handle::door(&self.program.workflow);
            self.leave(
                "fails through",
                door.name.clone(),
                judged,
                &[Shared::AutoFail(self.workflow)],
            );
            seen.push(door);
        }
        for handle in seen {
            self.touch(&handle);
            let verb = "has no block for a failure, which is then reported in place of";
            self.demand(verb, handle.name, judged, Need::Readers);
        }
    }

    /// What decides that an effect fails or times out with no block for that, if it can.
    pub fn unmatched(&mut self, site: Site) -> Option<Node> {
        let effect = &self.order.rule(self.id).effects[site as usize];
        let &SiteFlow { can_fail, can_time_out, failure, stranded, leads_to, .. } = self.site(site);
        let fails = can_fail && !effect.handles_failure;
        let times_out = can_time_out && !effect.handles_timeout;
        (fails || times_out).then_some(())?;
        self.hear_answers(&[site]);
        let requested = self.requested(&[site]);
        let requested = self.release(leads_to, requested);
        self.graph().join([Some(failure), Some(stranded), requested])
    }

    /// What decides that a scope has to wait for an effect in it, and whether that is for ever.
    pub fn ended(&mut self, site: Site) -> Option<Node> {
        let waited = self.wait_for(&[site], None);
        self.release(self.site(site).leads_to, waited)
    }

    /// A block for a failure that is armed later than its request may never be, and the failure is
    /// then unhandled.
    pub fn note_handler(&mut self, sites: &[Site], succeeded: Option<bool>) {
        let is_handler = succeeded != Some(true) && self.all.has(Premise::Stranding);
        for site in sites.iter().filter(|_| is_handler) {
            let &SiteFlow { frame, stranded, .. } = self.site(*site);
            let arming = self.selectors_since(&[self.frame], frame);
            self.graph().feed(stranded, [arming]);
        }
    }
}
