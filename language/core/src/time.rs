//! Times and durations: the text that was written, and the quantity that it stands for.

use crate::Text;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::{Pieces, SpanParser};
use jiff::tz::{TimeZone, TimeZoneDatabase};

/// A reading of the clock: milliseconds since 1970-01-01T00:00:00Z.
pub type Millis = i64;

pub const NANOS_PER_MILLI: i128 = 1_000_000;
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// An IANA time zone. The system's list is never read, so that workers on all machines agree.
#[doc(hidden)]
pub fn zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok()
}

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

fn has_second_sixty(time: &str) -> bool {
    time.get(17..19) == Some("60")
}

/// An RFC 3339 time. `==` compares the spelling too; the language compares [`Time::nanos`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Time {
    text: Text,
    nanos: i128,
}

impl Time {
    /// Reads `2030-01-01T09:00:00+02:00`. The seconds and the zone are required. Second 60 is a
    /// leap second, which can only end a month of UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let time = Self::parse_stored(text)?;
        let ends_month = || {
            let seconds = (time.nanos + 1) / NANOS_PER_SECOND;
            let next = EPOCH.checked_add(SignedDuration::from_secs(seconds as i64));
            next.is_ok_and(|next| next.day() == 1 && next.time() == jiff::civil::Time::midnight())
        };
        (!has_second_sixty(text) || ends_month()).then_some(time)
    }

    /// Like [`Self::parse`], but takes second 60 in any minute, as a stored value may have it.
    pub fn parse_stored(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        // The library reads all of ISO 8601, of which RFC 3339 is the fully punctuated form.
        let byte = |at: usize| text.as_bytes().get(at).copied();
        let zoned = text.ends_with(['Z', 'z'])
            || (matches!(byte(text.len() - 6), Some(b'+' | b'-')) && !text.ends_with(']'));
        if byte(4) != Some(b'-') || byte(16) != Some(b':') || text.contains(',') || !zoned {
            return None;
        }
        let mut local = pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH).as_nanos();
        // The library reads it as second 59. It goes after all of that, and before the next minute.
        if has_second_sixty(text) {
            local += NANOS_PER_SECOND - 1 - local.rem_euclid(NANOS_PER_SECOND);
        }
        let offset = i128::from(pieces.to_numeric_offset()?.seconds()) * NANOS_PER_SECOND;
        Some(Self { text: text.into(), nanos: local - offset })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Nanoseconds since 1970-01-01T00:00:00Z.
    pub fn nanos(&self) -> i128 {
        self.nanos
    }
}

/// An ISO 8601 duration. `==` compares the spelling too; the language compares [`Duration::nanos`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Duration {
    text: Text,
    nanos: i128,
}

impl Duration {
    /// The longest duration, either way: about 19,000 years.
    pub const MAX_NANOS: i128 = 600_000_000_000 * NANOS_PER_SECOND;

    /// Reads `P1DT2H`. Weeks, months, years and a fraction of a day are refused.
    pub fn parse(text: &str) -> Option<Self> {
        let span = SpanParser::new().parse_span(text).ok()?;
        if span.get_years() != 0 || span.get_months() != 0 || span.get_weeks() != 0 {
            return None;
        }
        let nanos = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.as_nanos();
        (nanos.abs() <= Self::MAX_NANOS).then(|| Self { text: text.into(), nanos })
    }

    /// A computed duration, spelled in seconds: `PT5400S`, `-PT0.5S`. `None` past the longest.
    pub fn from_nanos(nanos: i128) -> Option<Self> {
        let length = nanos.checked_abs().filter(|length| *length <= Self::MAX_NANOS)?;
        let sign = if nanos < 0 { "-" } else { "" };
        let seconds = format!("{}.{:09}", length / NANOS_PER_SECOND, length % NANOS_PER_SECOND);
        let seconds = seconds.trim_end_matches('0').trim_end_matches('.');
        Some(Self { text: format!("{sign}PT{seconds}S").into(), nanos })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn nanos(&self) -> i128 {
        self.nanos
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> Option<i128> {
        Time::parse(text).map(|time| time.nanos() / NANOS_PER_SECOND)
    }

    #[test]
    fn a_time_is_its_instant() {
        assert_eq!(seconds("1970-01-02T02:00:00+02:00"), Some(86_400));
        assert_eq!(seconds("1969-12-31T23:59:59Z"), Some(-1));
        assert_eq!(seconds("9999-12-31T23:59:59Z"), Some(253_402_300_799));
        assert_eq!(Time::parse("1970-01-01T00:00:00.25z").unwrap().nanos(), 250_000_000);
    }

    #[test]
    fn a_time_needs_seconds_and_a_zone() {
        for text in [
            "",
            "2030-01-01",
            "2030-01-01T09:00:00",
            "2030-01-01T09:00Z",
            "2030-01-01T09:00+02:00",
            "2030-01-01T09:00:00+02",
            "20300101T090000Z",
            "2030-02-30T09:00:00Z",
            "2030-01-01T09:00:00Z[UTC]",
        ] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn second_sixty_only_ends_a_month_of_utc() {
        let nanos = |text| Time::parse(text).map(|time| time.nanos());
        let leap = nanos("2016-12-31T23:59:60Z");
        assert!(nanos("2016-12-31T23:59:59.9Z") < leap && leap < nanos("2017-01-01T00:00:00Z"));
        assert_eq!(nanos("2016-12-31T15:59:60.5-08:00"), leap);
        for text in ["2030-06-01T12:30:60Z", "2016-12-30T23:59:60Z", "2016-12-31T23:59:60+01:00"] {
            assert_eq!(nanos(text), None, "{text}");
            assert!(Time::parse_stored(text).is_some(), "{text}");
        }
    }

    #[test]
    fn a_duration_runs_from_days_down() {
        assert_eq!(Duration::parse("P1DT2H").unwrap().nanos(), 93_600 * NANOS_PER_SECOND);
        for text in ["", "P", "P1W", "P1M", "P1Y", "P0.5D", "90m", "1 hour"] {
            assert_eq!(Duration::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_computed_duration_reads_back() {
        for (nanos, text) in [
            (0, "PT0S"),
            (5400 * NANOS_PER_SECOND, "PT5400S"),
            (-500_000_000, "-PT0.5S"),
            (Duration::MAX_NANOS - 1, "PT599999999999.999999999S"),
        ] {
            let computed = Duration::from_nanos(nanos).unwrap();
            assert_eq!(computed.text(), text);
            assert_eq!(Duration::parse(text), Some(computed));
        }
        assert_eq!(Duration::from_nanos(Duration::MAX_NANOS + 1), None);
        assert_eq!(Duration::from_nanos(i128::MIN), None);
    }
}
