//! Dates as people type them.

use std::ops::RangeInclusive;

const DAY: i64 = 24 * 60 * 60;

/// The seconds since 1970 that a date covers: a whole day in UTC, or the moment that it names.
pub fn period(text: &str) -> Result<RangeInclusive<i64>, String> {
    let parse = |text: &str| {
        gix::date::parse(text, Some(gix::date::ZonedDateTime::now())).ok().map(|time| time.seconds)
    };
    let text = text.trim();
    let numbers: Option<Vec<u32>> =
        text.split(['-', '/', '.']).map(|part| part.parse().ok()).collect();
    let day = |year, month, day| parse(&format!("{year:04}-{month:02}-{day:02} 00:00:00 +0000"));
    let start = match numbers.as_deref() {
        Some(&[year @ 1000..=9999, month, number]) => day(year, month, number),
        Some(
            &[number @ 13..=31, month, year @ 1000..=9999]
            | &[month, number @ 13..=31, year @ 1000..=9999],
        ) => day(year, month, number),
        Some([_, _, _]) => {
            return Err("the day and the month could be either; write it as 2024-03-01".to_owned());
        }
        Some(_) => None,
        None => return parse(text).map(|moment| moment..=moment).ok_or_else(unknown),
    };
    start.map(|start| start..=start + DAY - 1).ok_or_else(unknown)
}

fn unknown() -> String {
    "write a date as 2024-03-01, 2024-03-01T12:00:00+01:00 or \"2 weeks ago\"".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_read_in_any_spelling_that_is_not_ambiguous() {
        for text in ["1970-01-20", "1970/1/20", "20.01.1970", "01/20/1970"] {
            assert_eq!(period(text), Ok(19 * DAY..=20 * DAY - 1), "{text}");
        }
        assert_eq!(period("1970-01-02T01:00:00+01:00"), Ok(DAY..=DAY));
        for text in ["01/02/1970", "1970-02-30", "soon"] {
            assert!(period(text).is_err(), "{text}");
        }
    }
}
