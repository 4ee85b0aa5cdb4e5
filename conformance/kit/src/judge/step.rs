//! Follows a step move by move: `priority` and `firing-limit` in `docs/implementer/semantics.md`.

use super::answer::Told;
use super::compare::unlike;
use super::{Fault, Heard, Judge, Keys};
use serde_json::{Value as Json, json};
use whip_core::Text;
use whip_core::command::{Command, Progress};
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::{BODY, Program};
use whip_core::kernel::Kernel;
use whip_core::state::Tuple;
use whip_core::time::Millis;
use whip_engine::lockstep::{brief, tag, to_json};
use whip_reference::Move;

impl Judge {
    /// `program` is the active one.
    pub(super) fn step(
        &mut self,
        program: &Program,
        (now, limit): (Millis, u64),
        got: &[Told],
        keys: &mut Keys,
        log: &mut Vec<Event>,
    ) -> Result<Progress, Fault> {
        let counted = |it: &Move| match it {
            Move::Fire { rule, .. } if !program.rules[*rule].table => Some(*rule),
            _ => None,
        };
        let (mut progress, mut firings) = (Progress::default(), vec![0; program.rules.len()]);
        let (mut fired, mut before) = (0, 0);
        while let Some(first) = got.get(before) {
            let (rule, chosen) = move_of(program, first, before)?;
            let (mut moved, mut written) = (self.oracle.clone(), vec![]);
            if !moved.follow(&chosen, now, &mut written) {
                return Err(self.forbidden(program, rule, &chosen, before));
            }
            if let Some(position) = counted(&chosen) {
                if fired == limit {
                    let report = format!("event {} fires a tuple past the limit", before + 1);
                    return Err(Fault::difference("past-limit", report));
                }
                (fired, firings[position]) = (fired + 1, firings[position] + 1);
            }
            self.chose_otherwise = self.chose_otherwise || self.oracle.preferred() != Some(chosen);
            if let Some(Event::Committed(commit)) = written.first() {
                progress.commits += 1;
                progress.facts_created += commit.recorded.len() as u64;
                progress.facts_consumed += commit.consumed.len() as u64;
                progress.effects_created += commit.requested.len() as u64;
            }
            let end = got.len().min(before + written.len());
            let heard = Heard { events: &got[before..end], before, may_word: true };
            log.extend(self.accept(moved, written, heard, keys)?);
            before = end;
        }
        let left = self.oracle.allowed();
        let is_held_back = fired == limit && left.iter().any(|it| counted(it).is_some());
        if let Some(next) = left.first().filter(|_| !is_held_back) {
            let report =
                format!("the step stopped with a move left: {}", self.shown(program, next));
            return Err(Fault::difference(format!("move-left.{}", kind(next)), report));
        }
        match left.first().map(counted) {
            // The oracle would stop here too. It does so, to count the rule as applied.
            Some(Some(_)) => drop(self.oracle.execute(&Command::Step { now, limit: 0 }, log)),
            Some(None) => self.chose_otherwise = true,
            None => {}
        }
        let names = program.rules.iter().map(|rule| rule.name.clone());
        let firings = names.zip(firings).filter(|(_, count)| *count > 0).collect();
        Ok(Progress { firings, at_rest: left.is_empty(), ..progress })
    }

    /// Why a move of `rule` is not allowed.
    fn forbidden(&self, program: &Program, rule: &Text, chosen: &Move, before: usize) -> Fault {
        let allowed = self.oracle.allowed();
        let has_fired = matches!(chosen, Move::Fire { facts, .. } if {
            let tuple = Tuple { rule: rule.clone(), facts: facts.clone() };
            self.oracle.export().is_some_and(|state| state.fired.contains(&tuple))
        });
        let turn = allowed.first().map(|first| self.rule_of(program, first));
        let (cause, why) = match turn {
            _ if has_fired => ("fired-twice".into(), "fires a tuple that has fired"),
            Some(turn) if position(program, &turn) < position(program, rule) => {
                ("priority".into(), "is of a later rule than one that has a move")
            }
            _ => (format!("not-ready.{}", kind(chosen)), "makes a move that is not ready"),
        };
        let expected: Vec<_> = allowed.iter().take(5).map(|it| self.shown(program, it)).collect();
        let (what, got) = (format!("event {} {why}", before + 1), shown(rule, chosen));
        unlike(cause, &what, &json!({"one of": expected}), &got)
    }

    fn rule_of(&self, program: &Program, allowed: &Move) -> Text {
        match allowed {
            Move::Fire { rule, .. } => program.rules[*rule].name.clone(),
            Move::Unhandled(failure) => failure.rule.clone(),
            Move::Continue { firing, .. } => {
                let firings = self.oracle.export().into_iter().flat_map(|state| state.firings);
                { firings }.find(|it| it.id == *firing).expect("only kept firings continue").rule
            }
        }
    }

    fn shown(&self, program: &Program, allowed: &Move) -> Json {
        shown(&self.rule_of(program, allowed), allowed)
    }
}

/// The move that begins with this event, and the name of its rule.
fn move_of<'a>(
    program: &Program,
    first: &'a Told,
    before: usize,
) -> Result<(&'a Text, Move), Fault> {
    let wrong = |cause: String, why| {
        Fault::difference(cause, format!("event {} {why}: {}", before + 1, brief(first)))
    };
    match first {
        Told::Plain(Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. }) => {
            let Block { firing, rule, facts, id } = block;
            Ok((
                rule,
                match (*id, position(program, rule)) {
                    (BODY, Some(rule)) => Move::Fire { rule, facts: facts.clone() },
                    (BODY, None) => return Err(wrong("unknown-rule".into(), "names no rule")),
                    (block, _) => Move::Continue { firing: *firing, block },
                },
            ))
        }
        Told::Plain(Event::AutoFailed(failure) | Event::FailureReported(failure)) => {
            Ok((&failure.rule, Move::Unhandled(failure.clone())))
        }
        _ => Err(wrong(format!("extra-event.{}", tag(&to_json(first))), "belongs to no move")),
    }
}

fn position(program: &Program, name: &Text) -> Option<usize> {
    program.rules.iter().position(|rule| rule.name == *name)
}

fn kind(chosen: &Move) -> &'static str {
    match chosen {
        Move::Fire { .. } => "tuple",
        Move::Continue { .. } => "continuation",
        Move::Unhandled(_) => "failure",
    }
}

fn shown(rule: &Text, chosen: &Move) -> Json {
    match chosen {
        Move::Fire { facts, .. } => json!({"rule": rule, "facts": facts}),
        Move::Continue { firing, block } => json!({"rule": rule, "firing": firing, "block": block}),
        Move::Unhandled(failure) => json!({"unhandled": failure}),
    }
}
