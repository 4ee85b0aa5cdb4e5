//! Which programs are judged together for one instance.

use crate::Error;
use crate::driver::Driver;
use crate::kept::split_version;
use crate::log::Log;
use crate::view::{Lifecycle, Timeline};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use whip_core::Text;
use whip_core::ir::{Index, Predicate, Program, Trigger, Workflow};
use whip_core::state::{Effect, EffectStatus, Firing, Settled, Snapshot};

#[derive(Default)]
pub(crate) struct Programs {
    /// The first of each name is its present version.
    pub judged: Vec<Workflow>,
    /// Versions whose facts may remain.
    pub earlier: Vec<Workflow>,
}

/// A stored program and its children. Their notes are gone with their text.
pub fn workflows_of(root: &Program) -> impl Iterator<Item = Workflow> {
    [root].into_iter().chain(root.children.values()).map(|program| Workflow {
        program: Program { children: BTreeMap::new(), ..program.clone() },
        notes: <_>::default(),
    })
}

fn programs(timeline: &Timeline) -> Vec<&Program> {
    timeline.versions.iter().map(|version| &*version.index.program).collect()
}

impl Programs {
    pub fn starting(workflows: &[Workflow]) -> Self {
        Self { judged: workflows.into(), earlier: vec![] }
    }

    pub fn following(workflows: &[Workflow], timeline: &Timeline) -> Self {
        let earlier = programs(timeline).into_iter().flat_map(workflows_of).collect();
        Self { judged: workflows.into(), earlier }
    }

    /// The versions of a timeline, whatever its state.
    pub fn of(timeline: &Timeline) -> Self {
        let mut all = Self::default();
        all.add_last(&programs(timeline));
        all
    }

    /// All that can still run in this state.
    pub fn running(timeline: &Timeline, state: &Snapshot) -> Self {
        let mut all = Self::of(timeline);
        all.add_open_firings(timeline, state, timeline.epoch());
        all
    }

    /// The versions of abandoned timelines, and those after a cut, have had their effects too.
    pub fn add_history(&mut self, lifecycle: &Lifecycle) {
        self.earlier.extend(lifecycle.every_program().into_iter().flat_map(workflows_of));
    }

    fn add_last(&mut self, versions: &[&Program]) {
        let Some((last, earlier)) = versions.split_last() else { return };
        self.judged.extend(workflows_of(last));
        self.earlier.extend(earlier.iter().copied().flat_map(workflows_of));
    }

    /// The rules that have a firing which began before this epoch and can still go on. That
    /// may be a secret, so a version that a policy has admitted counts with all its rules.
    pub fn add_open_firings(&mut self, timeline: &Timeline, state: &Snapshot, before: u32) {
        let older = timeline.versions.iter().take(before as usize).filter(|it| is_admitted(&it.id));
        self.judged.extend(older.flat_map(|it| workflows_of(&it.index.program)));
        let mut effects = HashMap::<_, Vec<&Effect>>::new();
        state.effects.iter().for_each(|it| effects.entry(it.firing).or_default().push(it));
        let mut open = BTreeMap::<u32, BTreeSet<&Text>>::new();
        for firing in state.firings.iter().filter(|firing| firing.epoch < before) {
            let version = &timeline.versions[firing.epoch as usize];
            let own = effects.get(&firing.id).map_or(&[][..], |it| it);
            if !is_admitted(&version.id) && is_open(firing, own, &version.index) {
                open.entry(firing.epoch).or_default().insert(&firing.rule);
            }
        }
        for (epoch, rules) in open {
            let mut program = Program::clone(&timeline.versions[epoch as usize].index.program);
            program.rules.retain(|rule| rules.contains(&rule.name));
            self.judged.extend(workflows_of(&program));
        }
    }
}

fn is_admitted(version: &str) -> bool {
    !split_version(version).1.is_empty()
}

/// Whether it has a pending effect, or a block that the next step may run.
fn is_open(firing: &Firing, effects: &[&Effect], index: &Index) -> bool {
    let status = |effect: &Effect| match &effect.status {
        EffectStatus::Settled(outcome) => Some(outcome.status),
        _ => None,
    };
    let may_run = |trigger: &Trigger| match trigger {
        Trigger::Outcome { sites, predicate } => {
            let awaited = effects.iter().filter(|it| sites.contains(&it.request.site));
            awaited.filter_map(|it| status(it)).any(|status| match predicate {
                Predicate::Completes => true,
                Predicate::Succeeds => status == Settled::Completed,
                _ => status != Settled::Completed,
            })
        }
        Trigger::UnhandledFailure => {
            effects.iter().any(|it| status(it) != Some(Settled::Completed))
        }
        Trigger::Notice { name, .. } => effects.iter().any(|it| it.notices.contains_key(name)),
        Trigger::Quiet { .. } => true,
        Trigger::Broken { .. } => false,
    };
    let blocks = index.rule(&firing.rule).into_iter().flat_map(|rule| rule.awaits());
    let mut armed = blocks.filter(|it| firing.armed.contains(&it.block));
    effects.iter().any(|it| status(it).is_none())
        || !firing.cancelled && armed.any(|it| may_run(&it.trigger))
}

impl Driver<'_> {
    /// A child's input and result have labels only beside the program that invokes it.
    pub(super) fn add_callers(
        &self,
        all: &mut Programs,
        timeline: &Timeline,
        callers: &[Text],
    ) -> Result<(), Error> {
        let workflow = &timeline.active().index.program.workflow;
        for caller in callers {
            let lifecycle = Lifecycle::read_recent(&Log::open(self.store(), caller)?)?;
            let versions = programs(&lifecycle.timeline);
            let last = versions.iter().rposition(|it| it.children.contains_key(workflow));
            let mut own = Programs::default();
            own.add_last(&versions[..last.map_or(0, |at| at + 1)]);
            // The instance's own versions stand for the caller's copy.
            all.judged.extend(own.judged.into_iter().filter(|it| it.program.workflow != *workflow));
            all.earlier.extend(own.earlier);
        }
        Ok(())
    }

    /// A running descendant that was revised before the policy came is not what its parent's program says.
    pub(super) fn add_descendants(
        &self,
        all: &mut Programs,
        above: &Timeline,
    ) -> Result<(), Error> {
        for id in above.effects().filter(|it| it.is_pending()).filter_map(|it| it.child()) {
            let Some(child) = self.open_if_started(&id)? else { continue };
            let timeline = &child.lifecycle().timeline;
            if timeline.versions[1..].iter().any(|it| !is_admitted(&it.id)) {
                let state = child.kernel().export().expect("an instance has started");
                let own = Programs::running(timeline, &state);
                all.judged.extend(own.judged);
                all.earlier.extend(own.earlier);
            }
            self.add_descendants(all, timeline)?;
        }
        Ok(())
    }
}
