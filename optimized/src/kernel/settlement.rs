//! The ways in which an effect settles: by a report, a deadline, `cancel` or `resolve`.

use super::Instance;
use super::outcome::Ending;
use crate::compile::{Compiled, kernel_family, outcome_name};
use crate::value::fit::fit;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{Event, Origin};
use whip_core::kernel::Sink;
use whip_core::state::{EffectId, EffectStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

impl Instance {
    /// The effect is running.
    pub(super) fn settle(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        report: &Outcome,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        if !report.value.within_limits() {
            return Err(Refusal::InvalidValue);
        }
        let (effect, program) = (&self.effects[id], &self.rule_of(compiled, id).program);
        let request = &self.site_of(compiled, id).request;
        let ending = Ending::new(effect, report.status, report.summary.clone());
        let agent = self.agent_of(compiled, id);
        let turn = agent.map(|agent| ending.turn_record(&agent, &program.agents[&agent].provider));
        let alias = match (report.status, &turn, &report.value) {
            (Settled::Completed, Some(turn), _) => turn.clone(),
            (Settled::Completed, None, value) => {
                fit(program, &request.output, value).map_err(|_| Refusal::InvalidValue)?
            }
            (Settled::Failed, _, Value::Null) => ending.failure(&effect.request.kind, &[]),
            (Settled::Failed, _, Value::Object(details)) => {
                ending.failure(&effect.request.kind, details.fields())
            }
            (Settled::Failed, ..) => return Err(Refusal::InvalidValue),
            (Settled::TimedOut | Settled::Cancelled, ..) => ending.interruption(),
        };
        let fact = turn.unwrap_or_else(|| ending.fact(alias.clone()));
        self.conclude(
            compiled,
            ending,
            alias,
            (outcome_name(&request.family, report.status), fact),
            sink,
        );
        Ok(())
    }

    pub(super) fn tick(&mut self, compiled: &Compiled, now: Millis, sink: &mut dyn Sink) {
        if self.is_running() {
            for id in self.effects.overdue(now) {
                self.interrupt(compiled, id, (Settled::TimedOut, "deadline exceeded"), sink);
            }
        }
    }

    /// Settles an effect on the kernel's own account, unless it has settled.
    pub(super) fn interrupt(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        (status, summary): (Settled, &str),
        sink: &mut dyn Sink,
    ) {
        if self.effects.is_unsettled(id) {
            let ending = Ending::new(&self.effects[id], status, summary.into());
            let alias = ending.interruption();
            let fact = (outcome_name(&kernel_family(), status), ending.fact(alias.clone()));
            self.conclude(compiled, ending, alias, fact, sink);
        }
    }

    /// `resolve`.
    pub(super) fn resolve(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        (fails, value): (bool, Value),
        sink: &mut dyn Sink,
    ) {
        if !self.effects.is_unsettled(id) {
            return;
        }
        let effect = &self.effects[id];
        let (ending, alias) = if fails {
            let summary = value.field("summary").as_str().unwrap_or("failed by rule");
            let ending = Ending::new(effect, Settled::Failed, summary.into());
            let details = if let Value::Object(object) = &value { object.fields() } else { &[] };
            let alias = ending.failure(&effect.request.kind, details);
            (ending, alias)
        } else {
            (Ending::new(effect, Settled::Completed, "resolved by rule".into()), value)
        };
        let name = outcome_name(&self.site_of(compiled, id).request.family, ending.status);
        let fact = (name, ending.fact(alias.clone()));
        self.conclude(compiled, ending, alias, fact, sink);
    }

    fn conclude(
        &mut self,
        compiled: &Compiled,
        Ending { effect, attempt, status, summary, .. }: Ending,
        alias: Value,
        (name, fact): (Text, Value),
        sink: &mut dyn Sink,
    ) {
        let outcome = Outcome { status, summary, value: alias };
        self.set_status(compiled, effect, EffectStatus::Settled(outcome.clone()));
        sink.event(Event::Settled { effect, attempt, outcome });
        if !self.site_of(compiled, effect).request.internal {
            self.derive(compiled, name, fact, Origin::Outcome(effect), sink);
        }
    }
}
