//! Which values are worth masking.

use crate::is_among;

const MIN_LENGTH: usize = 6;
const MIN_DIGITS: usize = 8;
const MIN_PHRASE_LENGTH: usize = 8;
/// Defaults, placeholders and the values of switches. Masking them would hide ordinary words.
const COMMON: &str = "12345678 123456789 always anonymous bearer changeit changeme database default \
    development disable disabled django docker enable enabled example foobar ignore invalid \
    localhost mariadb missing mongodb optional passwd password placeholder postgres postgresql \
    private production public python rabbitmq required secret staging string testing \
    undefined unknown unused username";

/// Whether a value differs enough from ordinary text to be masked when its name looks secret.
pub(crate) fn is_maskable(value: &str) -> bool {
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_reference = ["${", "$(", "{{"].iter().any(|start| value.starts_with(start));
    value.len() >= if is_number { MIN_DIGITS } else { MIN_LENGTH }
        && value.chars().any(char::is_alphanumeric)
        && !is_common(value)
        && !is_reference
        && !is_path(value)
}

pub(crate) fn is_common(value: &str) -> bool {
    is_among(&value.to_lowercase(), COMMON)
}

/// Whether a value looks like a password or a key, whatever its name.
pub(crate) fn looks_random(value: &str) -> bool {
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    // A value in one letter case with a dot is usually a host, a version or a module.
    let is_varied = has_both_cases || value.len() >= 16 && !value.contains('.');
    value.len() >= 8
        && is_varied
        && has_letter_and_digit(value.as_bytes())
        && !value.contains(char::is_whitespace)
        && !value.contains("://")
// A leading colon marks the end of a test id such as `test_cart.py::TestSum2`.
        && !value.starts_with(':')
        && is_maskable(value)
}

/// Whether a piece of data is unlikely to appear in a message by chance, like a full name, an
/// address or an account number. A single word, a short number, a path and a test id may well
/// appear.
pub(crate) fn is_distinctive(value: &str) -> bool {
    let has_several_parts = value.len() >= MIN_PHRASE_LENGTH && value.contains([' ', '@']);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    (has_several_parts || digits >= MIN_DIGITS || looks_random(value))
        && is_maskable(value)
        && !value.contains("::")
}

pub(crate) fn has_letter_and_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_alphabetic) && text.iter().any(u8::is_ascii_digit)
}

/// A key in Base64 may begin with a slash too, but it has capitals and none of `.`, `_` and `-`.
fn is_path(value: &str) -> bool {
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && (value.contains(['.', '_', '-']) || !value.contains(char::is_uppercase))
}
