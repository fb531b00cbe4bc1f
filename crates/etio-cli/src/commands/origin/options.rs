//! The flags that tune how fixes are recognised and traced. `etio eval` takes them too.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use etio_git::{Moves, Repository};
use etio_origin::{FixFinder, Issues, LINKER_FEATURES, Method, Model, RANKER_FEATURES};

use crate::context::Context;
use crate::files::read_text;

pub(super) const METHOD: &str = "Algorithm";

#[derive(Args)]
#[command(next_help_heading = METHOD)]
pub(crate) struct MethodFlags {
    /// Never blame a commit that was written after the bug was reported
    #[arg(long)]
    pub(super) date_filter: bool,
    /// Only trace files with these extensions, such as c,h
    #[arg(long, value_name = "EXT", value_delimiter = ',')]
    ext: Vec<String>,
    /// The default algorithm traces at most this many files of a fix
    #[arg(long, value_name = "N", default_value_t = 10, hide_short_help = true)]
    max_followed: usize,
    /// The algorithms `ag` and `ma` never blame a commit that changes more files than this
    #[arg(long, value_name = "N", default_value_t = 20, hide_short_help = true)]
    max_files: usize,
    /// How widely `ma` searches for copied lines, as the number of -C flags for `git blame`
    #[arg(long, value_name = "0-3", default_value_t = 1, hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    copies: u8,
    /// The algorithms `l` and `r` choose among the candidates of `ag`, as published, instead of
    /// those of `ma`
    #[arg(long, hide_short_help = true)]
    from_ag: bool,
    /// The algorithms `ag` and `ma` never blame a revert
    #[arg(long, hide_short_help = true)]
    skip_reverts: bool,
    /// Rank commits with this model, from `etio eval origin --save-model`
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    model: Option<PathBuf>,
    /// Use this model for --good-linkers, from `etio eval linkers --save-model`
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    linker_model: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Issue trackers")]
pub(crate) struct FinderFlags {
    /// Read issues from this JSON or CSV export of GitHub, GitLab, Jira or Bugzilla. Can be
    /// repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) issues: Vec<PathBuf>,
    /// The issue type or label that marks a bug. Can be repeated [default: bug, defect and similar]
    #[arg(long, value_name = "LABEL", requires = "issues")]
    bug_label: Vec<String>,
    /// Count a commit as a fix only if it refers to a bug in --issues
    #[arg(long, requires = "issues")]
    only_issues: bool,
}

/// `copies` is the number of `-C` flags that `git blame` would get.
pub(crate) fn move_detection(copies: u8) -> Moves {
    [Moves::InFile, Moves::InCommit, Moves::AtCreation, Moves::Anywhere][usize::from(copies.min(3))]
}

impl MethodFlags {
    pub(crate) fn method(&self, context: &Context) -> Result<Method> {
        let model = |path: &Option<PathBuf>, features, built_in| -> Result<Arc<Model>> {
            let Some(path) = path else { return Ok(built_in) };
            let model = Model::read(&read_text(path)?, features);
            Ok(Arc::new(model.map_err(|problem| anyhow!("{}: {problem}", path.display()))?))
        };
        let defaults = Method::default();
        Ok(Method {
            filters_by_date: self.date_filter,
            extensions: flags_or_settings(&self.ext, &context.settings.origin.ext).to_vec(),
            max_followed_files: self.max_followed,
            max_commit_files: self.max_files,
            moves: move_detection(self.copies),
            filters_ag: self.from_ag,
            skips_reverts: self.skip_reverts,
            ranker: model(&self.model, RANKER_FEATURES, defaults.ranker.clone())?,
            linkers: model(&self.linker_model, &LINKER_FEATURES, defaults.linkers.clone())?,
            ..defaults
        })
    }
}

impl FinderFlags {
    pub(crate) fn finder(&self, context: &Context) -> Result<FixFinder> {
        let mut finder = FixFinder { needs_issue: self.only_issues, ..FixFinder::default() };
        // A repository is optional, because `etio fleet` and `etio eval fixes` can run without one.
        if !self.issues.is_empty()
            && let Ok(repository) = Repository::discover(&context.dir)
        {
            finder.issues = Issues::new(repository.remotes());
        }
        for path in &self.issues {
            finder.issues.read(
                path,
                flags_or_settings(&self.bug_label, &context.settings.origin.bug_label),
            )?;
        }
        if !self.issues.is_empty() && !finder.issues.all().any(|issue| issue.is_bug) {
            let warning = "no exported issue is marked as a bug; give your label with --bug-label";
            context.console.warn(&[warning.to_owned()]);
        }
        Ok(finder)
    }
}

fn flags_or_settings<'a>(flags: &'a [String], settings: &'a [String]) -> &'a [String] {
    if flags.is_empty() { settings } else { flags }
}
