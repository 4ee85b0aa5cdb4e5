//! Fires without a draft, and in bursts of one rule.

use super::Instance;
use super::commit::Changes;
use super::step::{BlockRun, Stepper};
use crate::arena::Place;
use crate::compile::{NewRow, Plain, Rule, RuleId, Shortcut};
use crate::matcher::pass;
use crate::store::{MAX_CELLS, RelationId, Scope, Update};
use crate::value::word::Word;
use whip_core::ir::BODY;
use whip_core::state::FiringId;

/// A body that needs no draft.
trait Body {
    /// Commits one firing. If it turns out to need a draft, nothing is changed and the result is
    /// false.
    fn commit(&self, stepper: &mut Stepper, run: &BlockRun, tuple: &[Place]) -> bool;
}

impl Stepper<'_> {
    /// Fires the current tuple, and perhaps more in a burst, and gives the number of firings. Zero
    /// means that the tuple needs a draft.
    #[inline(always)]
    pub(super) fn fire_without_draft(&mut self, rule_id: RuleId, rule: &Rule, allowed: u64) -> u64 {
        let run = BlockRun { rule_id, rule, firing: self.instance.last_firing + 1, block: BODY };
        match rule.shortcut.get_or_init(|| Shortcut::of(rule, &self.instance.store)) {
            Shortcut::Update(update) => self.fire_with(update, run, allowed),
            Shortcut::Plain(plain) => match (&*plain.records, &*plain.consumes) {
                ([record], []) => self.fire_with(record, run, allowed),
                _ => self.fire_with(plain, run, allowed),
            },
            Shortcut::None => 0,
        }
    }

    #[inline(never)]
    fn fire_with(&mut self, body: &impl Body, mut run: BlockRun, allowed: u64) -> u64 {
        let tuple = std::mem::take(&mut self.tuple);
        let is_done = body.commit(self, &run, &tuple);
        self.tuple = tuple;
        if !is_done {
            return 0;
        }
        let Instance { matcher, store, last_firing, .. } = &mut *self.instance;
        let (before, end) = (*last_firing, last_firing.saturating_add(allowed));
        // Each small width gets its own copy of the burst, in which the loops over the tuple are
        // unrolled.
        match matcher.burst_cursor(run.rule_id).filter(|_| store.switches.bursts) {
            Some(&mut [a]) => self.burst([a], body, &mut run, end),
            Some(&mut [a, b]) => self.burst([a, b], body, &mut run, end),
            Some(&mut [a, b, c]) => self.burst([a, b, c], body, &mut run, end),
            _ => {}
        }
        self.instance.last_firing = run.firing;
        run.firing - before
    }

    /// Keeps firing the rule for as long as no other move comes first, up to the firing `end`.
    #[inline(never)]
    fn burst<const WIDTH: usize>(
        &mut self,
        mut cursor: [Place; WIDTH],
        body: &impl Body,
        run: &mut BlockRun,
        end: FiringId,
    ) {
        let (rule_id, guards) = (run.rule_id, &run.rule.guards);
        while run.firing < end
            && self.instance.matcher.advance(rule_id, guards, &self.instance.store, &mut cursor)
        {
            run.firing += 1;
            if !body.commit(self, run, &cursor) {
                run.firing -= 1;
                break;
            }
            pass(&mut cursor);
        }
        let own = self.instance.matcher.burst_cursor(rule_id);
        own.expect("a rule with no gate gets no seek from a commit").copy_from_slice(&cursor);
    }
}

impl Body for Update {
    #[inline(always)]
    fn commit(&self, stepper: &mut Stepper, run: &BlockRun, tuple: &[Place]) -> bool {
        let Instance { store, matcher, last_fact, .. } = &mut *stepper.instance;
        let Some(new) = store.update(self, tuple, *last_fact + 1, matcher) else { return false };
        *last_fact = new.id;
        let (recorded, consumed) = ([(self.relation, new)], [tuple[self.pattern].id]);
        let changes = Changes { store, tuple, recorded: &recorded, consumed: &consumed };
        changes.write(run, None, &mut stepper.progress, stepper.sink);
        true
    }
}

/// The commonest plain body: one record alone.
impl Body for NewRow {
    #[inline(always)]
    fn commit(&self, stepper: &mut Stepper, run: &BlockRun, tuple: &[Place]) -> bool {
        let (mut words, instance) = ([Word(0); MAX_CELLS], &mut *stepper.instance);
        let row = &mut words[..self.columns.len()];
        if !evaluate_row(self, &Scope::new(&instance.store, tuple), row) {
            return false;
        }
        let recorded = instance.add_row(self, row);
        let Instance { store, matcher, .. } = instance;
        matcher.mark_live_fired(run.rule_id, &run.rule.guards, store, tuple);
        let changes = Changes { store, tuple, recorded: recorded.as_slice(), consumed: &[] };
        changes.write(run, None, &mut stepper.progress, stepper.sink);
        true
    }
}

impl Body for Plain {
    #[inline(always)]
    fn commit(&self, stepper: &mut Stepper, run: &BlockRun, tuple: &[Place]) -> bool {
        let Stepper { instance, recorded, consumed, progress, sink, .. } = stepper;
        let (mut words, mut start) = ([Word(0); MAX_CELLS], 0);
        for record in &self.records {
            if !evaluate_row(record, &Scope::new(&instance.store, tuple), &mut words[start..]) {
                return false;
            }
            start += record.columns.len();
        }
        recorded.clear();
        consumed.clear();
        let mut rest = &words[..];
        for record in &self.records {
            let row;
            (row, rest) = rest.split_at(record.columns.len());
            if let Some(new) = instance.add_row(record, row) {
                recorded.push(new);
            }
        }
        let Instance { store, matcher, .. } = instance;
        for old in &self.consumes {
            let place = tuple[old.pattern];
            if store.arena.is_live(place) {
                store.remove_along(old.relation, &old.departure, place, matcher);
                consumed.push(place.id);
            }
        }
        if self.consumes.is_empty() {
            matcher.mark_live_fired(run.rule_id, &run.rule.guards, store, tuple);
        }
        Changes { store, tuple, recorded, consumed }.write(run, None, progress, *sink);
        true
    }
}

/// Writes the record's words at the start of `cells`. Gives false if the fast path cannot evaluate
/// one of them.
#[inline(always)]
fn evaluate_row(record: &NewRow, scope: &Scope, cells: &mut [Word]) -> bool {
    let mut bytes_left = record.bytes_left;
    for (column, cell) in record.columns.iter().zip(cells) {
        let Some(result) = column.word(scope, bytes_left) else { return false };
        (*cell, bytes_left) = result;
    }
    true
}

impl Instance {
    /// `None` if its content is live.
    #[inline(always)]
    fn add_row(&mut self, record: &NewRow, row: &[Word]) -> Option<(RelationId, Place)> {
        let (relation, id, matcher) = (record.relation, self.last_fact + 1, &mut self.matcher);
        let slot = self.store.insert_along(relation, &record.arrival, id, row.into(), matcher)?;
        self.last_fact = id;
        Some((relation, Place::at(id, slot)))
    }
}
