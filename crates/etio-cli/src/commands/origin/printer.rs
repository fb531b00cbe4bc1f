//! Writing each answer as it comes, and the totals after the last.

use std::io::{self, Write};

use etio_origin::{Labels, Origin, Verdict};
use etio_report::{Repository, json, origin};

use crate::arguments::Format;
use crate::console::Console;

/// How many of the worst pull requests and files each format lists.
const SHOWN_IN_TEXT: usize = 10;

pub(super) struct Printer<'a> {
    format: Format,
    console: &'a Console,
    /// For a whole history.
    pub(super) labels: Option<Labels<'a>>,
    /// Only a JSON document must hold these back until the end.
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
        self.labels.iter_mut().for_each(|labels| labels.add(&origin));
        self.console.aside(|| {
            match self.format {
                Format::Json => self.origins.push(origin),
                Format::Jsonl => json::line(&origin, out)?,
                Format::Csv => origin::csv(&origin, out)?,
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
        self.console.sum_up(Format::Jsonl);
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
