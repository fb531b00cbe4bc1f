//! The number of occurrences that a part of a pattern requires.

use std::ops::RangeInclusive;

pub(super) type Count = RangeInclusive<usize>;

pub(super) fn describe_count(count: &Count) -> String {
    match (*count.start(), *count.end()) {
        (0, 0) => "none".to_owned(),
        (min, max) if min == max => format!("exactly {min}"),
        (min, usize::MAX) => format!("at least {min}"),
        (0, max) => format!("at most {max}"),
        (min, max) => format!("{min} to {max}"),
    }
}
