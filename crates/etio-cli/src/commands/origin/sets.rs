//! The flags for commit-sets.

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
    /// Take each fix's whole pull request, and name those of the causes; or only one of the two
    #[arg(long, value_name = "SIDE", num_args = 0..=1, require_equals = true, default_missing_value = "both")]
    sets: Option<Side>,
    /// A table with the columns `commit` and `set`, for what the history does not show
    #[arg(long, value_name = "FILE")]
    sets_file: Option<PathBuf>,
    /// Ask GitHub for pull requests and issues, with a token as for `gh`. HOST/ may come first [default: the remote]
    #[arg(long, value_name = "OWNER/NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    github: Option<String>,
    /// The API of a GitHub Enterprise server [default: that of the repository's host]
    #[arg(long, value_name = "URL", hide_short_help = true)]
    github_api: Option<String>,
    /// With a classic variant, follow only the commits of a set that are likely to lead to the cause
    #[arg(long)]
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
        let cache = etio_process::cache_dir().context("HOME is not set")?;
        Ok(Some(GitHub::new(target.server(&environment), &target.repository, cache)))
    }
}
