//! A state of the search, and the moves that lead on from it.
//!
//! Every step is made at the moment 0, so an effect's due time and deadline in the oracle are
//! lengths. The [`Clock`] keeps them in order, and a schedule gets its real moments at the end.

use super::Exploration;
use super::clock::{Alarm, Clock, Timing};
use super::outcomes::{Outcomes, Possible};
use super::reads::Reads;
use super::story::{request_of, rule_of};
use std::collections::BTreeSet;
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Reply};
use whip_core::event::Event;
use whip_core::ir::Trigger;
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, EffectId, EffectStatus, FiringId, Requested};
use whip_core::time::Millis;
use whip_reference::Reference;

#[derive(Clone)]
pub struct World {
    pub kernel: Reference,
    pub clock: Clock,
    /// The firings that had a pending effect when the rules were last at rest. No other continues.
    pub open: BTreeSet<FiringId>,
    /// The positions of the arrivals that are still to come.
    pub arrivals: Vec<usize>,
    pub at_rest: bool,
    /// The moves that led here.
    pub depth: usize,
}

/// Commands with no step between them.
#[derive(Default)]
pub struct Move {
    pub commands: Vec<Command>,
    /// The effect whose alarm it waits for.
    rings: Option<EffectId>,
    not_before: Millis,
    arrival: Option<usize>,
}

/// Why a move leads nowhere.
pub enum Halt {
    /// It cannot happen yet.
    Early,
    /// A step was still firing at its limit.
    Firings,
}

impl Move {
    fn of(command: Command) -> Self {
        Self { commands: vec![command], ..Self::default() }
    }
}

impl World {
    /// Before the start, with the move that starts it.
    pub fn new(exploration: &Exploration) -> (Self, Move) {
        let world = Self {
            kernel: Reference::new(exploration.program.clone()),
            clock: Clock::default(),
            open: BTreeSet::new(),
            arrivals: (0..exploration.arrivals.len()).collect(),
            at_rest: true,
            depth: 0,
        };
        let input = exploration.input.clone();
        (
            world,
            Move::of(Command::Start { instance: "explored".into(), version: "1".into(), input }),
        )
    }

    pub fn moves(
        &self,
        exploration: &Exploration,
        reads: &Reads,
        outcomes: &mut Outcomes,
    ) -> Vec<Move> {
        let step = Command::Step { now: 0, limit: exploration.bounds.firings };
        let mut moves = Vec::from_iter((!self.at_rest).then(|| Move::of(step)));
        let pending = self.kernel.pending();
        for effect in pending.iter().filter(|effect| !effect.request.is(Kind::Scope)) {
            moves.extend(self.settlements(effect, &pending, reads, outcomes));
            moves.extend(notices(effect, outcomes));
        }
        for alarm in self.clock.alarms.iter().filter(|alarm| alarm.times_out) {
            moves.push(Move { rings: Some(alarm.effect), ..Move::of(Command::Tick { now: 0 }) });
        }
        for position in &self.arrivals {
            let (class, value) = exploration.arrivals[*position].clone();
            let admit = Command::Admit { class, value, key: format!("given:{position}").into() };
            moves.push(Move { arrival: Some(*position), ..Move::of(admit) });
        }
        moves
    }

    fn settlements(
        &self,
        effect: &Effect,
        pending: &[Effect],
        reads: &Reads,
        outcomes: &mut Outcomes,
    ) -> Vec<Move> {
        let (request, id, due) = (&effect.request, effect.request.id, effect.request.due);
        let mut others = pending.iter().map(|other| &other.request);
        let waits = match (request.known_kind(), instant(request)) {
            // A question is posted before it is answered.
            (Some(Kind::Answer), _) => others.any(|other| other.id + 1 == id),
            (_, Some(own)) => others.filter_map(instant).any(|other| other < own),
            _ => due.is_some() && self.clock.alarm(id).is_some_and(|alarm| alarm.times_out),
        };
        let (provider, worker) = ("explore".into(), "explore".into());
        let claim = Command::Claim { effect: id, now: due.unwrap_or(0), provider, worker };
        let (claim, rows) = match self.kernel.clone().execute(&claim, &mut vec![]) {
            _ if effect.status == EffectStatus::Running => (None, 0),
            Ok(Reply::Claimed { rows, .. }) if !waits => (Some(claim), rows.len()),
            _ => return vec![],
        };
        let takes_time =
            [Kind::Tell, Kind::Coerce, Kind::Exec].iter().any(|kind| request.is(*kind));
        if let Some(claim) = claim.clone().filter(|_| reads.runs && takes_time) {
            return vec![Move::of(claim)];
        }
        let settlement = |Possible { admits, outcome }| {
            let admit = admits.map(|(class, value)| Command::Admit {
                class,
                value,
                key: request.key.clone(),
            });
            let settle = Command::Settle { effect: id, attempt: 1, generation: 0, outcome };
            Move {
                commands: [claim.clone(), admit, Some(settle)].into_iter().flatten().collect(),
                rings: (due.is_some() && instant(request).is_none()).then_some(id),
                not_before: instant(request).unwrap_or(0).max(0),
                arrival: None,
            }
        };
        let possible = outcomes.of(request_of(outcomes.program, effect), request, rows);
        possible.into_iter().map(settlement).collect()
    }

    /// Makes the move, and writes its events even if it leads nowhere.
    pub fn after(&self, chosen: &Move, events: &mut Vec<Event>) -> Result<(Self, Timing), Halt> {
        let mut next = Self { depth: self.depth + 1, ..self.clone() };
        let rung = chosen.rings.map(|effect| next.clock.ring(effect).ok_or(Halt::Early));
        let (rung, mut stepped) = (rung.transpose()?.unwrap_or_default(), false);
        for command in &chosen.commands {
            if let Command::Tick { .. } = command {
                next.bring_forward(&rung);
            }
            match next.kernel.execute(command, events).expect("a move is one that can be made") {
                Reply::Stepped(progress) if !progress.at_rest => return Err(Halt::Firings),
                Reply::Stepped(_) => stepped = true,
                _ => {}
            }
        }
        for event in events.iter() {
            let Event::Committed(commit) = event else { continue };
            let alarms = commit.requested.iter().filter_map(|it| alarm(it, self.depth));
            alarms.for_each(|alarm| next.clock.set(alarm));
        }
        let pending = next.kernel.pending();
        next.clock.pass(|id| pending.iter().any(|effect| effect.request.id == id));
        next.arrivals.retain(|position| Some(*position) != chosen.arrival);
        next.at_rest = stepped || next.kernel.allowed().is_empty();
        if next.at_rest {
            next.open = pending.iter().map(|effect| effect.firing).collect();
        }
        Ok((
            next,
            Timing { alarms: self.clock.alarms.clone(), rung, not_before: chosen.not_before },
        ))
    }

    /// Makes these the effects that a tick at the moment 0 times out.
    fn bring_forward(&mut self, effects: &[EffectId]) {
        let mut state = self.kernel.export().expect("it has started");
        for Effect { request, .. } in &mut state.effects {
            request.deadline = effects.contains(&request.id).then_some(Millis::MIN);
        }
        self.kernel.import(&state).expect("it is the same program's state");
    }
}

/// A milestone for each block that waits for one of this child's.
fn notices(effect: &Effect, outcomes: &mut Outcomes) -> Vec<Move> {
    let awaited = rule_of(outcomes.program, effect).awaits().filter_map(|it| match &it.trigger {
        Trigger::Notice { sites, name } if sites.contains(&effect.request.site) => Some(name),
        _ => None,
    });
    let mut moves = vec![];
    for name in awaited.filter(|name| !effect.notices.contains_key(*name)) {
        let notify =
            |value| Command::Notify { effect: effect.request.id, name: name.clone(), value };
        moves.extend(
            outcomes.milestones(&effect.request, name).into_iter().map(notify).map(Move::of),
        );
    }
    moves
}

/// The time of a `timer until`. Nothing says when an instance starts, so it is no alarm.
fn instant(request: &Requested) -> Option<Millis> {
    request.due.filter(|_| !request.input.field("until").is_null())
}

fn alarm(request: &Requested, set_by: usize) -> Option<Alarm> {
    let due = request.due.filter(|_| instant(request).is_none());
    // Of equal lengths the first is the least: a timer wins over its own deadline.
    let both = due.map(|due| (due, false)).into_iter().chain(request.deadline.map(|it| (it, true)));
    let (length, times_out) = both.min()?;
    Some(Alarm { effect: request.id, times_out, set_by, length: length.max(0) })
}
