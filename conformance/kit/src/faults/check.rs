//! The checker: a pure function from a history to the first guarantee that it breaks.
//!
//! Each check judges one event by those before it. None depends on how long anything took, and
//! each allows every order that a slow machine could give a correct runtime.

use super::history::{Call, Effect, Event, History, Reading};
use super::schedule::{Bound, Operation};
use super::violation::Violation;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use whip_engine::audit::printed::{self, Printed};

/// Judges the events from this position on, and gives the violation of the shortest prefix.
pub fn check(history: History, from: usize) -> Option<Violation> {
    history.events().skip(from).find_map(|(at, event)| {
        let now = Moment { past: history.before(at), at };
        match event {
            Event::Began { job, .. } => now.repeated(job).or_else(|| now.begun_while_held(job)),
            Event::Read(reading) => now
                .requested_twice(reading)
                .or_else(|| now.claimed_twice(reading))
                .or_else(|| now.changed_since_last_read(reading))
                .or_else(|| now.stale_outcome(reading))
                .or_else(|| now.torn(reading))
                .or_else(|| now.new_timeline(reading))
                .or_else(|| now.unlawful_log(reading)),
            Event::Rested { due } => {
                now.miscounted().or_else(|| now.mislent()).or_else(|| now.stalled(due.as_ref()))
            }
            _ => None,
        }
    })
}

struct Moment<'a> {
    past: History<'a>,
    at: usize,
}

fn standing(effect: &Effect) -> String {
    let subject = if effect.is_job { "job " } else { "" };
    format!("{subject}{} is {}", effect.job, effect.status)
}

/// The checks of a run that begins.
impl<'a> Moment<'a> {
    /// A job may run once, and once more for each call that asks for that.
    fn repeated(&self, job: &str) -> Option<Violation> {
        let earlier: Vec<_> = self.past.runs().filter(|run| run.1 == job).collect();
        let asks: Vec<_> = self.past.unrefused().filter(|it| self.asks_for(it, job)).collect();
        let (last, _, run) = *earlier.last().filter(|_| earlier.len() > asks.len())?;
        let is_fault = |event: &Event| matches!(event, Event::Killed(_) | Event::Stopped(_));
        let overlaps = !self.past.has_ended(run) && !self.past.0[last..].iter().any(is_fault);
        let guarantee = if overlaps { "OneRunAtATime" } else { "NeverRepeatedUnasked" };
        let message = match (overlaps, asks.len()) {
            (true, 0) => format!("job {job} began again while its run was under way"),
            (false, 0) => format!("job {job} ran twice, and nothing asked for that"),
            (_, asks) => format!("job {job} ran {} times, for {} requests", asks + 2, asks + 1),
        };
        let runs = earlier.iter().map(|run| run.0).chain([self.at]);
        let violation = Violation::of(guarantee, message);
        Some(violation.shown_by(runs).shown_by(asks.iter().map(|call| call.at)))
    }

    /// A retry asks for a job that has failed, and a new timeline for each that its cut had not
    /// settled.
    fn asks_for(&self, call: &Call, job: &str) -> bool {
        match call.operation {
            Operation::Retry(Some(retried)) if retried == job => {
                let seen = self.past.before(call.at).last_reading(call.instance);
                seen.and_then(|it| it.1.effect_of(job)).is_some_and(Effect::has_failed)
            }
            Operation::Restore(_) | Operation::Fork { .. } => self
                .cut_of(call)
                .is_some_and(|(_, cut)| !cut.effect_of(job).is_some_and(Effect::is_settled)),
            _ => false,
        }
    }

    /// The reading of the state from which a restore or a fork goes on.
    fn cut_of(&self, call: &Call) -> Option<(usize, &'a Reading)> {
        let at = match call.operation {
            Operation::Restore(cut) | Operation::Fork { cut: Some(cut), .. } => {
                let checkpoint = Operation::Checkpoint(cut.clone());
                let is_it = |it: &Call| it.instance == call.instance && *it.operation == checkpoint;
                self.past.unrefused().find(is_it)?.at
            }
            _ => call.at,
        };
        self.past.before(at).last_reading(call.instance)
    }

    /// A run that was claimed before a pause or an end may begin after it, so this is only about
    /// a job that was seen unclaimed since.
    fn begun_while_held(&self, job: &str) -> Option<Violation> {
        let is_held = |(at, reading): &(usize, &Reading)| {
            let is_let_go = |call: Call| {
                *call.operation == Operation::Resume && call.end.is_none_or(|end| end > *at)
            };
            let is_claimed = |run: &Printed| {
                let id = reading.effect_of(job).map(|effect| &*effect.id);
                run.event_type == "effect.run_started" && Some(run.text("effect_id")) == id
            };
            reading.status != "running"
                && !reading.log.iter().any(is_claimed)
                && reading.effect_of(job).is_none_or(|effect| effect.status != "running")
                && !self.past.unrefused().any(is_let_go)
        };
        let readings: Vec<_> = self.past.last_readings().collect();
        let (at, reading) = *readings.first().filter(|_| readings.iter().all(is_held))?;
        let guarantee = if reading.is_finished() { "TerminalIsFinal" } else { "PauseHolds" };
        let message = format!("job {job} began while its instance was {}", reading.status);
        let seen = reading.effect_of(job).map_or(format!("job {job} has no effect"), standing);
        Some(Violation::of(guarantee, message).seeing(at, seen).shown_by([self.at]))
    }
}

/// The checks of a reading.
impl Moment<'_> {
    fn requested_twice(&self, now: &Reading) -> Option<Violation> {
        let count = |job: &str| now.jobs().filter(|effect| effect.job == job).count();
        let job = &now.jobs().find(|effect| count(&effect.job) > 1)?.job;
        let signal = Operation::Signal(job.clone());
        let signals: Vec<_> = self.past.unrefused().filter(|it| *it.operation == signal).collect();
        let guarantee = if signals.len() > 1 { "admittedOnce" } else { "RequestedOnce" };
        let violation = Violation::of(guarantee, format!("job {job} was requested again"));
        let earlier = self.past.last_reading(&now.instance).map(|it| it.0);
        let violation =
            violation.shown_by(signals.iter().take(2).map(|it| it.at)).shown_by(earlier);
        Some(violation.seeing(self.at, format!("job {job} has {} effects", count(job))))
    }

    /// An instance requests an issue's job only once it has the claim, and never gives that up.
    fn claimed_twice(&self, now: &Reading) -> Option<Violation> {
        self.past.calls().find_map(|call| {
            let Operation::Issue(job) = call.operation else { return None };
            let mut others = self.past.last_readings().filter(|it| it.1.instance != now.instance);
            let (at, _) = others.find(|it| it.1.has("Asked", job) && now.has("Asked", job))?;
            let seen = format!("it has claimed issue {job}");
            let violation = Violation::of("OneLiveClaim", format!("issue {job} has two claims"));
            Some(violation.seeing(at, seen.clone()).seeing(self.at, seen))
        })
    }

    fn changed_since_last_read(&self, now: &Reading) -> Option<Violation> {
        let (then_at, then) = self.past.last_reading(&now.instance)?;
        let was_called = |wanted: &dyn Fn(&Operation) -> bool| {
            self.past.unrefused().any(|call| {
                call.instance == now.instance
                    && call.end.is_none_or(|end| end > then_at)
                    && wanted(call.operation)
            })
        };
        let changed = |guarantee, message: String, [before, after]: [String; 2]| {
            Some(Violation::of(guarantee, message).seeing(then_at, before).seeing(self.at, after))
        };
        let plain = |guarantee, message| {
            Some(Violation::of(guarantee, message).shown_by([then_at, self.at]))
        };
        if then.is_finished() && now.status != then.status {
            let message = format!("an instance that was {} is now {}", then.status, now.status);
            return plain("TerminalIsFinal", message);
        }
        let is_same = |(old, new): &(&Printed, &Printed)| old.event_type == new.event_type;
        let kept = then.log.iter().zip(&now.log).take_while(is_same).count();
        if let Some(lost) = then.log.get(kept) {
            let (sequence, kind) = (lost.sequence, &lost.event_type);
            let seen = [format!("its event {sequence} is `{kind}`"), "that event is gone".into()];
            return changed("AtomicCommit", "the log lost an event that was read".into(), seen);
        }
        if was_called(&|it| matches!(it, Operation::Restore(_))) {
            return None;
        }
        let is_held = then.status == "paused"
            && !was_called(&|it| matches!(it, Operation::Resume | Operation::Cancel));
        if is_held && (now.status != then.status || now.facts != then.facts) {
            let seen = [then, now].map(|it| format!("it has {} facts", it.facts.len()));
            return changed("PauseHolds", "a paused instance moved".into(), seen);
        }
        then.effects.iter().find_map(|old| {
            let Some(new) = now.effects.iter().find(|new| new.id == old.id) else {
                let seen = [standing(old), "that effect is gone".into()];
                return changed("AtomicCommit", "an effect that was read is gone".into(), seen);
            };
            let retry = Operation::Retry(Some(old.job.clone()));
            let is_retried = old.has_failed() && was_called(&|it| *it == retry);
            if !old.is_settled() || new.status == old.status || is_retried {
                return None;
            }
            let message = "an outcome changed, and no failure was retried".into();
            changed("SettledOnce", message, [old, new].map(standing))
        })
    }

    /// `Done` holds what the run that settled a job printed, which is its id.
    fn stale_outcome(&self, now: &Reading) -> Option<Violation> {
        now.facts_of("Done").find_map(|done| {
            let (job, run) = (done["job"].as_str()?, done["run"].as_str()?);
            let began = self.past.runs().rfind(|it| (it.1, it.2) == (job, run)).map(|it| it.0);
            let retry = self.past.unrefused().find(|call| {
                call.instance == now.instance
                    && matches!(call.operation, Operation::Retry(_))
                    && began.is_some_and(|began| call.at > began)
                    && self.asks_for(call, job)
            });
            let message = match retry {
                Some(_) => format!("job {job} has the result of a run from before its retry"),
                None if began.is_some() && self.past.has_ended(run) => return None,
                None => format!("job {job} has a result that no finished run of it gave"),
            };
            let violation = Violation::of("StaleRunNeverSettles", message);
            let violation = violation.shown_by(began).shown_by(retry.map(|call| call.at));
            Some(violation.seeing(self.at, format!("job {job} is done by run {run:?}")))
        })
    }

    /// One commit records `Asked` and requests the job, and the log's commits give the facts.
    fn torn(&self, now: &Reading) -> Option<Violation> {
        if !self.past.is_quiet() {
            return None;
        }
        let earlier = self.past.last_reading(&now.instance).map(|it| it.0);
        let torn = |guarantee, message: &str, seen| {
            Some(Violation::of(guarantee, message.into()).shown_by(earlier).seeing(self.at, seen))
        };
        let half = "half of a commit is there";
        let mut asked = now.facts_of("Asked").filter_map(|fact| fact["job"].as_str());
        if let Some(job) = asked.find(|job| now.effect_of(job).is_none()) {
            return torn("AtomicCommit", half, format!("job {job} has `Asked` but no effect"));
        }
        if let Some(Effect { job, .. }) = now.jobs().find(|it| !now.has("Asked", &it.job)) {
            return torn("AtomicCommit", half, format!("job {job} has an effect but no `Asked`"));
        }
        let is_branch =
            |it: &Printed| matches!(&*it.event_type, "context.restored" | "instance.forked");
        let commits = now.log.iter().filter(|it| it.event_type == "rule.committed");
        let logged: Vec<_> = commits.flat_map(|commit| commit.items("facts")).collect();
        ["Asked", "Done"].into_iter().find_map(|class| {
            let values = logged.iter().filter(|it| it["name"] == class).map(|it| &it["value"]);
            let (logged, live): (Vec<_>, Vec<_>) =
                (values.collect(), now.facts_of(class).collect());
            let is_odd = |it: &&&Json| logged.contains(it) != live.contains(it);
            let odd = logged.iter().chain(&live).find(is_odd)?;
            let seen = format!("only one of `log` and `facts` has `{class}` {odd}");
            torn("RebuildGivesLive", "the log does not give the facts", seen)
                .filter(|_| !now.log.iter().any(is_branch))
        })
    }

    /// The first reading after a restore or a fork has the cut's state, with new pending keys.
    fn new_timeline(&self, now: &Reading) -> Option<Violation> {
        let call = self.past.calls().next_back().filter(|call| !call.is_refused)?;
        let is_returned = matches!(self.past.0[call.end?], Event::Returned { .. });
        let is_of_it = match call.operation {
            Operation::Restore(_) => call.instance == now.instance,
            Operation::Fork { name, .. } => *name == now.instance,
            _ => false,
        };
        if !is_returned || !is_of_it || !self.past.is_quiet() {
            return None;
        }
        let (cut_at, cut) = self.cut_of(&call)?;
        let differs = |guarantee, message: &str, [before, after]: [String; 2]| {
            let violation = Violation::of(guarantee, message.into());
            Some(violation.seeing(cut_at, before).shown_by([call.at]).seeing(self.at, after))
        };
        let contents = |reading: &Reading| {
            let facts = reading.facts.iter().map(|(name, value)| format!("`{name}` {value}"));
            let phase = |it: &Effect| match it.is_settled() {
                true => standing(it),
                false => format!("job {} is pending", it.job),
            };
            Vec::from_iter(reading.jobs().map(phase).chain(facts))
        };
        let (wanted, seen) = (contents(cut), contents(now));
        let message = "the new timeline does not begin with the state of its cut";
        if let Some(lost) = wanted.iter().find(|it| !seen.contains(it)) {
            return differs("CutsStand", message, [lost.clone(), "that is not so".into()]);
        } else if let Some(extra) = seen.iter().find(|it| !wanted.contains(it)) {
            return differs("CutsStand", message, ["it is the cut".into(), extra.clone()]);
        }
        let is_kept = |new: &&Effect| cut.effects.iter().any(|old| old.id == new.id);
        let kept = now.jobs().filter(|it| !it.is_settled()).find(is_kept)?;
        let seen = [(); 2].map(|()| format!("job {} is pending as {}", kept.job, kept.id));
        differs("NoKeyIsShared", "a pending effect has one key in two timelines", seen)
    }

    fn unlawful_log(&self, now: &Reading) -> Option<Violation> {
        let breach = printed::laws(&now.log)?;
        let events = breach.earlier.into_iter().chain([breach.sequence]);
        let events = events.filter_map(|at| Some((at, now.log.get(at as usize - 1)?)));
        let events: Vec<_> =
            events.map(|(at, it)| format!("`{}` at {at}", it.event_type)).collect();
        let earlier = self.past.last_reading(&now.instance).map(|it| it.0);
        let violation = Violation::of(breach.guarantee, format!("in the log, {}", breach.message));
        let seen = format!("its log has {}", events.join(", and "));
        Some(violation.shown_by(earlier).seeing(self.at, seen))
    }
}

/// The checks of a store at rest.
impl Moment<'_> {
    /// Each job spends 1, and records `Spent` or `Over` with the counter's period.
    fn miscounted(&self) -> Option<Violation> {
        let (declared, cap) = self.past.events().find_map(|(at, event)| match event {
            Event::Bounded(Bound::Cap(cap)) => Some((at, *cap)),
            _ => None,
        })?;
        let mut periods = BTreeMap::<String, [usize; 2]>::new();
        for (_, reading) in self.past.last_readings() {
            for (column, class) in ["Spent", "Over"].into_iter().enumerate() {
                for fact in reading.facts_of(class) {
                    periods.entry(fact["period"].to_string()).or_default()[column] += 1;
                }
            }
        }
        periods.into_values().find_map(|[spent, over]| {
            let (guarantee, message) = if spent > cap {
                ("CapHolds", format!("{spent} was spent of a cap of {cap}"))
            } else if spent < cap && over > 0 {
                ("RepeatChangesNothing", format!("a cap of {cap} was full when {spent} was spent"))
            } else {
                return None;
            };
            Some(Violation::of(guarantee, message).shown_by([declared, self.at]))
        })
    }

    /// Each instance acquires the lease once, and records `Asked` or `Contended`. A hold ends
    /// only with its instance.
    fn mislent(&self) -> Option<Violation> {
        let (declared, slots) = self.past.events().find_map(|(at, event)| match event {
            Event::Bounded(Bound::Slots(slots)) => Some((at, *slots)),
            _ => None,
        })?;
        let with =
            |class| self.past.last_readings().filter(move |it| it.1.facts_of(class).count() > 0);
        let live: Vec<_> = with("Asked").filter(|it| !it.1.is_finished()).collect();
        if live.len() > slots {
            let message = format!("a lease of {slots} slots has {} holders", live.len());
            let violation = Violation::of("SlotsHold", message).shown_by([declared]);
            return Some(
                live.iter().fold(violation, |all, it| all.seeing(it.0, "it holds".into())),
            );
        }
        with("Contended").find_map(|(at, refused)| {
            let start = self.past.calls().find(|call| call.instance == refused.instance)?;
            let then = self.past.before(start.at);
            let end = |holder: &Reading| {
                then.last_reading(&holder.instance).filter(|it| it.1.is_finished())
            };
            let gone: Vec<_> = with("Asked").filter_map(|it| Some(end(it.1)?.0)).collect();
            let held = with("Asked").count() - gone.len();
            let guarantee =
                if gone.is_empty() { "RepeatChangesNothing" } else { "GoneHoldsNothing" };
            let message = format!("a lease of {slots} slots was full with {held} holders");
            let violation = Violation::of(guarantee, message).shown_by([declared]).shown_by(gone);
            (held < slots).then(|| violation.seeing(at, "it found the lease contended".into()))
        })
    }

    fn stalled(&self, due: Option<&(String, String)>) -> Option<Violation> {
        self.past.last_readings().find_map(|(at, now)| {
            let is_unheard = |it: &&Effect| it.status == "completed" && !now.has("Done", &it.job);
            let pending = now.effects.iter().find(|effect| !effect.is_settled());
            let stuck = pending.or(now.jobs().find(is_unheard)).filter(|_| now.status == "running");
            let (message, seen) = match (stuck, due) {
                (Some(it), _) if it.is_settled() => {
                    (format!("the block after job {} never ran", it.job), standing(it))
                }
                (Some(it), _) => (format!("{} for good", standing(it)), standing(it)),
                (None, Some((instance, due)))
                    if *instance == now.instance && *due != now.status =>
                {
                    let failed = now.effects.iter().find(|effect| effect.has_failed());
                    let seen = failed.map_or("nothing is pending".into(), standing);
                    (format!("the instance is {}, and never {due}", now.status), seen)
                }
                (None, _) => return None,
            };
            let run = self.past.runs().rfind(|run| stuck.is_some_and(|it| it.job == run.1));
            // With no run to begin from, the last command of an operator is the best clue.
            let is_routine = |it: &Operation| it.runs_effects() || *it == Operation::Step;
            let clue = self.past.calls().rfind(|call| !is_routine(call.operation));
            let violation = Violation::of("NoEffectStalls", message).seeing(at, seen);
            Some(
                violation
                    .shown_by(run.map(|run| run.0).or(clue.map(|it| it.at)))
                    .shown_by([self.at]),
            )
        })
    }
}
