//! The facts that a firing matched, as users read them.

use super::{FactView, Lifecycle, LiveFacts, unknown};
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use whip_core::Text;
use whip_core::event::Block;
use whip_core::ir::{Rule, Type};
use whip_core::kernel::Inconsistent;
use whip_core::keys::content_key;
use whip_core::state::{Fact, FactId, Firing, Snapshot};

/// The `context` of a firing whose body this is, before its commit.
pub(super) fn of_body(
    block: &Block,
    lifecycle: &Lifecycle,
    facts: &LiveFacts,
) -> Result<Json, Inconsistent> {
    let rule = lifecycle.timeline.catalog_of(block).rule(&block.rule);
    bindings(rule, block.facts.iter().map(|fact| facts.get(*fact)))
}

/// The keys that the facts of a fork had in its source.
pub(super) struct Inherited<'a> {
    lifecycle: &'a Lifecycle,
    keys: HashMap<FactId, Text>,
}

impl<'a> Inherited<'a> {
    /// `lifecycle` has already seen the fork.
    pub fn new(state: &Snapshot, lifecycle: &'a Lifecycle) -> Self {
        // The first ordinals went to the inputs of a class type, once for each content.
        let (mut keys, mut contents) = (HashMap::new(), vec![]);
        for input in &lifecycle.timeline.versions[0].index.program.inputs {
            let Type::Class(class) = &input.ty else { continue };
            let content = content_key(class, lifecycle.input.field(&input.name));
            if !contents.contains(&content) {
                contents.push(content);
                keys.insert(contents.len() as FactId, input.name.clone());
            }
        }
        keys.extend(state.admitted.iter().map(|(key, fact)| (*fact, key.clone())));
        Self { lifecycle, keys }
    }

    /// `None` if it comes from the fact's content.
    pub fn key(&self, fact: &Fact) -> Option<Text> {
        let mut programs = self.lifecycle.timeline.versions.iter().map(|it| &it.index.program);
        let is_outcome = !programs.any(|program| program.classes.contains_key(&fact.name));
        let effect = fact.value.field("effect_id").as_str().filter(|_| is_outcome);
        self.keys.get(&fact.id).cloned().or(effect.map(Text::from))
    }

    pub fn context(&self, firing: &Firing) -> Result<Json, Inconsistent> {
        let version = self.lifecycle.timeline.versions.get(firing.epoch as usize);
        let rule = version.and_then(|version| version.index.rule(&firing.rule));
        bindings(rule, firing.facts.iter().map(|fact| Ok(FactView::of(fact, self.key(fact)))))
    }
}

/// A firing's `context`: the fact that each pattern of its rule matched.
fn bindings(
    rule: Option<&Rule>,
    facts: impl Iterator<Item = Result<FactView, Inconsistent>>,
) -> Result<Json, Inconsistent> {
    let (mut bindings, mut identity) = (vec![], vec![]);
    for (pattern, fact) in rule.ok_or_else(|| unknown("a rule"))?.patterns.iter().zip(facts) {
        let FactView { fact_id, name, key, value } = fact?;
        let binding = &pattern.binding;
        identity.push(format!("{}:{key}", binding.as_deref().unwrap_or("_")));
        bindings.push(json!({
            "binding": binding, "fact_id": fact_id, "name": name, "key": key, "value": value,
        }));
    }
    let identity = (!identity.is_empty()).then(|| identity.join("|"));
    Ok(json!({"bindings": bindings, "identity": identity}))
}
