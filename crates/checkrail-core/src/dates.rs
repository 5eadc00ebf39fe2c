//! Dates as people type them.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

const UNAMBIGUOUS: [&str; 9] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d %Y",
    "%b %d %Y",
];

pub fn day(text: &str) -> Result<Date, String> {
    let plain = text.trim().replace(',', "");
    if let Some(date) = in_any_format(&plain, &UNAMBIGUOUS).or_else(|| plain.parse().ok()) {
        return Ok(date);
    }
    let day_first = in_any_format(&plain, &["%d/%m/%Y", "%d-%m-%Y"]);
    let month_first = in_any_format(&plain, &["%m/%d/%Y", "%m-%d-%Y"]);
    match (day_first, month_first) {
        (Some(one), Some(other)) if one != other => {
            Err(format!("`{text}` could be {one} or {other}; write it in that form"))
        }
        (Some(date), _) | (None, Some(date)) => Ok(date),
        (None, None) => {
            Err(format!("`{text}` is not a date; write 2026-03-01 or 2026-03-01T14:30"))
        }
    }
}

/// The year has to have four digits.
fn in_any_format(text: &str, formats: &[&str]) -> Option<Date> {
    formats
        .iter()
        .filter_map(|format| Date::strptime(format, text).ok())
        .find(|date| date.year() >= 1000)
}

/// A date is its first moment. Without a zone, it is in `zone`.
pub fn moment(text: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    let text = text.trim();
    let iso = text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    if let Ok(exact) = iso.parse() {
        return Ok(exact);
    }
    let with_time = || {
        let (date, time) = text.rsplit_once(' ')?;
        // `9:30` is read as `09:30`.
        let time = format!("{time:0>5}").parse().ok()?;
        Some(day(date).ok()?.to_datetime(time))
    };
    let local = match iso.parse::<DateTime>().ok().or_else(with_time) {
        Some(local) => local,
        None => day(text)?.into(),
    };
    let zoned = local.to_zoned_datetime(zone.clone());
    zoned.map(|time| time.timestamp()).map_err(|_| format!("`{text}` is out of range"))
}

/// In the form that [`moment`] reads back: the date alone at midnight.
pub fn written(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M").to_string().trim_end_matches("T00:00").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_day_agree() {
        let read = |text| moment(text, &TimeZone::UTC).map(|time| time.to_string());
        let days = "2026-03-21|2026-3-21|2026/03/21|21.03.2026|21/03/2026|3/21/2026|21 Mar 2026\
                    |March 21, 2026|20260321|2026-03-21 00:00|2026/03/21 0:00|2026-03-21 02:00:00 +02:00";
        for text in days.split('|') {
            assert_eq!(read(text).as_deref(), Ok("2026-03-21T00:00:00Z"), "{text}");
        }
        assert!(read("01/02/2026").unwrap_err().contains("2026-02-01 or 2026-01-02"));
        assert!(read("soon").is_err() && read("2026-02-30").is_err() && read("1/2/26").is_err());
    }
}
