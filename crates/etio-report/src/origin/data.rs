//! The results of `etio origin` as JSON and CSV.

use std::io::{self, Write};

use etio_origin::{LabelRow, Origin, Tally};
use schemars::JsonSchema;
use serde::Serialize;

use crate::csv_writer::CsvWriter;
use crate::terminal::short;
use crate::{Repository, json};

#[derive(Serialize, JsonSchema)]
pub(crate) struct OriginDocument<'a> {
    fixes: &'a [Origin],
    #[serde(skip_serializing_if = "Option::is_none")]
    totals: Option<Tally>,
    warnings: Vec<String>,
}

pub fn document(
    repository: &Repository,
    fixes: &[Origin],
    totals: Option<Tally>,
    out: &mut dyn Write,
) -> io::Result<()> {
    json::document_about(
        Some(repository),
        "origin",
        &OriginDocument { fixes, totals, warnings: fixes.iter().flat_map(warnings).collect() },
        out,
    )
}

/// The warnings about a fix. Each begins with the name of that fix.
pub fn warnings(origin: &Origin) -> impl Iterator<Item = String> {
    let fix = short(&origin.fix);
    origin.warnings.iter().map(move |text| {
        if text.trim_start_matches('`').starts_with(fix) {
            text.clone()
        } else {
            format!("{fix}: {text}")
        }
    })
}

pub fn csv_header(out: &mut dyn Write) -> io::Result<()> {
    CsvWriter::new(
        &["fix", "inducing", "confidence", "set", "verdict", "rule", "subject", "reason"],
        out,
    )?
    .finish()
}

/// A row for each inducing commit, or one for a fix that has none.
pub fn csv(origin: &Origin, out: &mut dyn Write) -> io::Result<()> {
    let mut table = CsvWriter::without_header(out);
    let verdict = origin.verdict.name();
    let rule = origin.rule.as_deref().unwrap_or_default();
    for cause in origin.causes() {
        let set =
            origin.inducing_sets.iter().flatten().find(|set| set.commits.contains(&cause.commit));
        let set = set.map_or("", |set| &set.name);
        let reason = cause.reasons.first().map_or("", |it| &it.text);
        table.row(&[
            &origin.fix,
            &cause.commit.to_string(),
            &cause.confidence.to_string(),
            set,
            verdict,
            rule,
            &cause.subject,
            reason,
        ])?;
    }
    if origin.inducing.is_empty() {
        table.row(&[&origin.fix, "", "", "", verdict, rule, "", &origin.warnings.join("; ")])?;
    }
    table.finish()
}

/// The table of `--labels`. It has the column `file` only with `has_files`.
pub fn labels_csv(
    rows: impl Iterator<Item = LabelRow>,
    has_files: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = CsvWriter::without_header(out);
    let mut write = |cells: [&str; 7]| {
        table.row(&[&cells[..1], &cells[if has_files { 1 } else { 2 }..]].concat())
    };
    write(["commit", "file", "label", "date", "fixed_by", "fix_rule", "cherry_picks"])?;
    for row in rows {
        let copies = Vec::from_iter(row.copies.iter().map(ToString::to_string)).join(" ");
        write([
            &row.commit.to_string(),
            &row.file,
            row.label.name(),
            &row.date,
            &row.fixes.join(" "),
            &row.rule.unwrap_or_default(),
            &copies,
        ])?;
    }
    table.finish()
}
