//! `etio changes --like`.

use anyhow::{Result, ensure};
use etio_changes::{Criteria, FixPattern, History, Instance};
use etio_core::Watcher;
use etio_git::{Lineage, Repository};

use crate::context::Context;

/// What a fix did, and where that is still to do.
#[derive(Default)]
pub(super) struct Likeness {
    pub(super) precedents: Vec<FixPattern>,
    pub(super) unfixed: Vec<Instance>,
    pub(super) warnings: Vec<String>,
}

impl Likeness {
    pub(super) fn of(fix: &str, criteria: &Criteria, context: &Context) -> Result<Self> {
        let repository = Repository::discover(&context.dir)?;
        let commits = vec![repository.resolve(fix)?];
        let precedents = FixPattern::all_of(&History::new(
            repository.reopen()?,
            commits,
            Lineage::FirstParents,
        ))?;
        ensure!(
            !precedents.is_empty(),
            "no edit of {fix} outside its tests is small enough to be a pattern; `etio diff {fix}` shows them"
        );
        context.console.stage("Searching today's code");
        let head = repository.resolve("HEAD")?;
        let (unfixed, warnings) =
            FixPattern::unfixed(&precedents, &repository, head, criteria, context.console)?;
        context.console.check()?;
        Ok(Self { precedents, unfixed, warnings })
    }
}
