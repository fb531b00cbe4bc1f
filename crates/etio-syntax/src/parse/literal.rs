//! Normalises literals, so that two spellings of the same value compare equal.

use std::borrow::Cow;
use std::ops::Range;

use smol_str::SmolStr;

use super::whitespace::is_word;
use crate::language::Table;

/// Stands for interpolated code in a string's value. In the string's label it becomes `{}`.
const HOLE: &str = "\0";

/// Returns the canonical spelling of a literal.
pub(super) fn value(text: &str, table: &Table) -> SmolStr {
    if is_number(text) && table.has_equal_numbers {
        return plain_number(text).into();
    }
    let text =
        if text.contains('\r') { Cow::from(text.replace("\r\n", "\n")) } else { text.into() };
    match table.has_equal_quotes.then(|| in_double_quotes(&text, table)).flatten() {
        Some(requoted) => requoted.into(),
        None => text.into(),
    }
}

/// The canonical spelling of the string at `span`, in which the `holes` are interpolated code.
pub(super) fn value_around(
    source: &str,
    span: Range<usize>,
    holes: &[Range<usize>],
    table: &Table,
) -> SmolStr {
    let mut text = String::new();
    let mut from = span.start;
    for hole in holes {
        text.extend([&source[from..hole.start], HOLE]);
        from = hole.end;
    }
    value(&(text + &source[from..span.end]), table)
}

/// The label of a literal. A number is shown as written, and anything else in canonical spelling.
pub(super) fn label(written: &str, value: SmolStr) -> SmolStr {
    if is_number(written) && !written.contains(char::is_whitespace) {
        written.into()
    } else if value.contains(HOLE) || value.ends_with(char::is_whitespace) {
        value.trim_end().replace(HOLE, "{}").into()
    } else {
        value
    }
}

/// Returns the `a` of `"a"`, if it is a valid name without its quotes.
pub(super) fn as_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    (!name.is_empty() && !is_number(name) && name.chars().all(is_word)).then_some(name)
}

fn is_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|it: char| it.is_ascii_digit())
}

/// Puts a number in lower case, without the zeros and the plus sign that formatters add or drop.
fn plain_number(text: &str) -> String {
    let text = text.to_ascii_lowercase();
    if text.starts_with("0x") {
        return text;
    }
    let text = text.replace("e+", "e");
    let Some((whole, rest)) = text.split_once('.') else { return text };
    let digits = rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len());
    let (fraction, suffix) = rest.split_at(digits);
    let whole = if whole.is_empty() { "0" } else { whole };
    format!("{whole}.{}{suffix}", fraction.trim_end_matches('0'))
}

/// Puts the digits of `\xAB` and `\u00AB` in lower case. Byte strings have only `\x` escapes.
fn with_plain_escapes(content: &str, is_bytes: bool) -> Cow<'_, str> {
    let mut plain = Cow::from(content);
    let mut escaped_to = 0;
    for (at, _) in content.match_indices('\\') {
        if at < escaped_to {
            continue;
        }
        escaped_to = at + 2;
        let digits = match content.as_bytes().get(at + 1) {
            Some(b'x') => at + 2..at + 4,
            Some(b'u') if !is_bytes => at + 2..at + 6,
            Some(b'U') if !is_bytes => at + 2..at + 10,
            _ => continue,
        };
        if content.get(digits.clone()).is_some() {
            plain.to_mut()[digits].make_ascii_lowercase();
        }
    }
    plain
}

/// Rewrites `'it\'s'` as `"it's"`, so that a formatter's choice of quotes does not count as a
/// change. Returns `None` if the text is not in quotes, or is a raw string that cannot be put in
/// double quotes.
fn in_double_quotes(text: &str, table: &Table) -> Option<String> {
    let (prefix, quoted) = text.split_at(text.find(|it: char| !it.is_ascii_alphabetic())?);
    let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|it| quoted.starts_with(it))?;
    let double = &"\"\"\""[..quote.len()];
    let content = quoted.strip_prefix(quote)?.strip_suffix(quote)?;
    // In `U'a'` and `F'a'`, neither the `u` nor the letter case means anything.
    let prefix =
        &prefix.to_ascii_lowercase().replace('u', "").replace("br", "rb").replace("fr", "rf");
    let has_escapes = table.has_equal_escapes && !prefix.contains('r');
    let content = &if has_escapes {
        with_plain_escapes(content, prefix.contains('b'))
    } else {
        content.into()
    };
    if !content.contains(['\'', '"']) || quote.len() > 1 {
        return Some([prefix, double, content, double].concat());
    }
    if prefix.contains('r') {
        let has_bare_quote = content.replace("\\\\", "").replace("\\\"", "").contains('"');
        return (!has_bare_quote).then(|| [prefix, double, content, double].concat());
    }
    let mut requoted = [prefix, double].concat();
    let mut characters = content.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => requoted += "\\\"",
            '\\' => match characters.next()? {
                '\'' => requoted.push('\''),
                escaped => requoted.extend(['\\', escaped]),
            },
            _ => requoted.push(character),
        }
    }
    Some(requoted + double)
}
