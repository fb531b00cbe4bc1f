//! Removes newer rows from test tables, since they may use names that an older revision lacks.
//!
//! Only the siblings of a row that names a wanted subtest are removed. They would not have run
//! anyway.

use std::collections::BTreeSet;
use std::ops::Range;

use super::declarations::{Token, blanked, tokens};

/// An element of a composite literal, or a statement `t.Run(...)`.
struct Row {
    span: Range<usize>,
    /// The index of the bracket that encloses the row.
    table: usize,
    is_call: bool,
    is_wanted: bool,
}

/// `subtests` are full names, such as `TestSum/no_items`. `older` is the older revision's test
/// code.
pub(super) fn without_newer_rows(text: &str, subtests: &[&str], older: &str) -> String {
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    let known = BTreeSet::from_iter(tokens(older).into_iter().map(|token| token.text));
    let is_new_name =
        |token: &Token| token.text.starts_with(char::is_alphabetic) && !known.contains(token.text);
    let older = squeezed(older);
    let rows = rows(&tokens(text), subtests);
    let wanted = Vec::from_iter(rows.iter().filter(|row| row.is_wanted));
    let is_removable = |row: &&Row| {
        let is_data = |other: &&Row| !other.is_call && other.span.contains(&row.span.start);
        let holds = |other: &&Row| row.span.contains(&other.span.start);
        wanted.iter().any(|other| other.table == row.table)
            && !wanted.iter().any(|other| is_data(other) || holds(other))
            && !older.contains(&squeezed(&text[row.span.clone()]))
            // A row that compiles stays, since the wanted subtest may depend on the whole table.
            && tokens(&text[row.span.clone()]).iter().any(is_new_name)
    };
    blanked(text, rows.iter().filter(is_removable).map(|row| row.span.clone()).collect())
}

/// Whether the subtest is named by a string in the text, rather than by its position in a table.
pub(super) fn has_own_name(text: &str, subtest: &str) -> bool {
    let is_numbered =
        subtest.split('/').any(|part| part.contains('#') || part.parse::<u64>().is_ok());
    !is_numbered && rows(&tokens(text), &[subtest]).iter().any(|row| row.is_wanted)
}

fn names(token: &Token, subtests: &[&str]) -> bool {
    token.string().filter(|text| !text.is_empty()).is_some_and(|text| {
        let part = format!("/{}/", text.replace(' ', "_"));
        subtests.iter().any(|subtest| format!("{subtest}/").contains(&part))
    })
}

fn rows(tokens: &[Token], subtests: &[&str]) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => {
                let (Some(start), Some(&table)) = (open.pop(), open.last()) else { continue };
                let Some((first, last, is_call)) = extent(tokens, start, index) else { continue };
                let mut row_tokens =
                    tokens[first..last].iter().filter(|it| it.depth <= token.depth + 1);
                let is_wanted = row_tokens.any(|token| names(token, subtests));
                let span = tokens[first].start..tokens[last].end();
                rows.push(Row { span, table, is_call, is_wanted });
            }
            _ => {}
        }
    }
    rows
}

/// If these brackets belong to a row, returns its first and last token, and whether it is a call.
fn extent(tokens: &[Token], open: usize, close: usize) -> Option<(usize, usize, bool)> {
    let before = |count: usize| open.checked_sub(count).map_or("", |index| tokens[index].text);
    let has_comma = tokens.get(close + 1).is_some_and(|token| token.text == ",");
    let last = close + usize::from(has_comma);
    match [before(3), before(2), before(1), tokens[open].text] {
        [_, _, "{" | ",", "{"] => Some((open, last, false)),
        ["{" | ",", key, ":", "{"] if key.starts_with(['"', '`']) => Some((open - 2, last, false)),
        [name, ".", "Run", "("]
            if !name.is_empty()
                && tokens[open - 3].begins_line
                && tokens[open + 1].string().is_some() =>
        {
            Some((open - 3, close, true))
        }
        _ => None,
    }
}
