//! An instance's timeline, and the revisions that led to it.

use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Program, Rule, Site};
use whip_core::keys::effect_key;
use whip_core::state::{FactId, Revision, Timeline};

/// A program's position among those that an instance has had.
pub(crate) type Epoch = u32;

pub(crate) struct History {
    pub timeline: Timeline,
    /// The first revision begins epoch 1, the second epoch 2, and so on.
    pub revisions: Vec<Revision>,
}

impl History {
    pub(crate) fn new(instance: &Text, version: &Text) -> Self {
        let (instance, version) = (instance.clone(), version.clone());
        Self {
            timeline: Timeline { instance, generation: 0, version, epoch: 0 },
            revisions: vec![],
        }
    }

    pub(crate) fn version_of(&self, epoch: Epoch) -> &Text {
        self.revisions.get(epoch as usize).map_or(&self.timeline.version, |next| &next.replaces)
    }

    /// An effect's key. By `keep-version`, it has the present instance and generation, but the
    /// version and epoch in which the firing began.
    pub(crate) fn key(&self, epoch: Epoch, rule: &str, facts: &[FactId], site: Site) -> Text {
        let version = self.version_of(epoch).clone();
        let instance = self.timeline.instance.clone();
        effect_key(&Timeline { instance, version, epoch, ..self.timeline }, rule, facts, site)
    }
}

/// The program of each epoch.
pub(crate) fn programs(first: &Arc<Program>, revisions: &[Revision]) -> Vec<Arc<Program>> {
    [first].into_iter().chain(revisions.iter().map(|each| &each.program)).cloned().collect()
}

/// The rule of a revision's program that takes over from one of the program before.
pub(crate) fn heir<'a>(revision: &'a Revision, rule: &Text) -> Option<&'a Rule> {
    rule_in(&revision.program, revision.carry.get(rule).unwrap_or(rule))
}

pub(crate) fn rule_in<'a>(program: &'a Program, name: &Text) -> Option<&'a Rule> {
    program.rules.iter().find(|rule| rule.name == *name)
}
