//! Writes the findings of each revision as they arrive, and the totals at the end.

use std::io::{self, Write};

use etio_changes::{
    Header, Instance, Outcome, Output, Pattern, ScanResult, Summary, SummaryBuilder,
};
use etio_report::{Repository, changes, json};

use super::like::SimilarCode;
use crate::console::Console;
use crate::format::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Instances,
    Frequencies,
    /// Holds the number of patterns to list.
    Discoveries(usize),
}

pub(super) struct Printer<'a> {
    view: View,
    format: Format,
    console: &'a Console,
    out: &'a mut dyn Write,
    tally: SummaryBuilder,
    /// Instances and warnings are collected only for JSON, which is written as one document.
    instances: Vec<Instance>,
    warnings: Vec<String>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(
        patterns: &[Pattern],
        view: View,
        format: Format,
        console: &'a Console,
        out: &'a mut dyn Write,
    ) -> io::Result<Self> {
        if (view, format) == (View::Instances, Format::Csv) {
            changes::instances_csv_header(out)?;
        }
        let tally = SummaryBuilder::new(patterns);
        Ok(Self { view, format, console, out, tally, instances: Vec::new(), warnings: Vec::new() })
    }

    /// Returns false if some revision could not be read.
    pub(super) fn finish(
        mut self,
        similar: Option<SimilarCode>,
        repository: Option<&Repository>,
    ) -> io::Result<bool> {
        let SimilarCode { precedents, mut unfixed, mut warnings } = similar.unwrap_or_default();
        self.console.warn(&warnings);
        self.warnings.append(&mut warnings);
        match self.format {
            Format::Json => self.instances.append(&mut unfixed),
            Format::Text => {}
            Format::Csv => changes::instances_csv(&unfixed, self.out)?,
            _ => unfixed.iter().try_for_each(|it| json::line(it, self.out))?,
        }
        let Self { view, format, console, out, .. } = self;
        console.report_hidden_warnings(Format::Json);
        let max_discoveries = if let View::Discoveries(max) = view { max } else { 0 };
        let summary = self.tally.finish(max_discoveries);
        let Summary { by_type, by_parent, discovered, patterns, .. } = &summary;
        match (view, format) {
            (_, Format::Json) => changes::document(
                repository,
                &self.instances,
                &precedents,
                &summary,
                &self.warnings,
                out,
            )?,
            (View::Instances, Format::Text) => {
                changes::precedents_text(&precedents, &unfixed, out)?;
                changes::totals_text(&summary, out)?;
            }
            (View::Instances, _) => {
                for pattern in patterns {
                    let Some(miss) = &pattern.nearest_miss else { continue };
                    console.warn(&[format!(
                        "{} did not match; in {} {}: {}",
                        pattern.name,
                        changes::revision_name(&miss.revision),
                        miss.file,
                        miss.reason
                    )]);
                }
            }
            (View::Frequencies, Format::Text) => changes::frequencies_text(&summary, out)?,
            (View::Frequencies, Format::Csv) => changes::frequencies_csv(&summary, out)?,
            (View::Frequencies, _) => {
                by_type.iter().chain(by_parent).try_for_each(|it| json::line(it, out))?
            }
            (View::Discoveries(_), Format::Text) => changes::discovered_text(&summary, out)?,
            (View::Discoveries(_), Format::Csv) => changes::discovered_csv(&summary, out)?,
            (View::Discoveries(_), _) => {
                discovered.iter().try_for_each(|it| json::line(it, out))?
            }
        }
        Ok(summary.failed == 0)
    }
}

impl Output<ScanResult> for Printer<'_> {
    fn take(&mut self, outcome: Outcome<ScanResult>) -> io::Result<()> {
        self.tally.add(&outcome);
        let ScanResult { mut instances, warnings, .. } = outcome.finding.unwrap_or_default();
        for warning in outcome.warnings.iter().chain(&warnings) {
            let warning = with_revision(warning, &outcome.header);
            if self.format == Format::Json {
                self.warnings.push(warning.clone());
            }
            self.console.warn_of_item(warning, outcome.has_failed);
        }
        if self.format == Format::Json {
            self.instances.append(&mut instances);
        }
        if self.view != View::Instances || instances.is_empty() {
            return Ok(());
        }
        self.console.suspend_progress(|| {
            match self.format {
                Format::Text => changes::revision_text(&outcome.header, &instances, self.out),
                Format::Csv => changes::instances_csv(&instances, self.out),
                _ => instances.iter().try_for_each(|instance| json::line(instance, self.out)),
            }?;
            self.out.flush()
        })
    }
}

pub(super) fn with_revision(warning: &str, header: &Header) -> String {
    format!("{} {warning}", changes::revision_name(&header.name))
}
