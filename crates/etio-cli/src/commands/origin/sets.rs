//! The flags for commit sets. A set is a group of commits that landed together, usually a pull
//! request.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, ValueEnum};
use etio_core::Watcher;
use etio_git::Repository;
use etio_origin::{GitHub, History};

use super::github::{Environment, Target};
use crate::context::Context;

#[derive(Args)]
#[command(next_help_heading = "Pull requests")]
pub(super) struct SetFlags {
    /// Work with pull requests: `input` traces the whole pull request of each fix, `output` names
    /// the pull requests that caused the bug (--sets alone does both)
    #[arg(long, value_name = "SIDE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "both")]
    sets: Option<Side>,
    /// Read pull requests that the history does not show from this table, with the columns `commit`
    /// and `set`
    #[arg(long, value_name = "FILE")]
    sets_file: Option<PathBuf>,
    /// Fetch pull requests and issues from GitHub, with the token in GH_TOKEN. The name may start
    /// with HOST/ [default: the repository of the git remote]
    #[arg(long, value_name = "OWNER/NAME", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "")]
    github: Option<String>,
    /// The API URL of a GitHub Enterprise server [default: derived from the repository's host]
    #[arg(long, value_name = "URL", hide_short_help = true)]
    github_api: Option<String>,
    /// With --algorithm, only trace those commits of a pull request that are likely to lead to the
    /// cause
    #[arg(long, hide_short_help = true)]
    pub(super) good_linkers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Side {
    Input,
    Output,
    Both,
}

impl SetFlags {
    pub(super) fn widens_fixes(&self) -> bool {
        matches!(self.sets, Some(Side::Input | Side::Both))
    }

    pub(super) fn asks_github(&self) -> bool {
        self.github.is_some()
    }

    pub(super) fn names_causes(&self) -> bool {
        match self.sets {
            Some(side) => side != Side::Input,
            None => self.sets_file.is_some() || self.github.is_some(),
        }
    }

    pub(super) fn history<'a>(
        &self,
        repository: &'a Repository,
        context: &Context,
    ) -> Result<History<'a>> {
        context.console.stage("Reading the history");
        let mut history = History::read(repository, self.github(repository)?)?;
        if let Some(path) = &self.sets_file {
            context.console.warn(&history.read_sets(path)?);
        }
        Ok(history)
    }

    fn github(&self, repository: &Repository) -> Result<Option<GitHub>> {
        let Some(given) = &self.github else { return Ok(None) };
        let environment = Environment::read();
        let remote = repository.remote_url();
        let target =
            Target::choose(given, self.github_api.as_deref(), remote.as_deref(), &environment)?;
        let cache = etio_process::cache_dir().context("HOME is not set, so etio has no cache")?;
        Ok(Some(GitHub::new(target.server(&environment), &target.repository, cache)))
    }
}
