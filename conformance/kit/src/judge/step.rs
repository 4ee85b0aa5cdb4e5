//! Follows a step move by move: `priority` and `firing-limit` in `docs/implementer/semantics.md`.

use super::answer::Told;
use super::compare::unlike;
use super::{Account, Fault, Heard, Judge, Keys, readiness};
use serde_json::{Value as Json, json};
use whip_core::Text;
use whip_core::command::{Command, Progress};
use whip_core::event::{Block, Commit, Event, Unhandled};
use whip_core::ir::{BODY, BlockId, Program, Trigger};
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{InstanceStatus, Tuple};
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
            let Some(rank) = moved.follow_ranked(&chosen, now, &mut written) else {
                return Err(self.forbidden(program, rule, &chosen, before));
            };
            if let Some(position) = counted(&chosen) {
                if fired == limit {
                    let report = format!("event {} fires a tuple past the limit", before + 1);
                    return Err(
                        Fault::difference("past-limit", report).by([SemanticRule::FiringLimit])
                    );
                }
                (fired, firings[position]) = (fired + 1, firings[position] + 1);
            }
            self.chose_otherwise |= rank > 0;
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
            let Account { text, rules } = self.due(program, next);
            let fault = Fault::difference(format!("move-left.{}", kind(next)), report);
            return Err(fault.in_words(&text).by(rules));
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
        let broken = |text, rule| Account { text, rules: vec![rule] };
        let guarded = match chosen {
            Move::Fire { rule, facts } => {
                Some(readiness(&self.oracle, &program.rules[*rule], facts))
            }
            _ => None,
        };
        let is_earlier = |first: &&Move| {
            position(program, &self.rule_of(program, first)) < position(program, rule)
        };
        let not_ready = (format!("not-ready.{}", kind(chosen)), "makes a move that is not ready");
        let ((cause, why), account) = match (guarded, allowed.first().filter(is_earlier)) {
            _ if has_fired => {
                let text = format!("it must not fire `{rule}` twice on the same facts");
                let named = ("fired-twice".into(), "fires a tuple that has fired");
                (named, broken(text, SemanticRule::Refract))
            }
            (Some((false, Account { text, rules })), _) => {
                (not_ready, Account { text: format!("it must not fire {text}"), rules })
            }
            (_, Some(first)) => {
                let Account { text, mut rules } = self.due(program, first);
                rules.insert(0, SemanticRule::Priority);
                let named = ("priority".into(), "is of a later rule than one that has a move");
                (named, Account { text: format!("before `{rule}` moves, {text}"), rules })
            }
            _ => (not_ready, self.undue(rule, chosen)),
        };
        let expected: Vec<_> = allowed.iter().take(5).map(|it| self.shown(program, it)).collect();
        let (what, got) = (format!("event {} {why}", before + 1), shown(rule, chosen));
        unlike(cause, &what, &json!({"one of": expected}), &got)
            .in_words(&account.text)
            .by(account.rules)
    }

    /// Why an allowed move must be made.
    fn due(&self, program: &Program, allowed: &Move) -> Account {
        let rule = self.rule_of(program, allowed);
        let (text, rules) = match allowed {
            Move::Fire { rule, facts } => {
                let Account { text, rules } =
                    readiness(&self.oracle, &program.rules[*rule], facts).1;
                (format!("it must fire {text}"), rules)
            }
            Move::Continue { firing, block } => (
                format!("it must run block {block} of `{rule}`, which is ready in firing {firing}"),
                self.rules_of_block(&rule, *block),
            ),
            Move::Unhandled(Unhandled { binding, status, .. }) => (
                format!(
                    "it must report that `{binding}` of `{rule}` ended as {}, which no block handles",
                    status.name()
                ),
                vec![failure_rule(program)],
            ),
        };
        Account { text, rules }
    }

    /// Why a move is not allowed, if neither a guard nor an earlier rule is the reason.
    fn undue(&self, rule: &Text, chosen: &Move) -> Account {
        let (text, rules) = match (chosen, self.oracle.status()) {
            (_, Some(InstanceStatus::Paused)) => {
                ("it must make no move while it is paused".into(), vec![SemanticRule::Hold])
            }
            (Move::Fire { .. }, _)
            | (_, Some(InstanceStatus::Completed | InstanceStatus::Failed)) => {
                ("it must make no move once it has finished".into(), vec![SemanticRule::Final])
            }
            (Move::Continue { firing, block }, _) => (
                format!(
                    "it must not run block {block} of `{rule}`: in firing {firing} that is not armed, or not ready"
                ),
                self.rules_of_block(rule, *block),
            ),
            (Move::Unhandled(Unhandled { binding, .. }), _) => (
                format!("it must not report `{binding}` of `{rule}` as an unhandled failure"),
                vec![failure_rule(self.oracle.program())],
            ),
        };
        Account { text, rules }
    }

    fn rules_of_block(&self, rule: &Text, block: BlockId) -> Vec<SemanticRule> {
        let rules = self.oracle.program().rules.iter().filter(|it| it.name == *rule);
        let inner = rules.flat_map(|it| it.awaits()).find(|inner| inner.block == block);
        let own = inner.and_then(|inner| match inner.trigger {
            Trigger::Outcome { .. } => None,
            Trigger::UnhandledFailure => Some(SemanticRule::OnFailure),
            Trigger::Notice { .. } => Some(SemanticRule::Notice),
            Trigger::Quiet { .. } => Some(SemanticRule::Quiet),
            Trigger::Broken { .. } => Some(SemanticRule::Lapse),
        });
        own.into_iter().chain([SemanticRule::Continue]).collect()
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

fn failure_rule(program: &Program) -> SemanticRule {
    if program.service { SemanticRule::ServiceFailure } else { SemanticRule::AutoFail }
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
