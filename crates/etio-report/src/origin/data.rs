//! Answers and labels for programs and spreadsheets.

use std::io::{self, Write};

use etio_origin::{LabelRow, Origin, Tally};
use schemars::JsonSchema;
use serde::Serialize;

use crate::table::Table;
use crate::{Repository, json};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Body<'a> {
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
        &Body { fixes, totals, warnings: fixes.iter().flat_map(super::warnings).collect() },
        out,
    )
}

pub fn csv_header(out: &mut dyn Write) -> io::Result<()> {
    Table::new(
        &["fix", "inducing", "confidence", "set", "verdict", "rule", "subject", "reason"],
        out,
    )?
    .finish()
}

/// A row for each inducing commit, or one for a fix that has none.
pub fn csv(origin: &Origin, out: &mut dyn Write) -> io::Result<()> {
    let (mut table, verdict, rule) =
        (Table::continuing(out), origin.verdict.name(), origin.rule.as_deref().unwrap_or_default());
    for cause in origin.causes() {
        let set =
            origin.inducing_sets.iter().flatten().find(|set| set.commits.contains(&cause.commit));
        let (set, reason) =
            (set.map_or("", |set| &set.name), cause.reasons.first().map_or("", |it| &it.text));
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

pub fn labels_csv(
    rows: impl Iterator<Item = LabelRow>,
    has_files: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::continuing(out);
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
