//! Numbers in the forms that people read.

/// `share` is between 0 and 1.
pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// Puts a comma between the thousands, as in `360,600`.
pub(crate) fn with_commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}
