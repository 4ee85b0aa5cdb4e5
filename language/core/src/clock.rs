//! Readings of a clock, as text and on a calendar.

use crate::time::Millis;

/// A reading as RFC 3339 in UTC, to the millisecond. One past year 9999 is shown as a number.
pub fn format(moment: Millis) -> String {
    jiff::Timestamp::from_millisecond(moment).map_or(moment.to_string(), |at| format!("{at:.3}"))
}

/// Writes a reading in the form of [`format`].
pub fn serialize<S: serde::Serializer>(moment: &Millis, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&format(*moment))
}

pub fn millis(seconds: u64) -> Millis {
    Millis::try_from(seconds).unwrap_or(Millis::MAX).saturating_mul(1000)
}

/// A reading on the calendar of a named time zone, or of UTC.
pub fn zoned(moment: Millis, zone: Option<&str>) -> Result<jiff::ZonedDateTime, String> {
    let name = zone.unwrap_or("UTC");
    let zone = crate::time::zone(name).ok_or_else(|| format!("no time zone is named `{name}`"))?;
    let moment = jiff::Timestamp::from_millisecond(moment).map_err(|error| error.to_string())?;
    Ok(moment.to_zoned_datetime(zone))
}
