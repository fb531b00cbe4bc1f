//! Parses dates in the many formats that people and tools write.

use std::ops::RangeInclusive;

use jiff::fmt::strtime;
use jiff::tz::Offset;

const DAY: i64 = 24 * 60 * 60;

/// The time formats that git, issue trackers and spreadsheets write. A time without a zone is UTC.
const TIME_FORMATS: [&str; 10] = [
    "%H:%M:%S%.f%z",
    "%H:%M:%S%.f%:z",
    "%H:%M:%S%.f %z",
    "%H:%M:%S%.f %:z",
    "%H:%M:%S%.f",
    "%H:%M%:z",
    "%H:%M",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%I:%M%p",
];
const DATE_TIME_FORMATS: [&str; 4] =
    ["%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %Y %z", "%d/%b/%y %I:%M %p", "%d/%b/%y %H:%M"];
const DATE_FORMATS: [&str; 6] =
    ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y"];

/// The day of a moment, in UTC, as `2024-03-01`.
pub(crate) fn day(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds)
        .map(|it| it.strftime("%F").to_string())
        .unwrap_or_default()
}

/// The seconds since 1970 that a date covers: a whole day in UTC, or the moment that it names.
pub fn period(text: &str) -> Result<RangeInclusive<i64>, String> {
    let text = text.trim().trim_end_matches(" UTC").trim_end_matches('Z');
    let (first, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let whole_day = |start| start..=start + DAY - 1;
    let moment = match numeric_day(first)? {
        Some(day) if time.is_empty() => {
            return parse_any(["%F"], &day).map(whole_day).ok_or_else(unknown_format);
        }
        Some(day) => parse_any(
            TIME_FORMATS.map(|pattern| format!("%F {pattern}")),
            &format!("{day} {}", time.trim()),
        ),
        None if text.ends_with(" ago") || text == "yesterday" => {
            gix::date::parse(text, Some(gix::date::ZonedDateTime::now())).ok().map(|it| it.seconds)
        }
        None => parse_any(DATE_TIME_FORMATS, text),
    };
    moment
        .map(|moment| moment..=moment)
        .or_else(|| parse_any(DATE_FORMATS, text).map(whole_day))
        .ok_or_else(unknown_format)
}

/// Rewrites a date of three numbers as `2024-03-01`. Other text gives `None`, and an ambiguous date
/// an error.
fn numeric_day(text: &str) -> Result<Option<String>, String> {
    let numbers: Option<Vec<u32>> =
        text.split(['-', '/', '.']).map(|part| part.parse().ok()).collect();
    match numbers.as_deref() {
        Some(
            &[year @ 1000..=9999, month, day]
            | &[day @ 13..=31, month, year @ 1000..=9999]
            | &[month, day @ 13..=31, year @ 1000..=9999],
        ) => Ok(Some(format!("{year}-{month:02}-{day:02}"))),
        Some([_, _, 1000..=9999]) => {
            Err("the day and the month could be either way round; write the date as 2024-03-01"
                .to_owned())
        }
        Some([_, _, _]) => {
            Err("the year needs four digits; write the date as 2024-03-01".to_owned())
        }
        _ => Ok(None),
    }
}

fn parse_any(formats: impl IntoIterator<Item = impl AsRef<[u8]>>, text: &str) -> Option<i64> {
    let parts = formats.into_iter().find_map(|pattern| strtime::parse(pattern, text).ok())?;
    let offset = parts.offset().unwrap_or(Offset::UTC);
    Some(offset.to_timestamp(parts.to_datetime().ok()?).ok()?.as_second())
}

fn unknown_format() -> String {
    "write a date as 2024-03-01, 2024-03-01T12:00:00+01:00 or \"2 weeks ago\"".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_read_in_any_spelling_that_is_not_ambiguous() {
        for text in ["1970-01-20", "1970/1/20", "20.01.1970", "01/20/1970", "20 Jan 1970"] {
            assert_eq!(period(text), Ok(19 * DAY..=20 * DAY - 1), "{text}");
        }
        for text in [
            "1970-01-02T01:00:00+01:00",
            "1970-01-02T01:00:00.000+0100",
            "1970-01-02T00:00:00",
            "1970-01-02T00:00:00.000Z",
            "1970-01-02 00:00:00 UTC",
            "Fri, 2 Jan 1970 01:00:00 +0100",
            "1970/01/02 12:00 AM",
            "02/Jan/70 12:00 AM",
        ] {
            assert_eq!(period(text), Ok(DAY..=DAY), "{text}");
        }
        for text in
            ["01/02/1970", "01/02/1970 10:00", "21/10/20 10:00", "1970-02-30", "soon", "Fixed 3"]
        {
            assert!(period(text).is_err(), "{text}");
        }
    }
}
