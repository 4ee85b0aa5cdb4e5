//! The syntax of a duration in a flag or a variable: a number above 0, and `s`, `m`, `h` or `d`.

use std::time::Duration;
use whip_core::time::Millis;

const UNIT_SECONDS: [(char, f64); 4] = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];

const EXPECTED: &str = "expected a number above 0 and one of s, m, h and d, such as 30m or 90s";

fn parse(text: &str) -> Result<Duration, &'static str> {
    let read = |(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds);
    let seconds = UNIT_SECONDS.into_iter().find_map(read).ok_or(EXPECTED)?;
    Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero()).ok_or(EXPECTED)
}

/// For a time limit, where a number with no unit counts seconds.
pub fn or_seconds(text: &str) -> Result<Duration, &'static str> {
    parse(text).or_else(|_| parse(&format!("{text}s")))
}

/// For a lease or a claim, which needs a unit. It is rounded up to the store's milliseconds.
pub fn millis(text: &str) -> Result<Millis, &'static str> {
    parse(text)?.as_nanos().div_ceil(1_000_000).try_into().map_err(|_| EXPECTED)
}

#[test]
fn every_form_is_read_and_only_a_time_limit_may_lack_its_unit() {
    for (text, expected) in [("90s", 90_000), ("0.1s", 100), ("1.5m", 90_000), ("2d", 172_800_000)]
    {
        assert_eq!(millis(text), Ok(expected), "{text}");
        assert_eq!(or_seconds(text), Ok(Duration::from_millis(expected as u64)), "{text}");
    }
    assert_eq!((or_seconds("0.2"), millis("30")), (Ok(Duration::from_millis(200)), Err(EXPECTED)));
    for text in ["", "s", "0", "0s", "-1s", "5ms", "1 h", "inf", "NaNs", "1e30d"] {
        assert_eq!((or_seconds(text), millis(text)), (Err(EXPECTED), Err(EXPECTED)), "{text}");
    }
}
