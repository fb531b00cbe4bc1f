//! Supports the filter and the analyser that a calling program, such as Python, can supply.

use std::collections::HashSet;

use anyhow::Result;
use etio_changes::{
    Commit, Criteria, Describe, FilePair, Filter, Header, Input, Miner, Outcome, PatternScanner,
    Revision,
};
use etio_core::Watcher;
use etio_report::json;
use etio_syntax::Limits;

use super::printer::with_revision;
use crate::console::Console;
use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

/// Accepts what the criteria accept, except for the revisions that the caller's filter rejected.
pub(super) struct CallerFilter<'a> {
    criteria: &'a Criteria,
    rejected: HashSet<String>,
}

impl<'a> CallerFilter<'a> {
    /// Asks the caller about all revisions before mining starts, because the mining threads would
    /// ask in an unpredictable order.
    pub(super) fn new(
        input: &dyn Input,
        criteria: &'a Criteria,
        console: &Console,
    ) -> Result<Self> {
        let mut rejected = HashSet::new();
        if let Some(caller) = console.caller().filter(|caller| caller.has_filter) {
            // A revision that cannot be read is skipped here, and reported during mining.
            let headers = (0..input.count()).filter_map(|index| input.header(index).ok());
            for header in headers.filter(|header| criteria.wants_revision(header)) {
                if !caller.filter_accepts(&Commit::from(&header))? {
                    rejected.insert(header.name);
                }
            }
        }
        Ok(Self { criteria, rejected })
    }
}

impl Filter for CallerFilter<'_> {
    fn wants_revision(&self, header: &Header) -> bool {
        self.criteria.wants_revision(header) && !self.rejected.contains(&header.name)
    }

    fn wants_file(&self, file: &FilePair) -> bool {
        self.criteria.wants_file(file)
    }

    fn wants_changes(&self, files: &[FilePair]) -> bool {
        self.criteria.wants_changes(files)
    }
}

/// Writes a JSON line for each revision, with its files, edits and patterns, for the caller's
/// analyser.
pub(super) fn describe_revisions(
    input: &dyn Input,
    criteria: &Criteria,
    survey: PatternScanner,
    limits: Limits,
    context: &Context,
) -> Result<Status> {
    let console = context.console;
    let mut is_complete = true;
    context.deliver(Format::Jsonl, |out| {
        let mut take = |outcome: Outcome<Revision>| {
            let Outcome { header, finding, mut warnings, has_failed } = outcome;
            is_complete &= !has_failed;
            if let Some(mut revision) = finding {
                warnings.append(&mut revision.warnings);
                revision.warnings.clone_from(&warnings);
                json::line(&revision, out)?;
            }
            for warning in &warnings {
                console.warn_of_item(with_revision(warning, &header), has_failed);
            }
            out.flush()
        };
        console.stage("Reading revisions");
        let filter = CallerFilter::new(input, criteria, console)?;
        let analyser = Describe(survey);
        Ok(Miner { limits, ..Miner::new(input, &filter, &analyser) }.run(&mut take, console)?)
    })?;
    Ok(Status::done_if(is_complete))
}
