//! Which instants of a clock source are due.

use jiff::ToSpan;
use whip_core::clock;
use whip_core::ir::resources::{Missed, Schedule};
use whip_core::time::Millis;

#[derive(Debug, PartialEq)]
pub struct Due {
    /// To admit, oldest first.
    pub instants: Vec<Millis>,
    pub missed_count: u64,
    /// The first instant after now.
    pub next: Option<Millis>,
}

/// `start` is when the source began, and `seen` the latest instant that it has admitted.
pub fn due(
    schedule: &Schedule,
    zone: Option<&str>,
    missed: Missed,
    start: Millis,
    seen: Option<Millis>,
    now: Millis,
) -> Result<Due, String> {
    let after = seen.unwrap_or(start);
    let kept = match missed {
        Missed::Skip | Missed::Coalesce => 1,
        Missed::CatchUp { limit } => usize::try_from(limit).unwrap_or(usize::MAX),
    };
    let (count, mut instants, next): (u64, Vec<Millis>, _) = match schedule {
        Schedule::Every { seconds } => {
            let period = clock::millis(*seconds).max(1);
            let number = |moment: Millis| moment.saturating_sub(start).max(0) / period;
            let instant = |number: i64| start.saturating_add(number.saturating_mul(period));
            let (first, last) = (number(after) + 1, number(now.max(after)));
            let latest = (first..=last).rev().take(kept).map(instant).collect();
            ((last + 1 - first).unsigned_abs(), latest, Some(instant(last + 1)))
        }
        Schedule::At { hour, minute, weekdays } => {
            let all = calendar(*hour, *minute, weekdays, zone, after)?;
            let times = if weekdays.is_empty() { usize::from(seen.is_none()) } else { usize::MAX };
            let mut all = all.take(times).peekable();
            let past: Vec<_> = std::iter::from_fn(|| all.next_if(|at| *at <= now)).collect();
            (past.len() as u64, past.into_iter().rev().take(kept).collect(), all.next())
        }
    };
    instants.reverse();
    let missed_count = if missed == Missed::Coalesce { count.saturating_sub(1) } else { 0 };
    Ok(Due { instants, missed_count, next })
}

/// A start that is at or just before `moment`, and gives the instants that `start` would.
pub fn in_phase(schedule: &Schedule, start: Millis, moment: Millis) -> Millis {
    match schedule {
        Schedule::Every { seconds } => {
            moment - (moment - start).rem_euclid(clock::millis(*seconds).max(1))
        }
        Schedule::At { .. } => moment,
    }
}

/// Each such time of day after `after`. One that a change of offset skips moves later.
fn calendar(
    hour: u8,
    minute: u8,
    weekdays: &[u8],
    zone: Option<&str>,
    after: Millis,
) -> Result<impl Iterator<Item = Millis>, String> {
    let first = clock::zoned(after, zone)?;
    let time = jiff::civil::Time::new(hour as i8, minute as i8, 0, 0).map_err(|e| e.to_string())?;
    let days = first.date().series(1.day()).filter(move |day| {
        weekdays.is_empty() || weekdays.contains(&(day.weekday().to_monday_one_offset() as u8))
    });
    let instants =
        days.map_while(move |day| first.time_zone().to_timestamp(day.to_datetime(time)).ok());
    Ok(instants.map(|instant| instant.as_millisecond()).filter(move |instant| *instant > after))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Millis {
        text.parse::<jiff::Timestamp>().unwrap().as_millisecond()
    }

    #[test]
    fn the_policy_says_which_missed_instants_count() {
        let every = |missed, seen| {
            let due =
                due(&Schedule::Every { seconds: 10 }, None, missed, 500, seen, 45_000).unwrap();
            assert_eq!(due.next, Some(50_500));
            (due.instants, due.missed_count)
        };
        assert_eq!(every(Missed::Skip, None), (vec![40_500], 0));
        assert_eq!(every(Missed::Coalesce, None), (vec![40_500], 3));
        assert_eq!(every(Missed::Coalesce, Some(20_500)), (vec![40_500], 1));
        assert_eq!(every(Missed::CatchUp { limit: 2 }, None), (vec![30_500, 40_500], 0));
        assert_eq!(every(Missed::CatchUp { limit: 9 }, Some(30_500)), (vec![40_500], 0));
        assert_eq!(every(Missed::Coalesce, Some(40_500)), (vec![], 0));
    }

    #[test]
    fn a_time_of_day_follows_its_zone_over_a_weekend_and_a_change_of_offset() {
        let weekdays = Schedule::At { hour: 9, minute: 0, weekdays: vec![1, 2, 3, 4, 5] };
        let (start, now) = (at("2026-03-26T09:00:00Z"), at("2026-03-30T12:00:00Z"));
        let all = Missed::CatchUp { limit: 9 };
        let due = due(&weekdays, Some("Europe/London"), all, start, None, now).unwrap();
        assert_eq!(due.instants, [at("2026-03-27T09:00:00Z"), at("2026-03-30T08:00:00Z")]);
        assert_eq!(due.next, Some(at("2026-03-31T08:00:00Z")));
    }

    #[test]
    fn a_bare_time_fires_once() {
        let (once, first) = (Schedule::At { hour: 1, minute: 0, weekdays: vec![] }, 3_600_000);
        let later = |seen| due(&once, None, Missed::Skip, 0, seen, 100 * first).unwrap();
        assert_eq!(later(None), Due { instants: vec![first], missed_count: 0, next: None });
        assert_eq!(later(Some(first)), Due { instants: vec![], missed_count: 0, next: None });
    }
}
