//! Commits a block: drafts it, and then applies the draft or discards it.

use super::Instance;
use super::draft::{BlockFault, Draft, Settlement};
use super::step::{BlockRun, Stepper};
use crate::store::FIRST_PATTERN;
use smallvec::SmallVec;
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::BODY;
use whip_core::plain::{CommitWriter, Heading};
use whip_core::state::{FiringId, Settled};

impl Stepper<'_> {
    /// The firing's rows are in the store's registers.
    #[inline(never)]
    pub(super) fn commit(&mut self, run: BlockRun) {
        let end = self.instance.store.arena.end;
        if let Err(fault) = self.instance.draft_block(run, self.now) {
            self.instance.store.arena.end = end;
            return self.discard(run, *fault);
        }
        self.change_facts(run);
        let instance = &mut *self.instance;
        // A tuple that has lost a fact can never match again.
        if run.block == BODY && instance.draft.consumes.is_empty() {
            instance.matcher.remember(run.rule_id, &mut instance.store);
        }
        self.progress.commits += 1;
        self.progress.facts_created += instance.draft.records.len() as u64;
        self.progress.facts_consumed += instance.draft.consumes.len() as u64;
        match !instance.draft.is_complex || instance.draft.only_changes_facts() {
            true => self.sink.plain_commit(&|writer| instance.describe(run, writer)),
            false => self.sink.event(Event::Committed(instance.drafted_commit(run))),
        }
        if instance.draft.is_complex || run.block != BODY {
            self.follow_up(run);
        }
    }

    #[cold]
    fn discard(&mut self, run: BlockRun, (fault, subject, at): BlockFault) {
        let instance = &mut *self.instance;
        let block = instance.name_of(run);
        if run.block == BODY {
            instance.matcher.remember(run.rule_id, &mut instance.store);
        }
        instance.disarm(run);
        self.sink.event(Event::Discarded { block, subject, fault, statement: Some(at) });
    }

    /// `record` and `consume`. Records come first, since they are judged by what was live before.
    #[inline(always)]
    fn change_facts(&mut self, run: BlockRun) {
        let Instance { store, draft, last_fact, .. } = &mut *self.instance;
        let (Draft { records, consumes, .. }, patterns) = (draft, &run.rule.guards.patterns);
        let mut count = 0;
        for at in 0..records.len() {
            let (relation, row) = records[at];
            if store.insert_new(self.compiled.target(relation), *last_fact + 1, row) {
                (records[count], count, *last_fact) = ((relation, row), count + 1, *last_fact + 1);
            } else if !consumes.is_empty() {
                // `keep`: a consumed fact stays if it is recorded again.
                let cells = |row| store.arena.cells(row, store.relations[relation].width);
                consumes.retain(|it| {
                    patterns[*it].relation != relation
                        || !store.pool.equal_rows(cells(store.rows[FIRST_PATTERN + it]), cells(row))
                });
            }
        }
        records.truncate(count);
        let mut count = 0;
        for at in 0..consumes.len() {
            let (pattern, row) = (consumes[at], store.rows[FIRST_PATTERN + consumes[at]]);
            if store.arena.is_live(row) {
                store.remove(self.compiled.target(patterns[pattern].relation), row);
                (consumes[count], count) = (pattern, count + 1);
            }
        }
        consumes.truncate(count);
    }

    /// Applies what a commit does besides changing facts.
    #[inline(never)]
    fn follow_up(&mut self, run: BlockRun) {
        let mut draft = std::mem::take(&mut self.instance.draft);
        self.progress.effects_created += draft.requests.len() as u64;
        if run.block != BODY || !draft.requests.is_empty() {
            self.instance.track(self.compiled, run, draft.requests.drain(..), &draft.armed);
            draft.settlements.drain(..).for_each(|it| self.settle(run.firing, it));
        }
        if let Some(terminal) = draft.terminal.take() {
            self.instance.end(terminal.clone());
            self.sink.event(Event::Ended { rule: run.rule.name.clone(), terminal });
        }
        self.instance.draft = draft;
    }

    /// Applies a `cancel` or `resolve` statement.
    fn settle(&mut self, firing: FiringId, settlement: Settlement) {
        let Self { instance, compiled, sink, .. } = self;
        match settlement {
            Settlement::Cancel(sites) => {
                if let Some(effect) = instance.firings[firing].effect_of(&sites) {
                    instance.interrupt(
                        compiled,
                        effect,
                        (Settled::Cancelled, "cancelled by rule"),
                        *sink,
                    );
                }
            }
            Settlement::Resolve { site, fails, value } => {
                if let Some(effect) = instance.firings[firing].effect_of(&[site]) {
                    instance.resolve(compiled, effect, (fails, value), *sink);
                }
            }
        }
    }
}

impl Instance {
    fn name_of(&self, run: BlockRun) -> Block {
        let facts = self.ordinals(self.tuple(run.rule.guards.patterns.len())).collect();
        Block { firing: run.firing, rule: run.rule.name.clone(), facts, id: run.block }
    }

    fn describe(&self, run: BlockRun, writer: &mut dyn CommitWriter) {
        let mut ordinals = SmallVec::<[_; 16]>::new();
        ordinals.extend(self.ordinals(self.tuple(run.rule.guards.patterns.len())));
        let matched = ordinals.len();
        self.draft.consumes.iter().for_each(|pattern| ordinals.push(ordinals[*pattern]));
        let (facts, consumed) = ordinals.split_at(matched);
        let (firing, rule, block) = (run.firing, &run.rule.name, run.block);
        writer.begin(Heading { firing, rule, block, facts, consumed });
        for &(relation, row) in &self.draft.records {
            self.store.describe(relation, row, writer);
        }
    }

    fn drafted_commit(&self, run: BlockRun) -> Commit {
        Commit {
            requested: self.draft.requests.clone(),
            armed: self.draft.armed.clone(),
            terminal: self.draft.terminal.clone(),
            ..Commit::described(&|writer| self.describe(run, writer))
        }
    }
}

impl Draft {
    fn only_changes_facts(&self) -> bool {
        self.requests.is_empty() && self.armed.is_empty() && self.terminal.is_none()
    }
}
