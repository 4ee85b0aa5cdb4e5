//! What an operator does between the moves of a schedule: lifecycle, timeline and revision commands.

use super::features::Feature;
use super::schedule::{Turn, claim};
use super::variant::stem;
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_conformance::order::{Fork, Order, Revise};
use whip_core::Text;
use whip_core::command::{CancelPolicy, Command};
use whip_core::ir::{Contract, Program, Type};
use whip_core::state::{Carry, Effect, EffectStatus, InstanceStatus, Outcome, Settled};
use whip_core::value::Value;

/// There are few names for cuts, so that they repeat. A restore gives the last two to its undo cuts.
const CUTS: &[&str] = &["a", "a", "a", "b", "b", "c", "auto-before-a", "auto-before-a-2"];

fn plain(commands: impl IntoIterator<Item = Command>) -> Option<Vec<Order>> {
    Some(commands.into_iter().map(Order::Plain).collect())
}

impl<'a> Turn<'a> {
    /// The orders that go before a move: mostly none. None of them steps, because a new program or
    /// state needs a new budget.
    pub fn steering(&mut self) -> Vec<Order> {
        let state = self.state;
        let is_open = state.effects.iter().any(|it| !matches!(it.status, EffectStatus::Settled(_)));
        let is_paused = state.status == InstanceStatus::Paused;
        type Choice<'a> = (Feature, usize, fn(&mut Turn<'a>) -> Option<Vec<Order>>);
        // Each command has a chance in a hundred. The first that comes up and can be made is taken.
        let choices: [Choice; 10] = [
            (Feature::Pauses, if is_paused { 35 } else { 8 }, Self::pause_or_resume),
            (Feature::ClosedFirings, 22, Self::cancel_firing),
            (Feature::Retries, 35, Self::retry),
            (Feature::Revisions, if is_open { 25 } else { 9 }, Self::revise),
            (Feature::Cuts, if state.cuts.is_empty() { 25 } else { 10 }, Self::checkpoint),
            (Feature::Cuts, 16, Self::restore),
            (Feature::Cuts, 25, Self::abandoned_report),
            (Feature::Forks, 12, Self::fork),
            (Feature::Losses, 30, Self::lose),
            (Feature::Cancellation, if state.last_firing > 8 { 8 } else { 0 }, Self::cancel),
        ];
        // Until a rule has fired there is little to act on.
        let is_early = state.last_firing < 3 && self.dice.chance(75);
        let mut choices = choices.into_iter().filter(|_| !is_early || is_paused);
        let chosen = choices.find_map(|(feature, chance, make)| {
            let is_chosen = self.dice.chance(chance) && self.outside.features.has(feature);
            is_chosen.then(|| make(self)).flatten()
        });
        chosen.unwrap_or_default()
    }

    fn misuses(&mut self, percent: usize) -> bool {
        self.dice.chance(percent) && self.outside.features.has(Feature::Misuse)
    }

    /// Any effect's ordinal, or one that there is none for.
    fn any_ordinal(&mut self) -> u64 {
        self.dice.below(self.state.effects.len() + 2) as u64
    }

    fn pause_or_resume(&mut self) -> Option<Vec<Order>> {
        let resumes = (self.state.status == InstanceStatus::Paused) != self.misuses(25);
        plain([if resumes { Command::Resume } else { Command::Pause }])
    }

    fn cancel(&mut self) -> Option<Vec<Order>> {
        plain([Command::Cancel])
    }

    /// Closes a firing, perhaps just after a report that no step has seen.
    fn cancel_firing(&mut self) -> Option<Vec<Order>> {
        let close = |firing| Command::CancelFiring { firing, reason: None };
        if self.misuses(15) {
            return plain([close(self.any_ordinal())]);
        }
        let Some((effect, attempt, mut commands)) = self.run() else {
            return plain([close(self.dice.among(&self.state.firings)?.id)]);
        };
        commands.extend(self.dice.chance(50).then(|| self.settle(effect, attempt, false)));
        plain(commands.into_iter().chain([close(effect.firing)]))
    }

    /// Retries a failure: an old one, or one that no step has seen yet.
    fn retry(&mut self) -> Option<Vec<Order>> {
        let now = *self.now;
        if self.misuses(15) {
            return plain([Command::Retry { effect: self.any_ordinal(), now }]);
        }
        let failed = self.effect(|status| {
            matches!(status, EffectStatus::Settled(it) if matches!(it.status, Settled::Failed | Settled::TimedOut))
        });
        if let Some(effect) = failed {
            return plain([Command::Retry { effect: effect.request.id, now }]);
        }
        let (effect, attempt, mut commands) = self.run().filter(|_| self.dice.chance(40))?;
        let (effect, generation) = (effect.request.id, self.state.timeline.generation);
        let outcome = Outcome { status: Settled::Failed, summary: "p".into(), value: Value::Null };
        commands.push(Command::Settle { effect, attempt, generation, outcome });
        commands.extend(self.dice.chance(50).then_some(Command::Retry { effect, now }));
        plain(commands)
    }

    /// An effect and the attempt of its run, with the claim that starts one if none is running.
    fn run(&self) -> Option<(&'a Effect, u32, Vec<Command>)> {
        if let Some(effect) = self.effect(|status| *status == EffectStatus::Running) {
            return Some((effect, effect.attempts, vec![]));
        }
        let effect = self.waiting_effect()?;
        Some((effect, effect.attempts + 1, vec![self.claim_when_due(effect)]))
    }

    /// Loses a run, or several of one effect in a row, so that its attempts run out.
    fn lose(&mut self) -> Option<Vec<Order>> {
        let generation = self.state.timeline.generation;
        let lose = |effect, attempt, generation, repeatable| Command::Lose {
            effect,
            attempt,
            generation,
            repeatable,
        };
        if self.misuses(20) {
            let (attempt, later) = self.dice.pick(&[(0, 0), (1, 0), (1, 0), (2, 0), (1, 1)]);
            let repeatable = self.dice.chance(50);
            return plain([lose(self.any_ordinal(), attempt, generation + later, repeatable)]);
        }
        let (effect, first, mut commands) = self.run()?;
        let id = effect.request.id;
        for attempt in first..first + self.dice.pick(&[1, 1, 1, 2, 3]) {
            commands.extend((attempt > first).then(|| self.claim_when_due(effect)));
            commands.push(lose(id, attempt, generation, self.dice.chance(75)));
        }
        // The lost worker comes back, perhaps while another runs in its place.
        if self.dice.chance(25) {
            commands.extend(self.dice.chance(60).then(|| claim(id, *self.now)));
            commands.push(self.settle(effect, first, false));
        }
        plain(commands)
    }

    /// A report that matches the current run in all but its generation.
    fn abandoned_report(&mut self) -> Option<Vec<Order>> {
        let abandoned = self.dice.among(0..self.state.timeline.generation)?;
        let (effect, attempt, mut commands) = self.run()?;
        let id = effect.request.id;
        commands.push(match self.settle(effect, attempt, false) {
            Command::Settle { outcome, .. } if self.dice.chance(70) => {
                Command::Settle { effect: id, attempt, generation: abandoned, outcome }
            }
            _ => Command::Lose { effect: id, attempt, generation: abandoned, repeatable: true },
        });
        plain(commands)
    }

    /// `order`, mostly after the reports that end every run, since a run would get it refused.
    fn at_rest(&mut self, order: Order) -> Option<Vec<Order>> {
        let waits = self.dice.chance(75);
        let running = self.state.effects.iter().filter(|it| it.status == EffectStatus::Running);
        let report = |effect: &Effect| Order::Plain(self.settle(effect, effect.attempts, false));
        Some(running.filter(|_| waits).map(report).chain([order]).collect())
    }

    fn checkpoint(&mut self) -> Option<Vec<Order>> {
        let order = Order::Plain(Command::Checkpoint { cut: self.dice.pick(CUTS).into() });
        let again = self.dice.chance(15).then(|| order.clone());
        Some(self.at_rest(order)?.into_iter().chain(again).collect())
    }

    /// One of the instance's cuts, or a name that may be none of them.
    fn cut(&mut self) -> Option<Text> {
        match self.misuses(15) {
            true => Some(self.dice.pick(&["a", "b", "auto-before-a", "", "é"]).into()),
            false => self.dice.among(self.state.cuts.keys()).cloned(),
        }
    }

    fn restore(&mut self) -> Option<Vec<Order>> {
        let cut = self.cut()?;
        let undo = format!("auto-before-{cut}").into();
        let next = match self.dice.percent() {
            0..10 => Some(Command::Restore { cut: cut.clone() }),
            10..20 => Some(Command::Restore { cut: undo }),
            20..25 => Some(Command::Checkpoint { cut: cut.clone() }),
            _ => None,
        };
        let orders = self.at_rest(Order::Plain(Command::Restore { cut }))?;
        Some(orders.into_iter().chain(next.map(Order::Plain)).collect())
    }

    fn fork(&mut self) -> Option<Vec<Order>> {
        let own = &self.state.timeline.instance;
        let instance = if self.misuses(10) { own.clone() } else { format!("{own}+").into() };
        let cut = self.cut().filter(|_| self.dice.chance(60));
        if self.misuses(5) {
            // A plain command goes to the instance's own kernel, which has started.
            return plain([Command::Fork { instance, source: self.state.clone().into(), cut }]);
        }
        self.at_rest(Order::Fork(Fork { instance, cut }))
    }

    /// Mostly to the next program, which is a few edits away from the active one.
    fn revise(&mut self) -> Option<Vec<Order>> {
        use CancelPolicy::{Keep, Queued, Running};
        let cancel = self.dice.pick(&[Keep, Keep, Keep, Keep, Queued, Running, Running]);
        let (active, count) = (self.outside.program, self.programs.len());
        if self.misuses(4) {
            let outputs = vec![Contract { name: "result".into(), ty: Type::Class("None".into()) }];
            let program = Arc::new(Program { outputs, rules: vec![], ..active.clone() });
            let (version, carry) = ("invalid".into(), Carry::new());
            return plain([Command::Revise { version, program, carry, cancel }]);
        }
        let at = match self.state.timeline.version.parse::<usize>() {
            Ok(number) if self.dice.chance(55) => number % count,
            _ => self.choice % count,
        };
        let mut carry = carry(active, &self.programs[at], &mut self.dice);
        if self.misuses(12) {
            let rules = active.rules.iter().chain(&self.programs[at].rules);
            let names: Vec<Text> = rules.map(|it| it.name.clone()).chain(["none".into()]).collect();
            carry.insert(self.dice.pick(&names), self.dice.pick(&names));
        }
        let (version, program) = ((at + 1).to_string().into(), at + 1);
        // Only a run tells the policies `queued` and `running` apart.
        let run = self.run().filter(|_| self.dice.chance(35));
        let mut orders = plain(run.into_iter().flat_map(|(.., claim)| claim))?;
        orders.push(Order::Revise(Revise { version, program, carry, cancel }));
        Some(orders)
    }
}

/// Mostly carries each renamed rule to its new name. Some go to another new rule, or to none.
fn carry(old: &Program, new: &Program, dice: &mut Dice) -> Carry {
    let only_in = |ours: &Program, theirs: &Program| -> Vec<Text> {
        let names = ours.rules.iter().map(|rule| rule.name.clone());
        names.filter(|name| theirs.rules.iter().all(|rule| rule.name != *name)).collect()
    };
    let added = only_in(new, old);
    let carried = |name: Text| {
        let heir = match dice.percent() {
            0..65 => added.iter().find(|it| stem(it) == stem(&name)),
            65..82 => dice.among(&added),
            _ => None,
        };
        Some((name, heir?.clone()))
    };
    only_in(old, new).into_iter().filter_map(carried).collect()
}
