//! Fires without a draft, and in bursts of one rule.

use super::Instance;
use super::commit::Changes;
use super::step::{Run, Stepper};
use crate::compile::{MOST_CELLS, Plain, Rule, RuleId, Shortcut, Update};
use crate::evaluate::Scope;
use crate::matcher::pass;
use crate::store::Place;
use crate::value::word::Word;
use whip_core::ir::BODY;

impl Stepper<'_> {
    /// False if the firing needs a draft after all, and nothing has changed.
    #[inline(always)]
    pub(super) fn fire_shortly(
        &mut self,
        rule_id: RuleId,
        rule: &Rule,
        shortcut: &Shortcut,
        tuple: &[Place],
    ) -> bool {
        let run = Run { rule_id, rule, firing: self.instance.last_firing + 1, block: BODY };
        let is_done = match shortcut {
            Shortcut::Update(update) => self.commit_update(&run, update, tuple),
            Shortcut::Plain(plain) => self.commit_plain(&run, plain, tuple),
            Shortcut::None => false,
        };
        self.instance.last_firing += u64::from(is_done);
        is_done
    }

    /// Goes on firing the rule while nothing else has a claim, and gives how often.
    #[inline(always)]
    pub(super) fn burst(
        &mut self,
        rule_id: RuleId,
        rule: &Rule,
        shortcut: &Shortcut,
        allowed: u64,
    ) -> u64 {
        let Instance { matcher, world, .. } = &mut *self.instance;
        // With its width known, a tuple stays in registers and its loops are unrolled.
        match matcher.lone_cursor(rule_id).filter(|_| world.switches.bursts) {
            Some(&mut [a]) => self.burst_from([a], rule_id, rule, shortcut, allowed),
            Some(&mut [a, b]) => self.burst_from([a, b], rule_id, rule, shortcut, allowed),
            Some(&mut [a, b, c]) => self.burst_from([a, b, c], rule_id, rule, shortcut, allowed),
            _ => 0,
        }
    }

    #[inline(never)]
    fn burst_from<const WIDTH: usize>(
        &mut self,
        mut cursor: [Place; WIDTH],
        rule_id: RuleId,
        rule: &Rule,
        shortcut: &Shortcut,
        allowed: u64,
    ) -> u64 {
        let mut count = 0;
        while count < allowed
            && self.instance.matcher.advance(
                rule_id,
                &rule.guards,
                &self.instance.world,
                &mut cursor,
            )
            && self.fire_shortly(rule_id, rule, shortcut, &cursor)
        {
            pass(&mut cursor);
            count += 1;
        }
        let own = self.instance.matcher.lone_cursor(rule_id);
        own.expect("a rule with no gate gets no seek from a commit").copy_from_slice(&cursor);
        count
    }

    #[inline(always)]
    fn commit_update(&mut self, run: &Run, update: &Update, tuple: &[Place]) -> bool {
        let Instance { world, matcher, last_fact, .. } = &mut *self.instance;
        let Some(new) = world.update(update, tuple, *last_fact + 1, matcher) else {
            return false;
        };
        *last_fact = new.id;
        let (recorded, consumed) = ([(update.relation, new)], [tuple[update.pattern].id]);
        let changes = Changes { world, tuple, recorded: &recorded, consumed: &consumed };
        changes.write(run, None, &mut self.progress, self.sink);
        true
    }

    #[inline(always)]
    fn commit_plain(&mut self, run: &Run, plain: &Plain, tuple: &[Place]) -> bool {
        let Instance { world, matcher, last_fact, .. } = &mut *self.instance;
        let mut words = [Word(0); MOST_CELLS];
        let mut cells = words.iter_mut();
        for record in &plain.records {
            let mut room = record.room;
            for column in &record.columns {
                let worked_out = column.word(&Scope::new(world, tuple), room).zip(cells.next());
                let Some((result, cell)) = worked_out else { return false };
                (*cell, room) = result;
            }
        }
        self.recorded.clear();
        self.consumed.clear();
        let mut rest = &words[..];
        for record in &plain.records {
            let row;
            (row, rest) = rest.split_at(record.columns.len());
            let (relation, id) = (record.relation, *last_fact + 1);
            if let Some(slot) =
                world.insert_along(relation, &record.arrival, id, row.into(), matcher)
            {
                *last_fact = id;
                self.recorded.push((relation, Place::at(id, slot)));
            }
        }
        for old in &plain.consumes {
            let place = tuple[old.pattern];
            if world.arena.is_live(place) {
                world.remove_along(old.relation, &old.departure, place, matcher);
                self.consumed.push(place.id);
            }
        }
        if plain.consumes.is_empty() {
            matcher.mark_live_fired(run.rule_id, &run.rule.guards, world, tuple);
        }
        let changes = Changes { world, tuple, recorded: &self.recorded, consumed: &self.consumed };
        changes.write(run, None, &mut self.progress, self.sink);
        true
    }
}
