//! Removes the white space that does not change the meaning of a text.

use smol_str::{SmolStr, SmolStrBuilder};

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Whether the text has only white space and backslashes that continue a line. A space outside
/// ASCII does not count as white space, because most compilers reject it.
pub(super) fn is_blank(mut text: &str) -> bool {
    loop {
        text = text.trim_ascii_start();
        match text.strip_prefix('\\') {
            Some(rest) if rest.starts_with(['\r', '\n']) => text = rest,
            _ => return text.is_empty(),
        }
    }
}

/// Removes all white space, except for a single space wherever it separates two words.
pub(super) fn without_spaces(text: &str) -> SmolStr {
    if !text.bytes().any(|byte| byte.is_ascii_whitespace()) {
        return text.into();
    }
    let mut label = SmolStrBuilder::new();
    let mut after_word = false;
    for piece in text.split_ascii_whitespace() {
        if after_word && piece.starts_with(is_word) {
            label.push(' ');
        }
        label.push_str(piece);
        after_word = piece.ends_with(is_word);
    }
    label.finish()
}

pub(super) fn without_indentation(text: &str) -> SmolStr {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n").into()
}

/// The length of the string at the start of the text, up to the next unescaped `quote`.
pub(super) fn quoted_length(text: &str, quote: &str) -> usize {
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(quote.len()) {
        if !is_escaped && text[at..].starts_with(quote) {
            return at + quote.len();
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}

/// Whether this is JSX's way to keep a space at the end of a line.
pub(super) fn is_explicit_space(text: &str) -> bool {
    matches!(text, "{\" \"}" | "{' '}")
}

/// The text between two tags as JSX renders it. White space around a line break is dropped at
/// the ends of the text, and is one space within it.
pub(super) fn of_markup(text: &str) -> SmolStr {
    let render = |piece: &str| {
        let last = piece.matches('\n').count();
        let lines = piece.split('\n').enumerate().map(|(number, mut line)| {
            if number > 0 {
                line = line.trim_ascii_start();
            }
            if number < last { line.trim_ascii_end() } else { line }
        });
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let pieces = text.split("{\" \"}").flat_map(|piece| piece.split("{' '}"));
    pieces.map(render).collect::<Vec<_>>().join(" ").into()
}
