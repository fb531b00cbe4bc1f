//! Reads the Callgrind format, version 1. It has the calls between functions, but no calling
//! contexts.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::profile::Profile;

const UNKNOWN: &str = "???";

#[derive(Default)]
struct CallgrindParser<'t> {
    profile: Profile,
    /// `(3) name` defines a short form for a name. Files, functions and objects are numbered
    /// separately.
    short_forms: FxHashMap<(u8, &'t str), &'t str>,
    /// The column of a cost line that holds the line number, if there is one.
    line_column: Option<usize>,
    last_line: i64,
    object: &'t str,
    file: &'t str,
    /// The file of the current cost lines, which differs from `file` in inlined code.
    current_file: &'t str,
    function: Option<usize>,
    callee_object: Option<&'t str>,
    callee_file: Option<&'t str>,
    callee: Option<&'t str>,
    edges: BTreeMap<(usize, usize), u64>,
}

pub(super) fn read(text: &str) -> Result<Profile, String> {
    let mut reader = CallgrindParser { line_column: Some(0), ..CallgrindParser::default() };
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        reader
            .take(line)
            .ok_or_else(|| format!("line {number} is not in the Callgrind format: {line}"))?;
    }
    // Valgrind always ends with the totals, but other writers may omit them.
    if text.contains("\ncreator: callgrind") && !text.contains("\ntotals:") {
        return Err("it is cut off before its totals".to_owned());
    }
    if reader.profile.functions.is_empty() {
        return Err("it has no function".to_owned());
    }
    Ok(reader.into_tree())
}

impl<'t> CallgrindParser<'t> {
    fn take(&mut self, line: &'t str) -> Option<()> {
        if line.starts_with(|c: char| c.is_ascii_digit() || "+-*".contains(c)) {
            return self.take_cost(line);
        }
        let Some(at) = line.find(['=', ':']).filter(|_| !line.starts_with('#')) else {
            return (line.is_empty() || line.starts_with('#')).then_some(());
        };
        let value = line[at + 1..].trim();
        match &line[..=at] {
            "positions:" => self.line_column = value.split_whitespace().position(|it| it == "line"),
            "ob=" => self.object = self.name(b'o', value)?,
            "fl=" => {
                self.file = self.name(b'f', value)?;
                self.current_file = self.file;
            }
            "fi=" | "fe=" => self.current_file = self.name(b'f', value)?,
            "fn=" => {
                let name = self.name(b'n', value)?;
                self.current_file = self.file;
                self.function = Some(self.function(name, self.file, self.object));
            }
            "cob=" => self.callee_object = Some(self.name(b'o', value)?),
            "cfi=" | "cfl=" => self.callee_file = Some(self.name(b'f', value)?),
            "cfn=" => self.callee = Some(self.name(b'n', value)?),
            "jfi=" => drop(self.name(b'f', value)?.len()),
            "jfn=" => drop(self.name(b'n', value)?.len()),
            "calls=" => {
                let file = self.callee_file.take().unwrap_or(self.current_file);
                let object = self.callee_object.take().unwrap_or(self.object);
                let edge = (self.function?, self.function(self.callee?, file, object));
                let count = self.edges.entry(edge).or_default();
                *count = count.saturating_add_signed(number(value.split_whitespace().next()?)?);
            }
            _ => {}
        }
        Some(())
    }

    fn take_cost(&mut self, line: &str) -> Option<()> {
        let Some(column) = self.line_column else { return Some(()) };
        let position = line.split_whitespace().nth(column)?;
        self.last_line = match position.split_at_checked(1)? {
            ("*", _) => self.last_line,
            ("+", step) => self.last_line.checked_add(number(step)?)?,
            ("-", step) => self.last_line.checked_sub(number(step)?)?,
            _ => number(position)?,
        };
        if let (Some(function), Ok(line @ 1..)) = (self.function, u32::try_from(self.last_line))
            && self.current_file == self.file
        {
            self.profile.lines.push((function, line));
        }
        Some(())
    }

    fn name(&mut self, space: u8, value: &'t str) -> Option<&'t str> {
        let short = value.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        match short.filter(|(id, _)| id.parse::<u64>().is_ok()) {
            Some((id, "")) => self.short_forms.get(&(space, id)).copied(),
            Some((id, name)) => {
                Some(*self.short_forms.entry((space, id)).insert_entry(name.trim()).get())
            }
            None => Some(value),
        }
    }

    /// Drops the recursion depth or the caller, which may follow the name after an apostrophe.
    fn function(&mut self, name: &str, file: &str, object: &str) -> usize {
        let file = if file == UNKNOWN || file.is_empty() { object } else { file };
        let name = name.split('\'').next().unwrap_or(name);
        self.profile.function(name, Some(file).filter(|it| !it.is_empty()), 0)
    }

    /// Turns the call graph into a tree. A function's calls appear where it is first reached, and
    /// everywhere else it is a leaf.
    fn into_tree(mut self) -> Profile {
        let count = self.profile.functions.len();
        let mut is_called = vec![false; count];
        let mut is_placed = vec![false; count];
        self.edges.keys().filter(|(from, to)| from != to).for_each(|&(_, to)| is_called[to] = true);
        for root in (0..count).filter(|&it| !is_called[it]).chain(0..count) {
            if std::mem::replace(&mut is_placed[root], true) {
                continue;
            }
            let mut queue =
                VecDeque::from([(root, self.profile.call(None, root, (!is_called[root]).into()))]);
            while let Some((function, node)) = queue.pop_front() {
                for (&(_, callee), &calls) in self.edges.range((function, 0)..(function + 1, 0)) {
                    let child = self.profile.call(Some(node), callee, calls);
                    queue.extend(
                        (!std::mem::replace(&mut is_placed[callee], true))
                            .then_some((callee, child)),
                    );
                }
            }
        }
        self.profile
    }
}

fn number(text: &str) -> Option<i64> {
    text.strip_prefix("0x").map_or(text.parse(), |digits| i64::from_str_radix(digits, 16)).ok()
}
