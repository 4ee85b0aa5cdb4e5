//! Checkpoints, and the new timelines that begin at them.

use crate::state::State;
use crate::{Reference, Written};
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectId, EffectStatus, Snapshot, Timeline};

impl Reference {
    /// `checkpoint`: names the present state.
    pub(crate) fn checkpoint(&self, cut: &Text) -> Written {
        self.timeline_busy(&self.pending())?;
        if let Some(taken) = self.state.cuts.get(cut) {
            return self.checkpoint_taken(taken).map(|()| vec![]);
        }
        self.note(SemanticRule::Checkpoint);
        Ok(vec![Event::Checkpointed { cut: cut.clone() }])
    }

    /// `checkpoint-taken`: a name belongs to one moment.
    fn checkpoint_taken(&self, cut: &State) -> Result<(), Refusal> {
        let differs = cut.export() != self.state.without_cuts().export();
        self.refuse(SemanticRule::CheckpointTaken, differs, Refusal::CutTaken)
    }

    /// `timeline-busy`: no run may span two timelines.
    fn timeline_busy(&self, effects: &[Effect]) -> Result<(), Refusal> {
        let busy = effects.iter().any(|effect| effect.status == EffectStatus::Running);
        self.refuse(SemanticRule::TimelineBusy, busy, Refusal::EffectRunning)
    }

    /// `restore`: saves the present, and goes on from a cut in the next generation.
    pub(crate) fn restore(&self, cut: &Text) -> Written {
        self.timeline_busy(&self.pending())?;
        let then = self.state.cuts.get(cut).ok_or(Refusal::UnknownCut)?;
        self.note(SemanticRule::Restore);
        let generation = self.state.timeline().generation + 1;
        let (_, keys) = on_timeline(then, &self.state.timeline().instance, generation);
        Ok(vec![
            Event::Checkpointed { cut: self.undo_name(cut) },
            Event::Restored { cut: cut.clone(), generation, keys },
        ])
    }

    /// The first of `auto-before-CUT`, `auto-before-CUT-2` and so on that no cut has.
    fn undo_name(&self, cut: &Text) -> Text {
        let nth = |n| match n {
            1 => Text::from(format!("auto-before-{cut}")),
            n => Text::from(format!("auto-before-{cut}-{n}")),
        };
        (1..).map(nth).find(|name| !self.state.cuts.contains_key(name)).expect("cuts are finite")
    }

    /// `fork`: a new instance goes on from another one's state.
    pub(crate) fn fork(&self, instance: &Text, source: &Snapshot, cut: &Option<Text>) -> Written {
        self.timeline_busy(&source.effects)?;
        let then = match cut {
            Some(cut) => source.cuts.get(cut).ok_or(Refusal::UnknownCut)?,
            None => source,
        };
        let source = source.timeline.instance.clone();
        let then = self.state.import(then).ok().filter(|_| *instance != source);
        let (state, _) = on_timeline(&then.ok_or(Refusal::InvalidValue)?, instance, 0);
        self.note(SemanticRule::Fork);
        let snapshot = Box::new(state.export().expect("an imported state has started"));
        Ok(vec![
            Event::Created { instance: instance.clone(), version: state.version_at(0) },
            Event::Forked { source, cut: cut.clone(), state: snapshot },
        ])
    }
}

/// A state on another timeline, and the keys that its pending effects have there.
fn on_timeline(then: &State, instance: &Text, generation: u32) -> (State, Vec<(EffectId, Text)>) {
    let timeline = Timeline { instance: instance.clone(), generation, ..then.timeline().clone() };
    let mut state = State { timeline: Some(timeline), ..then.without_cuts() };
    let keys: Vec<_> = then.unsettled().map(|e| (e.request.id, state.fresh_key(e))).collect();
    for (effect, key) in &keys {
        state.effects[effect].request.key = key.clone();
    }
    (state, keys)
}
