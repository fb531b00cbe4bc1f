//! The result of `etio diff` as text, JSON and a unified diff.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use etio_changes::{
    Action, Comparison, EditView, FileComparison, Instance, Miss, ShownHunk, ShownLine,
};
use etio_core::counted;
use schemars::JsonSchema;
use serde::Serialize;

use crate::changes::{instances_text, misses_text};
use crate::json;
use crate::terminal::{
    BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, escaped_but_tabs,
};

const MOVED: Style = AnsiColor::Magenta.on_default();
const CODE_WIDTH: usize = 50;
/// Further edits are only counted, since the hunk's lines show them anyway.
const EDITS_PER_HUNK: usize = 8;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Named")]
struct NamedInstance<'a> {
    name: &'a str,
    #[serde(flatten)]
    instance: &'a Instance,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DiffDocument<'a> {
    files: &'a [FileComparison],
    patterns: Vec<NamedInstance<'a>>,
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    misses: &'a std::collections::BTreeMap<String, Miss>,
    warnings: &'a [String],
}

pub fn document(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { files, patterns, misses, warnings } = comparison;
    let patterns = patterns
        .iter()
        .map(|instance| NamedInstance { name: &instance.pattern, instance })
        .collect();
    json::document("diff", &DiffDocument { files, patterns, misses, warnings }, out)
}

pub fn text(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { files, patterns, misses, .. } = comparison;
    if files.is_empty() {
        return writeln!(out, "No difference.");
    }
    let edits = counted(files.iter().map(|file| file.edits.len()).sum(), "syntax edit");
    writeln!(out, "{STRONG}{edits} in {}{STRONG:#}", counted(files.len(), "changed file"))?;
    instances_text(patterns, out)?;
    misses_text(misses.iter().map(|(name, miss)| (name.as_str(), miss)), out)?;
    files.iter().try_for_each(|file| file_text(file, out))
}

fn file_text(file: &FileComparison, out: &mut dyn Write) -> io::Result<()> {
    let title = match (&file.old, &file.new) {
        (Some(old), Some(new)) if old != new => format!("{old} -> {new}"),
        (Some(_), Some(new)) => new.clone(),
        (None, new) => format!("{} (added)", new.as_deref().unwrap_or_default()),
        (Some(old), None) => format!("{old} (removed)"),
    };
    writeln!(out, "\n{STRONG}{}{STRONG:#}", escaped(&title))?;
    for (hunk, edits) in file.hunks.iter().zip(edits_by_hunk(file)) {
        hunk_text(hunk, file.language.is_some(), out)?;
        edits.iter().take(EDITS_PER_HUNK).try_for_each(|edit| edit_text(edit, out))?;
        if let Some(more @ 1..) = edits.len().checked_sub(EDITS_PER_HUNK) {
            writeln!(out, "  {FAINT}and {}{FAINT:#}", counted(more, "more edit"))?;
        }
    }
    let note = match (file.is_text, file.hunks.len(), file.cosmetic_hunks) {
        (false, ..) => "Not a text file, or UTF-16 without a byte-order mark.".to_owned(),
        (_, 0, 0) => "The text is the same.".to_owned(),
        (_, 0, _) => "Only comments and layout changed; --lines shows them.".to_owned(),
        (_, _, 0) => return Ok(()),
        (_, _, hidden) => {
            format!("Comments or layout also changed in {}.", counted(hidden, "hunk"))
        }
    };
    writeln!(out, "  {FAINT}{note}{FAINT:#}")
}

/// Gives each edit to the last hunk that starts at or before its line. That is its line in the new
/// version, or in the old one for a deletion.
fn edits_by_hunk(file: &FileComparison) -> Vec<Vec<&EditView>> {
    let starts = |number: fn(&ShownLine) -> Option<usize>| -> Vec<_> {
        file.hunks.iter().map(|hunk| hunk.lines.iter().find_map(number).unwrap_or(0)).collect()
    };
    let old_starts = starts(|line| line.old);
    let new_starts = starts(|line| line.new);
    let mut by_hunk = vec![Vec::new(); file.hunks.len()];
    for edit in &file.edits {
        let (starts, place) =
            if edit.new.is_some() { (&new_starts, &edit.new) } else { (&old_starts, &edit.old) };
        let line = place.as_ref().map_or(0, |place| place.line);
        let hunk = starts.partition_point(|&start| start <= line).saturating_sub(1);
        if let Some(edits) = by_hunk.get_mut(hunk) {
            edits.push(edit);
        }
    }
    by_hunk
}

fn style_of(action: Action) -> Style {
    match action {
        Action::Insert => GOOD,
        Action::Delete => BAD,
        Action::Update => NOTICE,
        Action::Move => MOVED,
    }
}

fn sign_of(line: &ShownLine) -> (char, Style) {
    match (line.old, line.new) {
        (None, _) => ('+', GOOD),
        (_, None) => ('-', BAD),
        _ => (' ', Style::new()),
    }
}

fn hunk_text(hunk: &ShownHunk, has_syntax: bool, out: &mut dyn Write) -> io::Result<()> {
    let function = hunk.function.as_ref().map(|name| format!(" {}", escaped(name)));
    writeln!(out, "{PLACE}@@{}{PLACE:#}", function.unwrap_or_default())?;
    for line in &hunk.lines {
        let [old, new] =
            [line.old, line.new].map(|number| number.map(|it| it.to_string()).unwrap_or_default());
        let (sign, line_style) = sign_of(line);
        write!(out, "{FAINT}{old:>5} {new:>5}{FAINT:#} {line_style}{sign}{line_style:#} ")?;
        for piece in &line.pieces {
            let style = if has_syntax {
                piece.action.map(style_of).unwrap_or_default()
            } else {
                line_style
            };
            write!(out, "{style}{}{style:#}", escaped(piece.text.trim_end_matches('\r')))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn edit_text(edit: &EditView, out: &mut dyn Write) -> io::Result<()> {
    let quoted = |text: &str| format!("`{}`", clipped(text, CODE_WIDTH));
    let detail = match (&edit.old, &edit.new) {
        (Some(old), Some(new)) if edit.action == Action::Move => {
            format!("{} from line {}", quoted(&new.code), old.line)
        }
        (Some(old), Some(new)) if old.label == new.label => {
            format!("{} to {}", quoted(&old.code), quoted(&new.code))
        }
        (Some(old), Some(new)) => format!("{} to {}", quoted(&old.label), quoted(&new.label)),
        (old, new) => old.iter().chain(new).map(|place| quoted(&place.code)).collect(),
    };
    let style = style_of(edit.action);
    writeln!(out, "  {style}{}{style:#} {} {detail}", edit.action.name(), edit.kind)
}

/// A unified diff. Tabs and line endings are not escaped, so that the diff can be applied.
pub fn unified(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    for file in &comparison.files {
        let [old, new] =
            [&file.old, &file.new].map(|path| escaped(path.as_deref().unwrap_or("/dev/null")));
        if !file.is_text {
            writeln!(out, "Binary files {old} and {new} differ")?;
            continue;
        }
        writeln!(out, "{STRONG}--- {old}{STRONG:#}\n{STRONG}+++ {new}{STRONG:#}")?;
        for hunk in &file.hunks {
            let range = |number: fn(&ShownLine) -> Option<usize>| {
                let numbers = || hunk.lines.iter().filter_map(number);
                format!("{},{}", numbers().next().unwrap_or(0), numbers().count())
            };
            writeln!(out, "{PLACE}@@ -{} +{} @@{PLACE:#}", range(|it| it.old), range(|it| it.new))?;
            for line in &hunk.lines {
                let text: String = line.pieces.iter().map(|piece| &*piece.text).collect();
                let (text, carriage_return) =
                    text.strip_suffix('\r').map_or((&*text, ""), |text| (text, "\r"));
                let text = escaped_but_tabs(text);
                let (sign, style) = sign_of(line);
                writeln!(out, "{style}{sign}{text}{style:#}{carriage_return}")?;
                if line.is_open {
                    writeln!(out, "\\ No newline at end of file")?;
                }
            }
        }
    }
    Ok(())
}
