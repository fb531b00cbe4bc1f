//! The filter and the analyser of a program that calls etio.

use std::collections::HashSet;

use anyhow::Result;
use etio_changes::{
    Commit, Criteria, Describe, FilePair, Filter, Header, Input, Miner, Outcome, PatternScanner,
    Revision,
};
use etio_core::Watcher;
use etio_report::json;
use etio_syntax::Limits;

use super::printer::placed;
use crate::arguments::Format;
use crate::console::Console;
use crate::context::Context;
use crate::status::Status;

/// The criteria, less the revisions that the caller turned down.
pub(super) struct Chosen<'a> {
    criteria: &'a Criteria,
    refused: HashSet<String>,
}

impl<'a> Chosen<'a> {
    /// Asks ahead of the mining, whose threads would ask in no fixed order.
    pub(super) fn among(
        input: &dyn Input,
        criteria: &'a Criteria,
        console: &Console,
    ) -> Result<Self> {
        let mut refused = HashSet::new();
        if let Some(caller) = console.caller().filter(|caller| caller.filters) {
            // One that cannot be read is reported when its turn comes.
            let headers = (0..input.count()).filter_map(|index| input.header(index).ok());
            for header in headers.filter(|header| criteria.wants_revision(header)) {
                if !caller.wants(&Commit::from(&header))? {
                    refused.insert(header.name);
                }
            }
        }
        Ok(Self { criteria, refused })
    }
}

impl Filter for Chosen<'_> {
    fn wants_revision(&self, header: &Header) -> bool {
        self.criteria.wants_revision(header) && !self.refused.contains(&header.name)
    }

    fn wants_file(&self, file: &FilePair) -> bool {
        self.criteria.wants_file(file)
    }

    fn wants_changes(&self, files: &[FilePair]) -> bool {
        self.criteria.wants_changes(files)
    }
}

/// Gives a line for each revision, with all that an analyser may want.
pub(super) fn describe(
    input: &dyn Input,
    criteria: &Criteria,
    survey: PatternScanner,
    limits: Limits,
    context: &Context,
) -> Result<Status> {
    let (console, mut is_complete) = (context.console, true);
    context.deliver(Format::Jsonl, |out| {
        let mut take = |outcome: Outcome<Revision>| {
            let Outcome { header, finding, mut warnings, has_failed } = outcome;
            is_complete &= !has_failed;
            if let Some(mut revision) = finding {
                warnings.append(&mut revision.warnings);
                revision.warnings.clone_from(&warnings);
                json::line(&revision, out)?;
            }
            warnings.iter().for_each(|it| console.warn_of_item(placed(it, &header), has_failed));
            out.flush()
        };
        console.stage("Reading revisions");
        let (filter, analyser) = (Chosen::among(input, criteria, console)?, Describe(survey));
        Ok(Miner { limits, ..Miner::new(input, &filter, &analyser) }.run(&mut take, console)?)
    })?;
    Ok(Status::done_if(is_complete))
}
