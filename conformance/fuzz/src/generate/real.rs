//! Values from the whole range of each type.
//!
//! Each is made from two dice. The `anchor` decides about where it lies, and the other how far from
//! there and how it is spelled. So values that share an anchor are equal, or differ by very little.

use super::values::START_MILLIS;
use jiff::SignedDuration;
use jiff::civil::date;
use whip_conformance::dice::Dice;
use whip_core::time::{Duration, NANOS_PER_MILLI as MILLI, NANOS_PER_SECOND as SECOND};

const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// Alphabets that source can spell. They sort differently by code point, UTF-16 unit and locale.
const ALPHABETS: &[(char, char)] = &[
    ('a', 'z'),
    ('A', 'Z'),
    ('0', '9'),
    ('#', '@'),
    ('À', 'ÿ'),
    ('\u{300}', '\u{30c}'),
    ('Α', 'ω'),
    ('一', '龥'),
    ('！', '～'),
    ('\u{10000}', '\u{1000b}'),
    ('😀', '🙏'),
];

/// Words that mean something to a host language, as a key or as text that it converts.
const WORDS: &[&str] =
    &["9", "10", "01", "1e3", "-1", "null", "true", "__proto__", "constructor", "length", "$x"];

fn sign(dice: &mut Dice) -> i64 {
    dice.pick(&[1, 1, -1])
}

pub(super) fn int(mut anchor: Dice, mut dice: Dice) -> i64 {
    let bits = anchor.pick(&[3, 6, 10, 16, 24, 31, 32, 33, 53, 54, 62]);
    let size = match anchor.percent() {
        0..20 => 1 << bits,
        20..30 => 10_i64.pow(anchor.below(19) as u32),
        _ => (anchor.roll() >> (64 - bits)) as i64,
    };
    (size + dice.pick(&[-1, 0, 0, 1])) * sign(&mut dice)
}

pub(super) fn float(anchor: Dice, mut dice: Dice) -> f64 {
    let mut own = anchor.fork("float");
    let decimal = |digits: u64, exponent: i64| format!("{digits}e{exponent}").parse().unwrap();
    let size: f64 = match own.percent() {
        0..20 => return int(anchor, dice) as f64,
        20..35 => own.below(20) as f64 + 0.5,
        35..50 => own.below(100_000) as f64 / 100.0,
        // The languages change to an exponent at different powers of ten.
        50..70 => decimal(1, own.below(32) as i64 - 9),
        70..95 => decimal(own.roll() >> own.below(64), own.below(36) as i64 - 26),
        _ => decimal(own.roll() >> 8, own.below(620) as i64 - 340),
    };
    dice.pick(&[size, size, size, size.next_up(), size.next_down()]) * sign(&mut dice) as f64
}

pub(super) fn string(mut anchor: Dice, mut dice: Dice) -> String {
    let letter = |dice: &mut Dice| {
        let (first, last) = dice.pick(ALPHABETS);
        char::from_u32(dice.within(first as usize..last as usize + 1) as u32).unwrap()
    };
    if dice.chance(15) {
        return dice.pick(WORDS).into();
    }
    let stem: String = (0..anchor.below(4)).map(|_| letter(&mut anchor)).collect();
    match dice.percent() {
        0..30 => stem,
        30..40 => stem.to_uppercase(),
        _ => format!("{stem}{}", letter(&mut dice)),
    }
}

/// A character that JSON must escape, or that some writers of JSON do.
pub(super) fn awkward(mut dice: Dice) -> char {
    let control = char::from(dice.below(32) as u8);
    dice.pick(&[control, control, '"', '\\', '/', '\u{7f}', '\u{85}', '\u{2028}', '\u{feff}'])
}

/// With `is_settled`, a real clock finds it long past or far off.
pub(super) fn time(mut anchor: Dice, mut dice: Dice, is_settled: bool) -> String {
    let epoch = date(1970, 1, 1).at(0, 0, 0, 0);
    let years = anchor.pick(&[1..1969, 1969..1971, 1971..2020, 2200..2270, 2270..9999]);
    let month = date(anchor.within(years) as i16, anchor.pick(&[1, 2, 3, 3, 7, 12]), 1);
    let origin = match anchor.chance(50) && !is_settled {
        true => i128::from(START_MILLIS) * MILLI,
        false => month.at(0, 0, 0, 0).duration_since(epoch).as_nanos(),
    };
    let past = anchor.pick(&[0, SECOND, MINUTE, DAY, 28 * DAY]);
    let instant = origin + fraction_of(past, &mut anchor) + nudge(&mut dice);

    let minutes = match dice.percent() {
        0..15 => 0,
        15..30 => dice.below(60),
        30..80 => 15 * dice.below(57),
        _ => dice.below(24 * 60),
    };
    let (sign, way) = dice.pick(&[('+', 1), ('-', -1)]);
    let local = instant + way * minutes as i128 * MINUTE;
    let local = epoch + SignedDuration::new((local / SECOND) as i64, (local % SECOND) as i32);
    let local = if dice.chance(15) { format!("{local:.9}") } else { local.to_string() };
    let text = match minutes {
        0 if dice.chance(70) => format!("{local}Z"),
        _ => format!("{local}{sign}{:02}:{:02}", minutes / 60, minutes % 60),
    };
    if dice.chance(4) { text.to_lowercase() } else { text }
}

/// With `is_settled`, a real clock never sees the end of it.
pub(super) fn duration(mut anchor: Dice, mut dice: Dice, is_settled: bool) -> String {
    let longest = anchor.pick(&[20, MILLI, SECOND, MINUTE, DAY, 400 * DAY, 6_000_000 * DAY]);
    let length = (fraction_of(longest, &mut anchor) + nudge(&mut dice)).abs();
    let length = length + if is_settled { DAY } else { 0 };
    let seconds = |nanos| Duration::from_nanos(nanos).unwrap().text()["PT".len()..].to_string();
    let text = match dice.percent() {
        0..40 => format!("PT{}", seconds(length)),
        40..60 => format!("PT{}M{}", length / MINUTE, seconds(length % MINUTE)),
        _ => {
            let (days, hours, minutes) =
                (length / DAY, length % DAY / HOUR, length % HOUR / MINUTE);
            format!("P{days}DT{hours}H{minutes}M{}", seconds(length % MINUTE))
        }
    };
    if dice.chance(35) { format!("-{text}") } else { text }
}

/// Nanoseconds from 0 to `longest`, often whole seconds or milliseconds.
fn fraction_of(longest: i128, dice: &mut Dice) -> i128 {
    let nanos = (i128::from(dice.roll()) << 32 | i128::from(dice.roll())) % (longest + 1);
    let unit = dice.pick(&[1, 1, MILLI / 2, MILLI, SECOND]);
    if unit < longest { nanos - nanos % unit } else { nanos }
}

fn nudge(dice: &mut Dice) -> i128 {
    dice.pick(&[0, 0, 0, 0, 1, 1000, MILLI, SECOND, 20 * MINUTE]) * dice.pick(&[1, -1])
}

#[cfg(test)]
mod tests {
    use super::super::{Planner, Repertoire};
    use super::*;
    use std::collections::BTreeSet;
    use whip_conformance::differential::{Checks, Subject, optimized, run_with};
    use whip_core::time::Time;

    #[test]
    fn every_value_is_valid_and_times_of_one_anchor_are_close() {
        let mut dice = Dice::new(1);
        for round in 0..5000 {
            let (anchor, is_settled) = (dice.split(), round % 2 == 0);
            let texts = [(); 2].map(|()| time(anchor, dice.split(), is_settled));
            let [first, second] = texts.each_ref().map(|it| Time::parse(it).expect(it).nanos());
            assert!((first - second).abs() <= 40 * MINUTE, "{texts:?}");
            let text = duration(anchor, dice.split(), is_settled);
            assert!(Duration::parse(&text).is_some(), "{text}");
            assert!(float(anchor, dice.split()).is_finite());
        }
    }

    #[test]
    fn the_programs_have_many_times_and_offsets_with_minutes() {
        let sources: String = (1..=300).map(|number| crate::generated_source(1, number)).collect();
        let times: Vec<Time> = sources.split('"').filter_map(Time::parse).collect();
        let instants: BTreeSet<i128> = times.iter().map(Time::nanos).collect();
        assert!(instants.len() >= 50, "{}", instants.len());
        let zones = times.iter().map(|it| &it.text()[it.text().len() - "+00:00".len()..]);
        let uneven: BTreeSet<&str> = zones.filter(|it| !it.ends_with(":00")).collect();
        for sign in ['+', '-'] {
            assert!(uneven.iter().filter(|it| it.starts_with(sign)).count() >= 10, "{uneven:?}");
        }
    }

    #[test]
    #[ignore = "it runs the cases, to print the figures of docs/measurements.md"]
    fn a_thousand_cases_have_many_times_and_offsets() {
        let planner = Planner { rounds: 8, ..Planner::new(1, Repertoire::Full) };
        let mut strings = BTreeSet::new();
        for first in (1..=1000).step_by(8) {
            let mut plan = planner.plan(first);
            let mut case = plan.case();
            let mut text = case.sources.concat();
            for number in first..first + 8 {
                let (checks, subject) = (Checks::sampled(1, number), Subject::Kernel(optimized));
                let trial = run_with(checks, &case, &mut plan.schedule(), subject);
                text.extend(
                    trial.schedule.iter().map(|it| serde_json::json!(it.order).to_string()),
                );
                plan.turn_to(number + 1 - first, &mut case);
            }
            strings.extend(text.split('"').map(String::from));
        }
        let times: Vec<Time> = strings.iter().filter_map(|it| Time::parse(it)).collect();
        let instants: BTreeSet<i128> = times.iter().map(Time::nanos).collect();
        let zones = times.iter().map(|it| &it.text()[it.text().len() - "+00:00".len()..]);
        let offsets: BTreeSet<&str> = zones.filter(|it| it.starts_with(['+', '-'])).collect();
        let uneven =
            |sign| offsets.iter().filter(|it| it.starts_with(sign) && !it.ends_with(":00")).count();
        let durations = strings.iter().filter(|it| Duration::parse(it).is_some()).count();
        let (times, instants, east, west) = (times.len(), instants.len(), uneven('+'), uneven('-'));
        println!("{times} times, {instants} instants, {durations} durations");
        println!("{} offsets; with minutes, {east} east and {west} west", offsets.len());
        assert!(instants >= 100 && durations >= 100 && east >= 20 && west >= 20);
    }
}
