//! Writes the result for each fix as it arrives, and the totals at the end.

use std::io::{self, Write};

use etio_origin::{Labels, Origin, Verdict};
use etio_report::{Repository, json, origin};

use crate::console::Console;
use crate::format::Format;

/// The text lists this many of the pull requests and files that caused the most bugs.
const SHOWN_IN_TEXT: usize = 10;

pub(super) struct Printer<'a> {
    format: Format,
    console: &'a Console,
    /// Present only with `--all`.
    pub(super) labels: Option<Labels<'a>>,
    /// The results are collected only for JSON, which is written as one document.
    origins: Vec<Origin>,
    count: usize,
    pub(super) is_complete: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(format: Format, console: &'a Console, labels: Option<Labels<'a>>) -> Self {
        Self { format, console, labels, origins: Vec::new(), count: 0, is_complete: true }
    }

    pub(super) fn begin(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.format == Format::Csv { origin::csv_header(out) } else { Ok(()) }
    }

    pub(super) fn take(&mut self, origin: Origin, out: &mut dyn Write) -> io::Result<()> {
        let has_failed = origin.verdict == Verdict::NotAnalysed;
        self.is_complete &= !has_failed;
        self.count += 1;
        for warning in origin::warnings(&origin) {
            self.console.warn_of_item(warning, has_failed);
        }
        if let Some(labels) = &mut self.labels {
            labels.add(&origin);
        }
        self.console.suspend_progress(|| {
            match self.format {
                Format::Json => self.origins.push(origin),
                Format::Jsonl => json::line(&origin, out)?,
                Format::Csv => origin::csv(&origin, out)?,
                // For a whole history, the text has only the totals.
                _ if self.labels.is_some() => {}
                _ => origin::text(&origin, self.count == 1, out)?,
            }
            out.flush()
        })
    }

    pub(super) fn finish(
        &self,
        repository: impl FnOnce() -> Repository,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.console.clear();
        self.console.report_hidden_warnings(Format::Jsonl);
        match (self.format, &self.labels) {
            (Format::Json, labels) => origin::document(
                &repository(),
                &self.origins,
                labels.as_ref().map(|it| it.tally(usize::MAX)),
                out,
            ),
            (Format::Text, Some(labels)) => origin::tally_text(&labels.tally(SHOWN_IN_TEXT), out),
            _ => Ok(()),
        }
    }
}
