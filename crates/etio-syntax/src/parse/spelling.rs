//! Text without the white space that means nothing.

use smol_str::{SmolStr, SmolStrBuilder};

/// Symbols that are another operator when they touch.
const FUSING_PAIRS: &str =
    "++ -- && || << >> <= >= == != += -= *= /= %= &= |= ^= -> ## :: /* // ..";

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Whether it is only white space, and backslashes that continue a line.
pub(super) fn is_blank(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        match text.strip_prefix('\\') {
            Some(rest) if rest.starts_with(['\r', '\n']) => text = rest,
            _ => return text.is_empty(),
        }
    }
}

/// The text with white space only where it keeps two words apart.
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

/// Code that the grammar leaves as text, such as the body of a C macro, without its comments, and
/// with a space only where two tokens would otherwise be one.
pub(super) fn of_unparsed_code(code: &str) -> SmolStr {
    let code = code.replace("\\\r\n", "").replace("\\\n", "");
    let mut text = String::new();
    let mut rest = code.as_str();
    let mut is_apart = false;
    while let Some(first) = rest.chars().next() {
        let (length, is_space) = match first {
            '"' | '\'' => (quoted_length(rest, first), false),
            _ if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), true),
            _ if rest.starts_with("/*") => {
                (rest[2..].find("*/").map_or(rest.len(), |at| at + 4), true)
            }
            _ => (first.len_utf8(), first.is_whitespace()),
        };
        if !is_space {
            if is_apart && text.chars().next_back().is_some_and(|last| would_fuse(last, first)) {
                text.push(' ');
            }
            text += &rest[..length];
        }
        is_apart = is_space;
        rest = &rest[length..];
    }
    text.into()
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(1) {
        if character == quote && !is_escaped {
            return at + 1;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}

fn would_fuse(left: char, right: char) -> bool {
    let is_number = |digit: char, other| digit.is_ascii_digit() && other == '.';
    is_word(left) && is_word(right)
        || matches!(left, 'L' | 'u' | 'U' | '8' | 'R') && matches!(right, '"' | '\'')
        || is_number(left, right)
        || is_number(right, left)
        || FUSING_PAIRS.split(' ').any(|pair| pair.chars().eq([left, right]))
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
