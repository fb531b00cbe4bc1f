//! Colours, and escaping of untrusted text, such as source code and commit subjects.

use anstyle::{AnsiColor, Style};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();
pub const PLACE: Style = AnsiColor::Cyan.on_default();

/// The text on one line. Characters that could move the cursor or reorder the text are escaped.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => safe.push_str("    "),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                safe.extend(character.escape_unicode())
            }
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// Like [`escaped`], but line breaks stay.
pub fn escaped_lines(text: &str) -> String {
    text.lines().map(escaped).collect::<Vec<_>>().join("\n")
}

/// Like [`escaped`], but tabs stay.
pub(crate) fn escaped_but_tabs(text: &str) -> String {
    text.split('\t').map(escaped).collect::<Vec<_>>().join("\t")
}

/// Like [`escaped`], and cut short after `width` characters.
pub fn clipped(text: &str, width: usize) -> String {
    let safe = escaped(text);
    match safe.char_indices().nth(width) {
        Some((end, _)) => format!("{}...", &safe[..end]),
        None => safe,
    }
}

pub(crate) fn is_commit_id(name: &str) -> bool {
    name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Cuts a full commit id to `digits`, and leaves any other name as it is.
pub(crate) fn abbreviated(name: &str, digits: usize) -> &str {
    if is_commit_id(name) { &name[..digits] } else { name }
}

/// Abbreviates a commit id as git does.
pub(crate) fn short(name: &str) -> &str {
    abbreviated(name, 7)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped() {
        assert_eq!(escaped("é\u{1b}[2J\n\u{9b}\u{202e}"), r"é\u{1b}[2J\n\u{9b}\u{202e}");
        assert_eq!(clipped("ééé\n", 2), "éé...");
    }
}
