//! The label of a literal: its text, less what does not change its value.

use std::borrow::Cow;
use std::ops::Range;

use smol_str::SmolStr;

use crate::language::Table;

/// What stands in a string's label for the code that it interpolates.
const HOLE: &str = "{}";

pub(super) fn label(text: &str, table: &Table) -> SmolStr {
    let text = text.trim_end();
    let text = if text.contains('\r') { Cow::from(text.replace('\r', "")) } else { text.into() };
    match table.has_equal_quotes.then(|| in_double_quotes(&text)).flatten() {
        Some(requoted) => requoted.into(),
        None => text.into(),
    }
}

/// The label of a string at `span`, of which the `holes` are code.
pub(super) fn label_around(
    source: &str,
    span: Range<usize>,
    holes: &[Range<usize>],
    table: &Table,
) -> SmolStr {
    let (mut text, mut from) = (String::new(), span.start);
    for hole in holes {
        text.extend([&source[from..hole.start], HOLE]);
        from = hole.end;
    }
    label(&(text + &source[from..span.end]), table)
}

/// `'it\'s'` as `"it's"`, so that a formatter's choice of quotes is no change. `None` for a text
/// that is not in single quotes, or is raw and holds a quote.
fn in_double_quotes(text: &str) -> Option<String> {
    let (prefix, quoted) = text.split_at(text.find(|it: char| !it.is_ascii_alphabetic())?);
    let (single, double) = if quoted.starts_with("'''") { ("'''", "\"\"\"") } else { ("'", "\"") };
    let content = quoted.strip_prefix(single)?.strip_suffix(single)?;
    if !content.contains(['\'', '"']) || single.len() > 1 {
        return Some([prefix, double, content, double].concat());
    }
    if prefix.contains(['r', 'R']) {
        return None;
    }
    let (mut requoted, mut characters) = ([prefix, double].concat(), content.chars());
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
