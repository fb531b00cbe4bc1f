//! Picks the expected and the actual value out of a failure message.

use etio_why::FailureSummary;

/// Test runners put one of these labels before each side of a failed comparison.
const LABELS: [&str; 9] =
    ["actual", "but", "but was", "expected", "got", "left", "received", "right", "want"];
const MAX_SIDES: usize = 2;

/// The lines after the first that hold the expected and the actual value, and the number of
/// lines that remain.
pub(super) fn expected_and_got(failure: &FailureSummary) -> (Vec<&str>, usize) {
    let lines = failure.message.lines().map(str::trim).filter(|line| !line.is_empty()).skip(1);
    let is_side = |line: &&str| {
        let Some((label, value)) = line.split_once(':') else { return false };
        !value.is_empty() && LABELS.iter().any(|it| label.trim_end().eq_ignore_ascii_case(it))
    };
    let mut sides = Vec::from_iter(lines.clone().filter(is_side).take(MAX_SIDES));
    // A first line that ends with a colon says nothing without what follows.
    if sides.is_empty()
        && failure.message.lines().next().is_some_and(|it| it.trim_end().ends_with(':'))
    {
        sides.extend(lines.clone().take(MAX_SIDES));
    }
    let others = lines.count() - sides.len();
    (sides, others)
}
