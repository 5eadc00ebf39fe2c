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
    let read = |format: &str| Date::strptime(format, &plain).ok().filter(|it| it.year() >= 1000);
    let either = |formats: [&str; 2]| formats.into_iter().find_map(read);
    let known = UNAMBIGUOUS.into_iter().find_map(read).or_else(|| plain.parse().ok());
    match (known, either(["%d/%m/%Y", "%d-%m-%Y"]), either(["%m/%d/%Y", "%m-%d-%Y"])) {
        (None, Some(one), Some(other)) if one != other => {
            Err(format!("`{text}` could be {one} or {other}; write it in that form"))
        }
        (known, one, other) => known
            .or(one)
            .or(other)
            .ok_or_else(|| format!("`{text}` is not a date; write 2026-03-01 or 2026-03-01T14:30")),
    }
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
        Some(day(date).ok()?.to_datetime(format!("{time:0>5}").parse().ok()?))
    };
    let local = match iso.parse::<DateTime>().ok().or_else(with_time) {
        Some(local) => local,
        None => day(text)?.into(),
    };
    let zoned = local.to_zoned_datetime(zone.clone());
    zoned.map(|it| it.timestamp()).map_err(|_| format!("`{text}` is out of range"))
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
        let read = |text| moment(text, &TimeZone::UTC).map(|it| it.to_string());
        let days = "2026-03-21|2026-3-21|2026/03/21|21.03.2026|21/03/2026|3/21/2026|21 Mar 2026\
                    |March 21, 2026|20260321|2026-03-21 00:00|2026/03/21 0:00|2026-03-21 02:00:00 +02:00";
        for text in days.split('|') {
            assert_eq!(read(text).as_deref(), Ok("2026-03-21T00:00:00Z"), "{text}");
        }
        assert!(read("01/02/2026").unwrap_err().contains("2026-02-01 or 2026-01-02"));
        assert!(read("soon").is_err() && read("2026-02-30").is_err() && read("1/2/26").is_err());
    }
}
