//! The result of `etio changes`. Instances are written as they are found, and totals at the end.

use std::io::{self, Write};

use etio_changes::{Action, FixPattern, Frequency, Header, Instance, Miss, Pattern, Summary};
use etio_core::counted;
use schemars::JsonSchema;
use serde::Serialize;

use crate::csv_writer::CsvWriter;
use crate::terminal::{FAINT, NOTICE, PLACE, STRONG, abbreviated, clipped, escaped, escaped_lines};
use crate::{Repository, json};

const CODE_WIDTH: usize = 60;
const SHOWN_FREQUENCIES: usize = 20;
const INSTANCE_COLUMNS: [&str; 8] =
    ["revision", "pattern", "dissection", "file", "line", "function", "action", "code"];

/// Abbreviates a commit id, and leaves any other name of a revision as it is.
pub fn revision_name(revision: &str) -> String {
    escaped(abbreviated(revision, 9))
}

pub fn revision_text(
    header: &Header,
    instances: &[Instance],
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{NOTICE}{}{NOTICE:#}", revision_name(&header.name))?;
    if let Some((_, day)) = &header.time {
        write!(out, " {day} {}", clipped(header.subject(), 80))?;
    }
    writeln!(out)?;
    instances_text(instances, out)?;
    writeln!(out)
}

pub(crate) fn instances_text(instances: &[Instance], out: &mut dyn Write) -> io::Result<()> {
    for Instance { pattern, file, line, parts, .. } in instances {
        let name = escaped(pattern);
        let file = escaped(file);
        let code = clipped(&parts[0].code, CODE_WIDTH);
        let version = if parts[0].action == Action::Delete { " (old version)" } else { "" };
        writeln!(
            out,
            "  {STRONG}{name:22}{STRONG:#} {PLACE}{file}:{line}{PLACE:#}{version}  {code}"
        )?;
    }
    Ok(())
}

pub fn instances_csv_header(out: &mut dyn Write) -> io::Result<()> {
    CsvWriter::new(&INSTANCE_COLUMNS, out)?.finish()
}

pub fn instances_csv(instances: &[Instance], out: &mut dyn Write) -> io::Result<()> {
    let mut table = CsvWriter::without_header(out);
    for instance in instances {
        let first = &instance.parts[0];
        table.row(&[
            &instance.revision,
            &instance.pattern,
            instance.dissection.as_deref().unwrap_or_default(),
            &instance.file,
            &instance.line.to_string(),
            instance.function.as_deref().unwrap_or_default(),
            first.action.name(),
            &first.code,
        ])?;
    }
    table.finish()
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChangesDocument<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    instances: &'a [Instance],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    like: &'a [FixPattern],
    warnings: &'a [String],
}

pub fn document(
    repository: Option<&Repository>,
    instances: &[Instance],
    like: &[FixPattern],
    summary: &Summary,
    warnings: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    json::document_about(
        repository,
        "changes",
        &ChangesDocument { summary, instances, like, warnings },
        out,
    )
}

/// The result of `--like`: the code that still lacks the fix, and the patterns made from the fix.
/// The last line is left open for the totals. Without `--like`, nothing is written.
pub fn precedents_text(
    precedents: &[FixPattern],
    unfixed: &[Instance],
    out: &mut dyn Write,
) -> io::Result<()> {
    if precedents.is_empty() {
        return Ok(());
    }
    let places = counted(unfixed.len(), "place");
    writeln!(out, "{STRONG}Code at HEAD that may need the same fix: {places}{STRONG:#}")?;
    instances_text(unfixed, out)?;
    for FixPattern { name, pattern, .. } in precedents {
        writeln!(out, "\n{FAINT}name: {name}\n{}{FAINT:#}", escaped_lines(pattern))?;
    }
    write!(out, "\nThe same change, earlier in the history: ")
}

/// How much was analysed. The text follows the word "analysed".
fn extent(summary: &Summary) -> String {
    let revisions = counted(summary.revisions, "revision");
    let files = counted(summary.files, "file change");
    format!("{} of {revisions}, with {files}", summary.analysed)
}

pub fn totals_text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let mut found: Vec<_> = summary.patterns.iter().filter(|it| it.instances > 0).collect();
    found.sort_by_key(|it| std::cmp::Reverse(it.instances));
    let instances = counted(found.iter().map(|it| it.instances).sum(), "instance");
    writeln!(
        out,
        "{STRONG}{instances} of change patterns{STRONG:#}; analysed {}",
        extent(summary)
    )?;
    for total in &found {
        writeln!(
            out,
            "  {:7}  {:22} in {}",
            total.instances,
            escaped(&total.name),
            counted(total.revisions, "revision")
        )?;
    }
    let misses: Vec<_> = summary
        .patterns
        .iter()
        .filter_map(|it| Some((&*it.name, it.nearest_miss.as_ref()?)))
        .collect();
    misses_text(misses.iter().copied(), out)?;
    let advice = match summary.files {
        0 => {
            "No changed source file passed the filters. Added and removed files count only with \
             --whole-files."
        }
        _ if found.is_empty() && misses.is_empty() => {
            "--explain shows where each pattern came closest to matching."
        }
        _ => return Ok(()),
    };
    writeln!(out, "{FAINT}{advice}{FAINT:#}")
}

pub fn misses_text<'a>(
    misses: impl Iterator<Item = (&'a str, &'a Miss)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (name, Miss { revision, file, line, reason, .. }) in misses {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let revision = if revision.is_empty() {
            String::new()
        } else {
            format!(" in {}", revision_name(revision))
        };
        writeln!(
            out,
            "\n{STRONG}{}{STRONG:#} did not match. It came closest{revision} at \
             {PLACE}{}{line}{PLACE:#}:",
            escaped(name),
            escaped(file)
        )?;
        writeln!(out, "  {}", escaped(reason))?;
    }
    Ok(())
}

pub fn frequencies_text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let changes = counted(summary.by_type.iter().map(|it| it.count).sum(), "change");
    writeln!(out, "{STRONG}{changes}{STRONG:#}; analysed {}", extent(summary))?;
    for (title, rows) in
        [("By type", &summary.by_type), ("By action and parent", &summary.by_parent)]
    {
        writeln!(out, "\n{STRONG}{title}{STRONG:#}")?;
        for Frequency { action, kind, parent, count, probability } in
            rows.iter().take(SHOWN_FREQUENCIES)
        {
            let what = match action.zip(parent.as_ref()) {
                Some((action, parent)) => format!("{} {kind} in {parent}", action.name()),
                None => kind.clone(),
            };
            writeln!(out, "  {count:8}  {:5.1}%  {what}", 100.0 * probability)?;
        }
        if let Some(more @ 1..) = rows.len().checked_sub(SHOWN_FREQUENCIES) {
            writeln!(out, "  {FAINT}and {more} more; --format csv shows them{FAINT:#}")?;
        }
    }
    Ok(())
}

pub fn frequencies_csv(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let mut table = CsvWriter::new(&["action", "type", "parent", "count", "probability"], out)?;
    for Frequency { action, kind, parent, count, probability } in
        summary.by_type.iter().chain(&summary.by_parent)
    {
        let action = action.map_or("", Action::name);
        let parent = parent.as_deref().unwrap_or_default();
        table.row(&[action, kind, parent, &count.to_string(), &probability.to_string()])?;
    }
    table.finish()
}

/// The result of `--discover`. Everything but the patterns is written as comments, so that the
/// output is itself a valid file of patterns.
pub fn discovered_text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let edits = counted(summary.discovered.len(), "recurring edit");
    writeln!(
        out,
        "{FAINT}# {edits}; analysed {}. Save any of them to use with --pattern.{FAINT:#}",
        extent(summary)
    )?;
    for edit in &summary.discovered {
        writeln!(
            out,
            "\n{STRONG}# {} times, in {}{STRONG:#}",
            edit.count,
            counted(edit.revisions, "revision")
        )?;
        for example in &edit.examples {
            writeln!(
                out,
                "{FAINT}#   {} {}:{}{FAINT:#}",
                revision_name(&example.revision),
                escaped(&example.file),
                example.line
            )?;
        }
        writeln!(out, "{}", escaped_lines(&edit.pattern))?;
    }
    Ok(())
}

pub fn discovered_csv(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let mut table = CsvWriter::new(&["count", "revisions", "pattern"], out)?;
    for edit in &summary.discovered {
        table.row(&[&edit.count.to_string(), &edit.revisions.to_string(), &edit.pattern])?;
    }
    table.finish()
}

pub fn patterns_text(patterns: &[Pattern], out: &mut dyn Write) -> io::Result<()> {
    for pattern in patterns {
        let [name, label, about] =
            [&*pattern.name, pattern.dissection.as_deref().unwrap_or_default(), &pattern.about]
                .map(escaped);
        writeln!(out, "{STRONG}{name:23}{STRONG:#} {FAINT}{label:19}{FAINT:#} {about}")?;
    }
    Ok(())
}
