//! Hides the code in the description of a mutation, for mutations of private files.

use etio_secrets::MASK;

/// The description quotes code in backticks. The code may contain backticks too, so everything from
/// the first backtick to the last is masked.
pub(super) fn without_quoted_code(description: &str) -> String {
    match description.find('`').zip(description.rfind('`')) {
        Some((first, last)) if first < last => {
            format!("{}{MASK}{}", &description[..=first], &description[last..])
        }
        _ => description.to_owned(),
    }
}
