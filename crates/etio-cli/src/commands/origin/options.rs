//! The flags that choose a variant of SZZ, and those that tell fixes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use etio_git::{Moves, Repository};
use etio_origin::{Algorithm, FixFinder, Issues, LINKER_FEATURES, Method, Model, RANKER_FEATURES};
use serde::Deserialize;

use crate::context::Context;
use crate::files::read_text;

/// The table `[origin]` of `etio.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub(super) algorithm: Algorithm,
    ext: Vec<String>,
    bug_label: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub(crate) struct MethodFlags {
    /// Drop candidates that were written after the bug was reported
    #[arg(long)]
    pub(super) date_filter: bool,
    /// Follow only files with these endings, as in `c,h`
    #[arg(long, value_name = "EXT", value_delimiter = ',')]
    ext: Vec<String>,
    /// The default follows this many files of a fixing commit
    #[arg(long, value_name = "N", default_value_t = 10, hide_short_help = true)]
    max_followed: usize,
    /// AG and MA see through a commit that changes more files than this
    #[arg(long, value_name = "N", default_value_t = 20, hide_short_help = true)]
    max_files: usize,
    /// How far MA looks for copied lines, as so many -C of `git blame`
    #[arg(long, value_name = "0-3", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3), hide_short_help = true)]
    copies: u8,
    /// L and R choose among AG's candidates, as in the paper, and not among MA's
    #[arg(long, hide_short_help = true)]
    from_ag: bool,
    /// AG and MA see through reverts
    #[arg(long, hide_short_help = true)]
    skip_reverts: bool,
    /// A ranker that `etio eval origin --save-model` wrote
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    model: Option<PathBuf>,
    /// A filter that `etio eval linkers --save-model` wrote
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    linker_model: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Finding fixes")]
pub(crate) struct FinderFlags {
    /// A saved export of GitHub, GitLab, Jira or Bugzilla, as JSON or CSV. May be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) issues: Vec<PathBuf>,
    /// The type or label that marks a bug there. May be repeated [default: bug, defect and the like]
    #[arg(long, value_name = "LABEL", requires = "issues")]
    bug_label: Vec<String>,
    /// Only a commit that names a bug of those exports is a fix
    #[arg(long, requires = "issues")]
    only_issues: bool,
}

pub(crate) fn moves(copies: u8) -> Moves {
    [Moves::InFile, Moves::InCommit, Moves::AtCreation, Moves::Anywhere][usize::from(copies.min(3))]
}

impl MethodFlags {
    pub(crate) fn method(&self, context: &Context) -> Result<Method> {
        let model = |path: &Option<PathBuf>, features, shipped| -> Result<Arc<Model>> {
            let Some(path) = path else { return Ok(shipped) };
            Ok(Arc::new(
                Model::read(&read_text(path)?, features)
                    .map_err(|problem| anyhow!("{}: {problem}", path.display()))?,
            ))
        };
        let usual = Method::default();
        Ok(Method {
            filters_by_date: self.date_filter,
            extensions: or(&self.ext, &context.settings.origin.ext).to_vec(),
            max_followed_files: self.max_followed,
            max_commit_files: self.max_files,
            moves: moves(self.copies),
            filters_ag: self.from_ag,
            skips_reverts: self.skip_reverts,
            ranker: model(&self.model, RANKER_FEATURES, usual.ranker.clone())?,
            linkers: model(&self.linker_model, &LINKER_FEATURES, usual.linkers.clone())?,
            ..usual
        })
    }
}

impl FinderFlags {
    pub(crate) fn finder(&self, context: &Context) -> Result<FixFinder> {
        let mut finder = FixFinder { needs_issue: self.only_issues, ..FixFinder::default() };
        // A fleet checks its options, and `eval` scores messages, outside any repository.
        if !self.issues.is_empty()
            && let Ok(repository) = Repository::discover(&context.dir)
        {
            finder.issues = Issues::new(repository.remotes());
        }
        for path in &self.issues {
            finder.issues.read(path, or(&self.bug_label, &context.settings.origin.bug_label))?;
        }
        if !self.issues.is_empty() && !finder.issues.all().any(|issue| issue.is_bug) {
            context.console.warn(&[
                "no issue of the exports is marked as a bug; --bug-label names your label"
                    .to_owned(),
            ]);
        }
        Ok(finder)
    }
}

fn or<'a>(flags: &'a [String], settings: &'a [String]) -> &'a [String] {
    if flags.is_empty() { settings } else { flags }
}
