//! The age of a commit in round numbers, as in "9 days ago".

use etio_core::counted;

const DAY: i64 = 86_400;
/// An age is given in the largest unit of which it has at least two.
const UNITS: [(i64, &str); 5] =
    [(365 * DAY, "year"), (30 * DAY, "month"), (DAY, "day"), (3600, "hour"), (60, "minute")];

pub(super) fn of(seconds: i64) -> String {
    match UNITS.into_iter().find(|&(length, _)| seconds >= 2 * length) {
        Some((length, unit)) => counted((seconds / length) as usize, unit) + " ago",
        None => "just now".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_largest_unit_that_fits_twice() {
        let ages = [-5, 30 * 3600, 9 * DAY, 400 * DAY].map(of);
        assert_eq!(ages, ["just now", "30 hours ago", "9 days ago", "13 months ago"]);
    }
}
