//! Extracts the message of a TAP failure from its YAML block or from comments.

use std::collections::{HashMap, VecDeque};

const MAX_MESSAGE_LINES: usize = 40;
/// These keys say where or when a test failed, but not how.
const LOCATION_KEYS: [&str; 12] = [
    "at",
    "code",
    "duration_ms",
    "failureType",
    "file",
    "line",
    "location",
    "name",
    "severity",
    "source",
    "stack",
    "type",
];

/// Bats begins the lines of a stack trace with these.
const STACK_PREFIXES: [&str; 4] =
    ["(from function ", "(in test file ", "from function ", "in test file "];

/// Many runners write blocks that are not valid YAML, so this reads line by line. The block's own
/// indentation has already been removed.
pub(super) fn message_of_block(block: &[&str]) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut is_kept = true;
    let mut awaits_value = false;
    for line in block {
        let Some((key, value)) = line.split_once(':').filter(|_| !line.starts_with(' ')) else {
            match lines.last_mut().filter(|_| std::mem::take(&mut awaits_value)) {
                Some(key) => *key += line.trim(),
                None => lines.extend(is_kept.then(|| line.trim().to_owned())),
            }
            continue;
        };
        is_kept = !LOCATION_KEYS.contains(&key);
        let value = value.trim();
        let is_below = value.starts_with(['|', '>']) && value.len() <= 3;
        awaits_value = false;
        match key {
            "message" | "error" if is_below => {}
            "message" | "error" => lines.push(unquoted(value).to_owned()),
            _ if is_kept && is_below => {
                lines.push(format!("{key}: "));
                awaits_value = true;
            }
            _ if is_kept => lines.push(line.trim().to_owned()),
            _ => {}
        }
    }
    message_of(&Vec::from_iter(lines.iter().map(String::as_str)))
}

fn unquoted(value: &str) -> &str {
    let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    within('\'').or(within('"')).unwrap_or(value)
}

pub(super) fn milliseconds_of_block(block: &[&str]) -> Option<u64> {
    let value = block.iter().find_map(|line| line.strip_prefix("duration_ms:"))?;
    Some(value.trim().parse::<f64>().ok()? as u64)
}

pub(super) fn message_of(lines: &[&str]) -> String {
    let is_informative =
        |line: &&str| !line.is_empty() && !STACK_PREFIXES.iter().any(|it| line.starts_with(it));
    let lines = lines.iter().map(|line| line.trim()).filter(is_informative);
    Vec::from_iter(lines.take(MAX_MESSAGE_LINES)).join("\n")
}

/// Perl's tests explain a failure on standard error, which a harness passes on before the TAP that
/// it belongs to. So these comments are matched by the test's name, and not by their position.
#[derive(Default)]
pub(super) struct NamedComments<'t> {
    by_name: HashMap<&'t str, VecDeque<Vec<&'t str>>>,
    current: Option<&'t str>,
}

impl<'t> NamedComments<'t> {
    pub(super) fn take(&mut self, comment: &'t str) {
        let text = comment.trim();
        let name = match text.strip_prefix("Failed test ") {
            Some(rest) if rest.starts_with("at ") => Some(""),
            rest => rest.and_then(|rest| rest.strip_prefix('\'')?.strip_suffix('\'')),
        };
        if let Some(name) = name {
            self.by_name.entry(name).or_default().push_back(Vec::new());
            self.current = Some(name);
        } else if text.starts_with("Looks like ") || text.starts_with("Failed (TODO) ") {
            self.current = None;
        }
        let lines = self.current.and_then(|name| self.by_name.get_mut(name)?.back_mut());
        // A failure's lines are indented further than the notes of later tests, which have a single
        // space.
        if let Some(lines) = lines.filter(|_| comment.starts_with("  ")) {
            lines.push(text);
        }
    }

    /// The message and the full text for the next failing test of this name.
    pub(super) fn next_of(&mut self, name: &str) -> Option<(String, String)> {
        let mut lines = self.by_name.get_mut(name)?.pop_front()?;
        let details = lines.join("\n");
        lines.retain(|line| !line.starts_with("Failed test ") && !line.starts_with("at "));
        Some((message_of(&lines).replace("\nexpected: ", ", expected: "), details))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_below_its_key_is_joined_to_it() {
        let block =
            ["expected: |-", "  { a: 1 }", "actual: |-", "  { a: 2 }", "stack: |-", "  Error"];
        assert_eq!(message_of_block(&block), "expected: { a: 1 }\nactual: { a: 2 }");
    }
}
