//! etio's blame beside `git blame`, on whole files of a real history.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use etio_git::{BlameOptions, HistoryCache, Moves, Repository};
use etio_text::Whitespace;

use crate::run::git;

#[derive(Args)]
pub(crate) struct Arguments {
    repository: PathBuf,
    /// How many files to take, evenly from all
    #[arg(long, default_value_t = 40)]
    files: usize,
}

pub(crate) fn run(Arguments { repository, files }: &Arguments) -> Result<()> {
    let history = HistoryCache::new(Repository::discover(repository)?);
    let head = history.repository().resolve("HEAD")?;
    let listed = git(repository, &["grep", "-Ilz", "", "HEAD"])?;
    let paths: Vec<_> = listed.split('\0').filter_map(|name| name.strip_prefix("HEAD:")).collect();
    for (flags, spacing, moves) in [
        (&[][..], Whitespace::Significant, Moves::Nowhere),
        (&["-w"], Whitespace::Ignored, Moves::Nowhere),
        (&["-w", "-M"], Whitespace::Ignored, Moves::InFile),
        (&["-w", "-C"], Whitespace::Ignored, Moves::InCommit),
    ] {
        let mut same = 0;
        let mut all = 0;
        for &path in paths.iter().step_by(paths.len().div_ceil(*files)) {
            let theirs = git(
                repository,
                &[&["blame", "-sl", "--root"], flags, &["HEAD", "--", path]].concat(),
            )?;
            let theirs: Vec<_> = theirs.split('\n').collect();
            let version = history.version(head, Path::new(path))?.context("the file is gone")?;
            let ours = history.blame(
                &version,
                &Vec::from_iter(0..theirs.len()),
                BlameOptions { whitespace: spacing, moves, ..BlameOptions::default() },
            )?;
            let commits = ours
                .iter()
                .filter_map(|changes| Some(changes.last()?.at.version.commit.to_string()));
            same += commits.zip(&theirs).filter(|(ours, theirs)| theirs.starts_with(ours)).count();
            all += theirs.len();
        }
        println!(
            "git blame {:6} the same on {:.2}% of {all} lines",
            flags.join(" "),
            100.0 * same as f64 / all as f64
        );
    }
    Ok(())
}
