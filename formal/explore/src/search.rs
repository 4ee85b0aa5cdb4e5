//! Breadth first, so that the first schedule to reach anything is a shortest one.

use super::Exploration;
use super::canonical::canonical;
use super::clock::{Timing, moments};
use super::outcomes::Outcomes;
use super::reads::Reads;
use super::report::{Bound, Finding, Problem, Progress, Reached, Witness};
use super::story::{End, false_assertions, label, replay, standing};
use super::world::{Halt, Move, World};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Mutex, Weak};
use whip_core::command::Command;
use whip_core::event::Event;
use whip_core::kernel::Kernel;
use whip_core::standing::{Cause, Standing};
use whip_core::state::{EffectId, EffectStatus, Snapshot};
use whip_reference::Reference;

/// For each terminal.
const MOST_PAYLOADS: usize = 16;

/// A schedule, from its last move back.
struct Trail {
    before: Option<Rc<Trail>>,
    commands: Vec<Command>,
    timing: Timing,
    /// The last commit that the move discarded.
    discard: Option<Cause>,
}

struct Search<'a> {
    exploration: &'a Exploration,
    reads: &'a Reads,
    /// Gone once no one waits for the result.
    progress: &'a Weak<Mutex<Progress>>,
    /// The clocks with which each state has been reached.
    seen: HashMap<[u8; 32], Vec<Box<[i128]>>>,
    frontier: VecDeque<(World, Rc<Trail>)>,
}

pub fn search(exploration: &Exploration, progress: &Weak<Mutex<Progress>>) {
    let reads = &Reads::of(&exploration.program);
    Search { exploration, reads, progress, seen: HashMap::new(), frontier: VecDeque::new() }.run();
}

/// Each method gives `None` when the search is to stop.
impl Search<'_> {
    fn run(&mut self) -> Option<()> {
        let (world, start) = World::new(self.exploration);
        self.follow(&world, None, start)?;
        while let Some((world, trail)) = self.frontier.pop_front() {
            let mut outcomes = Outcomes { program: &self.exploration.program, cut: false };
            let moves = world.moves(self.exploration, self.reads, &mut outcomes);
            if outcomes.cut {
                self.hit(Bound::Values)?;
            }
            // The start is no move.
            if world.depth as u64 > self.exploration.bounds.depth && !moves.is_empty() {
                self.hit(Bound::Depth)?;
                return None;
            }
            for chosen in moves {
                self.follow(&world, Some(trail.clone()), chosen)?;
            }
        }
        Some(())
    }

    fn follow(&mut self, from: &World, before: Option<Rc<Trail>>, chosen: Move) -> Option<()> {
        let (program, mut events) = (&*self.exploration.program, vec![]);
        let made = from.after(&chosen, &mut events);
        self.update(|progress| {
            progress.fired.extend(events.iter().filter_map(rule_tried).cloned())
        })?;
        let (world, timing) = match made {
            Ok(made) => made,
            Err(Halt::Early) => return Some(()),
            Err(Halt::Firings) => return self.hit(Bound::Firings),
        };
        let discard = events.iter().rev().find_map(|event| {
            let Event::Discarded { block, subject, .. } = event else { return None };
            Some(Cause::Discard { rule: block.rule.clone(), subject: subject.clone() })
        });
        let trail = Rc::new(Trail { before, commands: chosen.commands, timing, discard });
        let state = world.kernel.export().expect("it has started");
        if let Some(end) = events.iter().find_map(End::of) {
            self.reach(end, &state, &trail)?;
            return self.assert(&world, &trail);
        }
        if !self.is_new(&world, &state) {
            return Some(());
        }
        if self.update(|progress| progress.states)? == self.exploration.bounds.states {
            self.hit(Bound::States);
            return None;
        }
        self.update(|progress| progress.states += 1)?;
        let standing = standing(program, &state, world.at_rest);
        if standing == Standing::Busy || !world.arrivals.is_empty() {
            self.frontier.push_back((world, trail));
            return Some(());
        }
        if standing == Standing::Stalled {
            self.find(Problem::Stall { after: self.cause(&state, &trail) }, &trail)?;
        }
        self.assert(&world, &trail)
    }

    /// A state is not new if it was reached before with a clock that allows as much.
    fn is_new(&mut self, world: &World, state: &Snapshot) -> bool {
        let form =
            canonical(&self.exploration.program, self.reads, state, &world.open, &world.arrivals);
        let (clock, clocks) =
            (world.clock.bounds(&form.effects), self.seen.entry(form.digest).or_default());
        let is_new = !clocks.iter().any(|old| old.iter().zip(&clock).all(|(old, new)| old >= new));
        clocks.extend(is_new.then_some(clock));
        is_new
    }

    fn reach(&self, end: End, state: &Snapshot, trail: &Trail) -> Option<()> {
        let payload = state.terminal.as_ref().map(|terminal| terminal.payload.to_plain());
        let is_known = self.update(|progress| {
            let known = progress.terminals.iter_mut().find(|known| known.end == end)?;
            let fresh = payload.clone().filter(|it| !known.payloads.contains(it));
            known.payloads.extend(fresh.filter(|_| known.payloads.len() < MOST_PAYLOADS));
            Some(())
        })?;
        let Some(witness) = is_known.is_none().then(|| self.witness(trail)).flatten() else {
            return Some(());
        };
        let reached = Reached { end, payloads: Vec::from_iter(payload), witness };
        self.update(|progress| progress.terminals.push(reached))
    }

    fn assert(&self, world: &World, trail: &Trail) -> Option<()> {
        let failed = false_assertions(&self.exploration.program, &mut world.kernel.clone());
        let mut failed = failed.expect("it has started").into_iter();
        failed.try_for_each(|assertion| self.find(Problem::Assertion { assertion }, trail))
    }

    fn find(&self, problem: Problem, trail: &Trail) -> Option<()> {
        if self.update(|progress| progress.findings.iter().any(|it| it.problem == problem))? {
            return Some(());
        }
        let finding = self.witness(trail).map(|witness| Finding { problem, witness });
        self.update(|progress| progress.findings.extend(finding))
    }

    /// The schedule with real moments, as a fresh oracle runs it. None has such moments if it needs
    /// a `timer until` to be both past and far enough ahead to time out.
    fn witness(&self, last: &Trail) -> Option<Witness> {
        let mut moves: Vec<&Trail> = last.backwards().collect();
        moves.reverse();
        let moments = moments(&moves.iter().map(|it| &it.timing).collect::<Vec<_>>());
        let mut schedule = vec![];
        for (made, moment) in moves.iter().zip(moments) {
            for mut command in made.commands.iter().cloned() {
                if let Command::Step { now, .. }
                | Command::Claim { now, .. }
                | Command::Tick { now } = &mut command
                {
                    *now = moment;
                }
                schedule.push(command);
            }
        }
        let program = &self.exploration.program;
        let told = replay(program, &mut Reference::new(program.clone()), &schedule).ok();
        told.filter(|told| told.standing != Standing::Busy).map(|told| Witness { told, schedule })
    }

    /// The last commit that was discarded, or else the last outcome.
    fn cause(&self, state: &Snapshot, trail: &Trail) -> String {
        let settled = trail.backwards().find_map(Trail::settled);
        let effect = state.effects.iter().find(|it| Some(it.request.id) == settled);
        let outcome = effect.and_then(|effect| {
            let EffectStatus::Settled(outcome) = &effect.status else { return None };
            let effect = label(&self.exploration.program, effect);
            Some(Cause::Outcome { effect, status: outcome.status })
        });
        let discard = trail.backwards().find_map(|made| made.discard.clone());
        discard.or(outcome).unwrap_or_default().to_string()
    }

    fn hit(&self, bound: Bound) -> Option<()> {
        self.update(|progress| _ = progress.bounds.insert(bound))
    }

    fn update<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> Option<T> {
        Some(change(&mut *self.progress.upgrade()?.lock().ok()?))
    }
}

impl Trail {
    fn backwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |later| later.before.as_deref())
    }

    fn settled(&self) -> Option<EffectId> {
        match self.commands.last()? {
            Command::Settle { effect, .. } => Some(*effect),
            _ => self.timing.rung.last().copied(),
        }
    }
}

fn rule_tried(event: &Event) -> Option<&whip_core::Text> {
    match event {
        Event::Committed(commit) => Some(&commit.block.rule),
        Event::Discarded { block, .. } => Some(&block.rule),
        _ => None,
    }
}
