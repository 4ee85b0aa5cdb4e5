//! What `replay` and `import` both ask of the things that they are given.

use super::Instance;
use super::instance::fit_class;
use crate::compile::{Compiled, Rule, RuleId};
use crate::history::Epoch;
use crate::matcher::Tuple;
use crate::store::RelationId;
use whip_core::Text;
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Inconsistent;
use whip_core::state::{EffectId, Fact, FactId, Requested};

pub(super) type Checked<T = ()> = Result<T, Inconsistent>;

/// Gives `Inconsistent`, with a formatted reason, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err(whip_core::kernel::Inconsistent(format!($($reason)*)));
        }
    };
}
pub(super) use ensure;

pub(super) fn rule_named<'a>(
    compiled: &'a Compiled,
    epoch: Epoch,
    name: &Text,
) -> Checked<(RuleId, &'a Rule)> {
    let id = compiled.rule_ids.get(&(epoch, name.clone()));
    let id = *id.ok_or_else(|| Inconsistent(format!("the program has no rule `{name}`")))?;
    Ok((id, &compiled.rules[id]))
}

pub(super) fn check_awaits(rule: &Rule, blocks: impl IntoIterator<Item = BlockId>) -> Checked {
    for block in blocks {
        let is_await = block != BODY && (block as usize) < rule.body.blocks.len();
        ensure!(is_await, "rule `{}` has no block {block} to wait", rule.name);
    }
    Ok(())
}

impl Instance {
    /// The relation of a fact that some epoch's program could have made.
    pub(super) fn check_fact(&self, compiled: &Compiled, fact: &Fact) -> Checked<RelationId> {
        let Fact { id, name, value } = fact;
        let mut programs = self.world.programs.iter().rev();
        let fits = compiled.outcome_names.contains(name)
            || programs.any(|program| fit_class(program, name, value).as_ref() == Some(value));
        let relation = compiled.facts_named(name).filter(|_| fits);
        relation.ok_or_else(|| Inconsistent(format!("fact {id} is no `{name}` of this program")))
    }

    /// The places of a tuple that is live and has not fired.
    pub(super) fn unfired(&self, rule_id: RuleId, rule: &Rule, facts: &[FactId]) -> Checked<Tuple> {
        let patterns = &rule.guards.patterns;
        let places = patterns.iter().zip(facts).map(|(each, id)| self.world.find(each.memory, *id));
        let tuple = places.collect::<Option<Tuple>>().filter(|_| facts.len() == patterns.len());
        let tuple = tuple.filter(|tuple| !self.matcher.has_fired(rule_id, tuple));
        tuple.ok_or_else(|| {
            Inconsistent(format!("rule `{}` cannot fire on facts {facts:?}", rule.name))
        })
    }
}

/// Checks that the request could be the effect of this ordinal, made by this rule.
pub(super) fn check_request(rule: &Rule, request: &Requested, id: EffectId) -> Checked {
    ensure!(request.id == id, "effect {} is out of turn", request.id);
    let agents = &rule.program.agents;
    let is_agent = request.target.as_ref().is_some_and(|target| agents.contains_key(target));
    let fits = rule.body.sites.get(request.site as usize).is_some_and(|site| {
        site.request.kind == request.kind && (site.agent.is_none() || is_agent)
    });
    ensure!(fits, "rule `{}` has no such request as effect {id}", rule.name);
    Ok(())
}
