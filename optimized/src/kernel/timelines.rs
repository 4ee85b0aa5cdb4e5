//! `checkpoint`, `restore` and `fork`. A cut is a snapshot, and going to one is an import.

use super::Optimized;
use super::replay::{Checked, ensure};
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::kernel::{Inconsistent, Sink};
use whip_core::state::{Effect, EffectId, EffectStatus, Snapshot};

/// Applies `timeline-busy`: no effect may be running when the timeline changes.
pub(super) fn require_idle<'a>(
    effects: impl IntoIterator<Item = &'a Effect>,
) -> Result<(), Refusal> {
    let is_busy = effects.into_iter().any(|effect| effect.status == EffectStatus::Running);
    if is_busy { Err(Refusal::EffectRunning) } else { Ok(()) }
}

impl Optimized {
    /// The present state, if it can be a cut.
    pub(super) fn idle_state(&self) -> Result<Snapshot, Refusal> {
        require_idle(self.instance.effects.pending())?;
        self.state()
    }

    pub(super) fn checkpoint(&mut self, cut: &Text, sink: &mut dyn Sink) -> Result<(), Refusal> {
        let state = self.idle_state()?;
        match self.cuts.get(cut) {
            Some(kept) if *kept == state => {}
            Some(_) => return Err(Refusal::CutTaken),
            None => self.keep(cut.clone(), state, sink),
        }
        Ok(())
    }

    fn keep(&mut self, cut: Text, state: Snapshot, sink: &mut dyn Sink) {
        self.cuts.insert(cut.clone(), state);
        sink.event(Event::Checkpointed { cut });
    }

    pub(super) fn restore(&mut self, cut: &Text, sink: &mut dyn Sink) -> Result<(), Refusal> {
        let before = self.idle_state()?;
        self.rewind(cut)?;
        let (mut undo, mut number) = (format!("auto-before-{cut}"), 1);
        while self.cuts.contains_key(&*undo) {
            number += 1;
            undo = format!("auto-before-{cut}-{number}");
        }
        self.keep(undo.into(), before, sink);
        let (keys, generation) = (self.rekey(), self.instance.history.timeline.generation);
        sink.event(Event::Restored { cut: cut.clone(), generation, keys });
        Ok(())
    }

    /// Takes a cut's state into the next generation. Its effects still have their old keys.
    fn rewind(&mut self, cut: &Text) -> Result<(), Refusal> {
        let state = self.cuts.get(cut).ok_or(Refusal::UnknownCut)?;
        let mut next = self.rebuilt(state).map_err(|_| Refusal::InvalidValue)?;
        next.instance.status = self.instance.status;
        next.instance.terminal = self.instance.terminal.take();
        next.instance.history.timeline.generation =
            self.instance.history.timeline.generation.saturating_add(1);
        self.adopt(next);
        Ok(())
    }

    /// Derives the key of each pending effect afresh.
    fn rekey(&mut self) -> Vec<(EffectId, Text)> {
        let ids = self.instance.effects.pending().map(|effect| effect.request.id);
        let keys: Vec<_> =
            ids.map(|id| (id, self.instance.fresh_key(&self.compiled, id))).collect();
        self.set_keys(&keys);
        keys
    }

    fn set_keys(&mut self, keys: &[(EffectId, Text)]) {
        for (id, key) in keys {
            self.instance.effects[*id].request.key = key.clone();
        }
    }

    pub(super) fn fork(
        &mut self,
        instance: &Text,
        source: &Snapshot,
        cut: Option<&Text>,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        require_idle(&source.effects)?;
        let state = cut.map_or(Some(source), |cut| source.cuts.get(cut));
        let state = state.ok_or(Refusal::UnknownCut)?;
        if *instance == source.timeline.instance || require_idle(&state.effects).is_err() {
            return Err(Refusal::InvalidValue);
        }
        *self = self.imported(state).map_err(|_| Refusal::InvalidValue)?;
        let history = &mut self.instance.history;
        (history.timeline.instance, history.timeline.generation) = (instance.clone(), 0);
        let version = history.version_of(0).clone();
        self.rekey();
        let state = Box::new(self.state()?);
        sink.event(Event::Created { instance: instance.clone(), version });
        let source = source.timeline.instance.clone();
        sink.event(Event::Forked { source, cut: cut.cloned(), state });
        Ok(())
    }

    pub(super) fn replay_restore(
        &mut self,
        cut: &Text,
        generation: u32,
        keys: &[(EffectId, Text)],
    ) -> Checked {
        require_idle(self.instance.effects.pending())
            .and_then(|()| self.rewind(cut))
            .map_err(|why| Inconsistent(format!("`{cut}` cannot be restored: {why}")))?;
        let is_next = generation == self.instance.history.timeline.generation;
        ensure!(is_next, "generation {generation} is out of turn");
        let pending = self.instance.effects.pending().map(|effect| effect.request.id);
        let is_complete = pending.eq(keys.iter().map(|(id, _)| *id));
        ensure!(is_complete, "the new keys are not those of the effects pending at `{cut}`");
        self.set_keys(keys);
        Ok(())
    }

    pub(super) fn replay_fork(&mut self, state: &Snapshot) -> Checked {
        let (instance, created) = (&self.instance, &self.instance.history.timeline);
        let is_new = instance.is_running()
            && (instance.last_fact, instance.last_firing, created.epoch) == (0, 0, 0)
            && self.cuts.is_empty();
        ensure!(is_new, "only an instance that was just created can be forked into");
        let next = self.imported(state)?;
        let is_own = state.timeline.instance == created.instance
            && *next.instance.history.version_of(0) == created.version
            && state.timeline.generation == 0
            && state.cuts.is_empty()
            && require_idle(&state.effects).is_ok();
        ensure!(is_own, "the forked state cannot begin instance `{}`", created.instance);
        *self = next;
        Ok(())
    }
}
