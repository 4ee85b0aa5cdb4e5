//! The payloads of `rule.committed` and `rule.discarded`.

use super::{Narrator, fact_id, firing_id, unknown};
use serde_json::{Value as Json, json};
use whip_core::event::{Block, Commit};
use whip_core::ir::Trigger;
use whip_core::kernel::Inconsistent;
use whip_core::state::Requested;

impl Narrator {
    pub(super) fn block(&self, block: &Block, context: Json) -> Json {
        let index = self.lifecycle.timeline.catalog_of(block);
        let path = index.path(&block.rule, block.id);
        let path: Vec<_> = path.iter().map(|inner| index.heading(&block.rule, inner)).collect();
        json!({
            "rule": block.rule,
            "revision_epoch": self.lifecycle.timeline.epoch_of(block),
            "firing_id": firing_id(block.firing),
            "block_path": path,
            "context": context,
        })
    }

    pub(super) fn commit(&self, commit: &Commit, context: Json) -> Result<Json, Inconsistent> {
        let recorded = commit.recorded.iter().map(|fact| Ok(json!(self.facts.get(fact.id)?)));
        let consumed = commit.consumed.iter().map(|fact| json!({"fact_id": fact_id(*fact)}));
        let requested = self.listed(commit).map(|request| self.request(&commit.block, request));
        let mut payload = self.block(&commit.block, context);
        payload["facts"] = recorded.collect::<Result<_, _>>()?;
        payload["consumed_facts"] = consumed.collect();
        payload["effects"] = requested.collect();
        payload["dependencies"] = self.dependencies(commit)?;
        payload["terminal"] = json!(commit.terminal.as_ref().map(|terminal| json!({
            "workflow_action": terminal.ending,
            "terminal_name": terminal.name,
            "payload": terminal.payload.to_plain(),
        })));
        Ok(payload)
    }

    fn listed<'a>(&self, commit: &'a Commit) -> impl Iterator<Item = &'a Requested> {
        let timeline = &self.lifecycle.timeline;
        commit.requested.iter().filter(|it| timeline.effect(it.id).is_ok_and(|it| !it.internal))
    }

    fn request(&self, block: &Block, request: &Requested) -> Json {
        let statement =
            self.lifecycle.timeline.catalog_of(block).request(&block.rule, request.site);
        json!({
            "effect_id": request.key,
            "idempotency_key": request.key,
            "kind": request.kind,
            "target": request.target,
            "input": request.input.to_plain(),
            "timeout_seconds": statement.and_then(|statement| statement.timeout_seconds),
        })
    }

    /// An edge from each requested effect to each effect that the blocks around it waited for.
    fn dependencies(&self, commit: &Commit) -> Result<Json, Inconsistent> {
        let (timeline, block, mut edges) = (&self.lifecycle.timeline, &commit.block, vec![]);
        for inner in timeline.catalog_of(block).path(&block.rule, block.id) {
            let Trigger::Outcome { sites, .. } = &inner.trigger else { continue };
            let awaited = sites.iter().find_map(|site| timeline.effect_at(block.firing, *site));
            let upstream = awaited.ok_or_else(|| unknown("an effect"))?;
            edges.extend(self.listed(commit).filter(|_| !upstream.internal).map(|request| {
                json!({
                    "effect_id": request.key,
                    "upstream_effect_id": upstream.effect_id,
                    "outcome": upstream.status,
                })
            }));
        }
        Ok(edges.into())
    }
}
