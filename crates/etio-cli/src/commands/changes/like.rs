//! `etio changes --like`: derives patterns from a fix, and finds code that needs the same fix.

use anyhow::{Result, ensure};
use etio_changes::{Criteria, FixPattern, History, Instance};
use etio_core::Watcher;
use etio_git::{Lineage, Repository};

use crate::context::Context;

/// The edits of a fix, and the places in HEAD where the same edits have not been made.
#[derive(Default)]
pub(super) struct SimilarCode {
    pub(super) precedents: Vec<FixPattern>,
    pub(super) unfixed: Vec<Instance>,
    pub(super) warnings: Vec<String>,
}

impl SimilarCode {
    pub(super) fn find(fix: &str, criteria: &Criteria, context: &Context) -> Result<Self> {
        let repository = Repository::discover(&context.dir)?;
        let commits = vec![repository.resolve(fix)?];
        let precedents = FixPattern::all_of(&History::new(
            repository.reopen()?,
            commits,
            Lineage::FirstParents,
        ))?;
        ensure!(
            !precedents.is_empty(),
            "outside its tests, {fix} has no edit that is small enough to be a pattern; \
             `etio diff {fix}` shows its edits"
        );
        context.console.stage("Searching the code at HEAD");
        let head = repository.resolve("HEAD")?;
        let (unfixed, warnings) =
            FixPattern::unfixed(&precedents, &repository, head, criteria, context.console)?;
        context.console.check()?;
        Ok(Self { precedents, unfixed, warnings })
    }
}
