//! `export` and `import`. A snapshot holds no cursor, so after an import every search starts afresh.

use super::firings::{Firing, Seen, Tuple};
use super::replay::{Checked, check_awaits, check_request, ensure, rule_named};
use super::revision::is_well_formed;
use super::timelines::require_idle;
use super::{Instance, Optimized};
use crate::compile::Compiled;
use crate::history::History;
use std::collections::BTreeMap;
use whip_core::command::Refusal;
use whip_core::ir::Program;
use whip_core::kernel::Inconsistent;
use whip_core::state::{self, Effect, Fact, SNAPSHOT_VERSION, Settled, Snapshot};
use whip_core::value::Value;

/// No run gets this far, and ordinals below it have room to grow.
const ORDINAL_BOUND: u64 = 1 << 63;

impl Optimized {
    /// The present state, without the cuts.
    pub(super) fn state(&self) -> Result<Snapshot, Refusal> {
        self.instance.export(&self.compiled).ok_or(Refusal::NotStarted)
    }

    pub(super) fn import_with_cuts(&mut self, snapshot: &Snapshot) -> Checked {
        if self.instance.status.is_none()
            && snapshot.revisions.is_empty()
            && snapshot.input.is_empty()
        {
            // With no revisions and no input, the snapshot is of the program that this kernel has
            // already compiled.
            check_header(self.instance.store.active(), snapshot)?;
            self.instance.import(&self.compiled, snapshot)?;
        } else {
            self.adopt(self.imported(snapshot)?);
        }
        for (name, cut) in &snapshot.cuts {
            let is_own = cut.timeline.instance == snapshot.timeline.instance
                && cut.timeline.generation <= snapshot.timeline.generation
                && cut.cuts.is_empty()
                && require_idle(&cut.effects).is_ok();
            ensure!(is_own, "`{name}` cannot be a cut of this instance");
            self.imported(cut).map_err(|why| Inconsistent(format!("in cut `{name}`, {why}")))?;
        }
        self.cuts.clone_from(&snapshot.cuts);
        Ok(())
    }

    /// Checks a state that came from outside, and builds a kernel in it with this kernel's first
    /// program and switches. It has no checkpoints.
    pub(super) fn imported(&self, state: &Snapshot) -> Checked<Self> {
        check_header(&self.instance.store.programs[0], state)?;
        self.rebuilt(state)
    }

    /// Like [`Self::imported`], for a state that is known to pass [`check_header`].
    pub(super) fn rebuilt(&self, state: &Snapshot) -> Checked<Self> {
        let (first, switches) = (&self.instance.store.programs[0], self.instance.store.switches);
        let input = state.input.clone();
        let mut kernel = Self::unstarted(first, switches, input, &state.revisions, &state.firings);
        kernel.instance.import(&kernel.compiled, state)?;
        Ok(kernel)
    }

    /// Takes over another kernel's state, and keeps its own cuts.
    pub(super) fn adopt(&mut self, other: Self) {
        (self.compiled, self.instance) = (other.compiled, other.instance);
    }
}

/// Checks what must hold before anything is compiled for a state.
fn check_header(first: &Program, state: &Snapshot) -> Checked {
    let version = state.snapshot_version;
    ensure!(
        version == SNAPSHOT_VERSION,
        "the snapshot has version {version}, and this release reads version {SNAPSHOT_VERSION}"
    );
    let largest = state.last_fact.max(state.last_firing).max(state.effects_left_out);
    ensure!(largest < ORDINAL_BOUND, "an ordinal is too large");
    let (revisions, epoch) = (&state.revisions, state.timeline.epoch);
    ensure!(epoch as usize == revisions.len(), "epoch {epoch} needs as many revisions");
    let mut old = first;
    for (revision, epoch) in revisions.iter().zip(1..) {
        ensure!(is_well_formed(old, revision), "revision {epoch} has an invalid program or carry");
        let next = revisions.get(epoch).map_or(&state.timeline.version, |next| &next.replaces);
        ensure!(revision.version == *next, "revision {epoch} does not lead to version `{next}`");
        old = &revision.program;
    }
    Ok(())
}

impl Instance {
    fn export(&self, compiled: &Compiled) -> Option<Snapshot> {
        let (mut facts, store) = (self.unread.clone(), &self.store);
        for &relation in compiled.fact_relations.values() {
            facts.extend(
                store.live_rows(store.relations[relation].all).map(|row| store.fact(relation, row)),
            );
        }
        facts.extend(self.unread_turns.iter().filter_map(|&(id, effect)| {
            let name =
                self.site_of(compiled, effect).outcome_names[Settled::Completed as usize].clone();
            Some(Fact { id, name, value: self.effects.outcome(effect)?.value })
        }));
        facts.sort_unstable_by_key(|fact| fact.id);

        let mut fired = vec![];
        for (rule, facts) in self.dormant.iter().map(|(id, facts)| (&compiled.rules[id], facts)) {
            if self.is_remembered(rule, facts) {
                fired.push(state::Tuple { rule: rule.name.clone(), facts: facts.clone() });
            }
        }
        for (id, rule) in compiled.active_rules().iter().enumerate() {
            let tuples = self.matcher.fired(id, store).into_iter();
            fired.extend(tuples.map(|facts| state::Tuple { rule: rule.name.clone(), facts }));
        }
        fired.sort_unstable();

        let mut firings: Vec<_> =
            self.firings.all.iter().map(|it| self.export_firing(compiled, it)).collect();
        firings.sort_unstable_by_key(|firing| firing.id);

        Some(Snapshot {
            snapshot_version: SNAPSHOT_VERSION,
            timeline: self.history.timeline.clone(),
            status: self.status?,
            terminal: self.terminal.clone(),
            input: self.store.input.clone(),
            last_fact: self.last_fact,
            last_firing: self.last_firing,
            facts,
            admitted: self.admissions.export_admitted(),
            withdrawn: self.admissions.export_withdrawn(),
            fired,
            firings,
            effects: self.effects.all(),
            effects_left_out: self.effects.left_out,
            revisions: self.history.revisions.clone(),
            cuts: BTreeMap::new(),
        })
    }

    fn export_firing(&self, compiled: &Compiled, firing: &Firing) -> state::Firing {
        let rule = &compiled.rules[firing.rule];
        let matched = rule.guards.patterns.iter().zip(&firing.tuple);
        let facts = matched.map(|(pattern, row)| self.store.fact(pattern.relation, *row));
        let observed = firing.observed.iter().map(|(block, seen)| (*block, self.outcome_of(seen)));
        let mut observed: Vec<_> = observed.collect();
        observed.sort_by_key(|(block, _)| *block);
        let (id, armed) = (firing.id, firing.armed.to_vec());
        let (rule, epoch) = (rule.name.clone(), rule.epoch);
        let cancelled = firing.is_cancelled;
        state::Firing { id, rule, epoch, facts: facts.collect(), armed, observed, cancelled }
    }

    /// Loads a snapshot into an instance that has not started, and that was compiled for that
    /// snapshot.
    fn import(&mut self, compiled: &Compiled, snapshot: &Snapshot) -> Checked {
        self.status = Some(snapshot.status);
        self.history =
            History { timeline: snapshot.timeline.clone(), revisions: snapshot.revisions.clone() };
        self.terminal = snapshot.terminal.clone();
        self.last_firing = snapshot.last_firing;
        for fact in &snapshot.facts {
            let is_in_turn = self.last_fact < fact.id && fact.id <= snapshot.last_fact;
            ensure!(is_in_turn, "fact {} is out of turn", fact.id);
            self.check_fact(compiled, fact)?;
            self.add_fact(compiled, fact);
        }
        self.last_fact = snapshot.last_fact;
        self.import_admissions(compiled, snapshot)?;
        for fired in &snapshot.fired {
            self.import_fired(compiled, fired)?;
        }
        snapshot.firings.iter().try_for_each(|firing| self.import_firing(compiled, firing))?;
        for effect in &snapshot.effects {
            let skipped = effect.request.id.saturating_sub(self.effects.last() + 1);
            self.effects.left_out += skipped.min(snapshot.effects_left_out - self.effects.left_out);
            self.import_effect(compiled, effect)?;
        }
        self.effects.left_out = snapshot.effects_left_out;
        Ok(())
    }

    fn import_fired(&mut self, compiled: &Compiled, fired: &state::Tuple) -> Checked {
        let epoch = self.history.timeline.epoch;
        let (id, rule) = rule_named(compiled, epoch, &fired.rule)?;
        match self.unfired(id, rule, &fired.facts) {
            Ok(tuple) => self.matcher.mark_fired(id, &tuple, &mut self.store),
            Err(why) => {
                let is_dormant = fired.facts.len() == rule.guards.patterns.len()
                    && self.is_remembered(rule, &fired.facts)
                    && self.matched(rule, &fired.facts).is_none();
                if !(is_dormant && self.dormant.insert(id, &fired.facts)) {
                    return Err(why);
                }
            }
        }
        Ok(())
    }

    fn import_firing(&mut self, compiled: &Compiled, firing: &state::Firing) -> Checked {
        let (id, (rule_id, rule)) = (firing.id, rule_named(compiled, firing.epoch, &firing.rule)?);
        let is_new = (1..=self.last_firing).contains(&id) && self.firings.get(id).is_none();
        ensure!(is_new, "firing {id} is out of turn");
        let observed = firing.observed.iter().map(|(block, _)| *block);
        check_awaits(rule, firing.armed.iter().copied().chain(observed))?;
        let patterns = &rule.guards.patterns;
        ensure!(
            firing.facts.len() == patterns.len(),
            "firing {id} needs one fact for each pattern"
        );
        let mut tuple = Tuple::new();
        for (pattern, fact) in patterns.iter().zip(&firing.facts) {
            self.check_fact(compiled, fact)?;
            let (store, relation) = (&mut self.store, pattern.relation);
            let cells = store.relations[relation].to_cells(&fact.value, &mut store.pool);
            let live = store.find_in(relation, fact.id);
            let is_matched = fact.name == store.relations[relation].name
                && live.is_none_or(|row| store.arena.cells(row, cells.len()) == &cells[..]);
            ensure!(is_matched, "firing {id} cannot have matched fact {}", fact.id);
            tuple.push(live.unwrap_or_else(|| store.arena.append(fact.id, &cells)));
        }
        self.firings.add(id, (rule_id, rule.heir), tuple);
        let kept = &mut self.firings[id];
        (kept.observed, kept.is_cancelled) = (
            firing.observed.iter().map(|(at, it)| (*at, Seen::Copy(it.clone().into()))).collect(),
            firing.cancelled,
        );
        self.arm(&rule.body, id, &firing.armed);
        Ok(())
    }

    fn import_effect(&mut self, compiled: &Compiled, effect: &Effect) -> Checked {
        let id = self.effects.last() + 1;
        let firing = self.firings.get(effect.firing).filter(|firing| {
            compiled.rules[firing.rule].name == effect.rule
                && firing.effect_of(&[effect.request.site]).is_none()
        });
        let stray =
            || Inconsistent(format!("effect {id} cannot belong to firing {}", effect.firing));
        let rule_id = firing.ok_or_else(stray)?.rule;
        check_request(&compiled.rules[rule_id], &effect.request, id)?;
        let are_small = effect.notices.values().all(Value::within_limits);
        ensure!(are_small, "a notice of effect {id} is past the limits");
        self.add_effect(compiled, rule_id, effect.clone());
        Ok(())
    }
}
