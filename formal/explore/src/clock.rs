//! Time without a present moment: only how far apart the timers and deadlines can be.
//!
//! An effect may take any time, so one state stands for all the clocks that a schedule allows. They
//! are kept as a matrix of bounds on differences, as a checker of timed automata keeps them.

use whip_core::state::EffectId;
use whip_core::time::Millis;

/// A moment that time cannot pass without an effect settling.
#[derive(Clone, Copy)]
pub struct Alarm {
    pub effect: EffectId,
    /// Whether it is a deadline rather than a timer.
    pub times_out: bool,
    /// The position in the schedule of the step that set it.
    pub set_by: usize,
    pub length: Millis,
}

#[derive(Clone)]
pub struct Clock {
    pub alarms: Vec<Alarm>,
    /// `lead[a][b]` is the most that moment `a` can be after moment `b`. The alarms follow `NOW`.
    lead: Vec<Vec<i128>>,
}

const NOW: usize = 0;

impl Default for Clock {
    fn default() -> Self {
        Self { alarms: vec![], lead: vec![vec![0]] }
    }
}

impl Clock {
    pub fn set(&mut self, alarm: Alarm) {
        let length = i128::from(alarm.length);
        self.lead.iter_mut().for_each(|row| row.push(row[NOW] - length));
        self.lead.push(self.lead[NOW].iter().map(|lead| lead + length).collect());
        self.alarms.push(alarm);
    }

    pub fn alarm(&self, effect: EffectId) -> Option<&Alarm> {
        self.alarms.iter().find(|alarm| alarm.effect == effect)
    }

    /// Drops the alarms of settled effects, and lets time pass up to the first of the others.
    pub fn pass(&mut self, is_pending: impl Fn(EffectId) -> bool) {
        self.alarms.iter().enumerate().rev().filter(|(_, it)| !is_pending(it.effect)).for_each(
            |(position, _)| {
                self.lead.remove(position + 1);
                self.lead.iter_mut().for_each(|row| _ = row.remove(position + 1));
            },
        );
        self.alarms.retain(|alarm| is_pending(alarm.effect));
        for moment in 1..self.lead.len() {
            self.lead[NOW][moment] =
                self.lead[1..].iter().map(|row| row[moment]).min().unwrap_or(0);
        }
    }

    /// Goes to the moment of the effect's alarm, unless another must come first. Gives the effects
    /// that settle then: one tick times out all whose deadline has come.
    pub fn ring(&mut self, effect: EffectId) -> Option<Vec<EffectId>> {
        let own = self.moment(effect)?;
        if self.lead[NOW][own] < 0 {
            return None;
        }
        self.limit(own, NOW, 0);
        if !self.alarms[own - 1].times_out {
            return Some(vec![effect]);
        }
        let mut rung = vec![];
        for (moment, alarm) in (1..).zip(self.alarms.clone()).filter(|(_, it)| it.times_out) {
            match self.lead[moment][NOW] {
                0 => rung.push(alarm.effect),
                _ => self.limit(NOW, moment, -1),
            }
        }
        Some(rung)
    }

    /// The bounds, with the alarms in the order of these effects. A clock allows all that another
    /// does if none of its bounds is lower.
    pub fn bounds(&self, order: &[EffectId]) -> Box<[i128]> {
        let alarms = order.iter().filter_map(|effect| self.moment(*effect));
        let moments: Vec<usize> = [NOW].into_iter().chain(alarms).collect();
        let pairs = moments.iter().flat_map(|a| moments.iter().map(move |b| (*a, *b)));
        pairs.filter(|(a, b)| a != b).map(|(a, b)| self.lead[a][b]).collect()
    }

    fn moment(&self, effect: EffectId) -> Option<usize> {
        self.alarms.iter().position(|alarm| alarm.effect == effect).map(|position| position + 1)
    }

    /// Moment `a` is at most `most` after moment `b`, with all that follows from that.
    fn limit(&mut self, a: usize, b: usize, most: i128) {
        let from_b = self.lead[b].clone();
        for row in &mut self.lead {
            let to_b = row[a] + most;
            row.iter_mut().zip(&from_b).for_each(|(lead, rest)| *lead = (to_b + rest).min(*lead));
        }
    }
}

/// What one move of a schedule asks of the clock.
#[derive(Default)]
pub struct Timing {
    /// The alarms that were set when it was made.
    pub alarms: Vec<Alarm>,
    pub rung: Vec<EffectId>,
    pub not_before: Millis,
}

/// The earliest moment for each move of a schedule.
pub fn moments(moves: &[&Timing]) -> Vec<Millis> {
    // Each says that the first move is at least so long after the second.
    let mut gaps: Vec<(usize, usize, i128)> = (1..moves.len()).map(|it| (it, it - 1, 0)).collect();
    for (position, Timing { alarms, rung, .. }) in moves.iter().enumerate() {
        let ticks = alarms.iter().any(|alarm| alarm.times_out && rung.contains(&alarm.effect));
        for alarm in alarms {
            let (length, rings) = (i128::from(alarm.length), rung.contains(&alarm.effect));
            let spared = ticks && alarm.times_out && !rings;
            gaps.push((alarm.set_by, position, i128::from(spared) - length));
            gaps.extend(rings.then_some((position, alarm.set_by, length)));
        }
    }
    let mut moments: Vec<i128> = moves.iter().map(|timing| timing.not_before.into()).collect();
    for _ in moves {
        let before = moments.clone();
        for (later, earlier, gap) in &gaps {
            moments[*later] = moments[*later].max(moments[*earlier] + gap);
        }
        if moments == before {
            break;
        }
    }
    moments.into_iter().map(|moment| moment.try_into().unwrap_or(Millis::MAX)).collect()
}
