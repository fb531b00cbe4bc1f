//! A checkout that borrows a clone's objects, in which commits are tested and rewritten.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::run::{git, printed, timed};

pub(super) struct Checkout {
    pub(super) dir: PathBuf,
}

impl Checkout {
    /// It has no refs and no reflog, so nothing in it leads to the clone's commits.
    pub(super) fn create(dir: &Path, clone: &Path) -> Result<Self> {
        let objects =
            git(clone, &["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        fs::create_dir_all(dir)?;
        git(dir, &["init", "-q", "--template=", "--initial-branch=main"])?;
        git(dir, &["config", "core.logAllRefUpdates", "false"])?;
        fs::write(dir.join(".git/objects/info/alternates"), objects)?;
        Ok(Self { dir: std::path::absolute(dir)? })
    }

    pub(super) fn git(&self, args: &[&str]) -> Result<String> {
        git(&self.dir, args)
    }

    /// `None` if the commit has no such file, or it is not UTF-8.
    pub(super) fn read(&self, commit: &str, file: &str) -> Result<Option<String>> {
        let mut show = Command::new("git");
        show.args(["cat-file", "blob", &format!("{commit}:{file}")]).current_dir(&self.dir);
        let (output, _) = timed(&mut show)?;
        Ok(String::from_utf8(output.stdout).ok().filter(|_| output.status.success()))
    }

    pub(super) fn changed_files(&self, commit: &str) -> Result<Vec<String>> {
        let files = self.git(&["diff-tree", "-r", "--name-only", "--no-commit-id", commit])?;
        Ok(files.lines().map(str::to_owned).collect())
    }

    /// Ignored files stay, so that builds are quick.
    pub(super) fn switch_to(&self, commit: &str) -> Result<()> {
        wait_for_next_second();
        self.git(&["checkout", "-qf", "--detach", commit])?;
        self.git(&["clean", "-qfd"]).map(drop)
    }

    pub(super) fn write(&self, file: &str, text: &str) -> Result<()> {
        wait_for_next_second();
        Ok(fs::write(self.dir.join(file), text)?)
    }

    /// Commits the tracked files in the place of the checked-out commit.
    pub(super) fn amend(&self) -> Result<String> {
        let args = ["commit", "-qa", "--amend", "--no-edit", "--allow-empty-message"];
        printed(self.as_committer_of("HEAD")?.args(args))?;
        self.git(&["rev-parse", "HEAD"])
    }

    /// Whether it applied.
    pub(super) fn cherry_pick(&self, commit: &str) -> Result<bool> {
        let (output, _) = timed(self.as_committer_of(commit)?.args(["cherry-pick", commit]))?;
        if !output.status.success() {
            self.git(&["reset", "-q", "--hard"])?;
        }
        Ok(output.status.success())
    }

    /// A git whose commits look like the real one, and are the same on each machine.
    fn as_committer_of(&self, commit: &str) -> Result<Command> {
        let committer = self.git(&["log", "-1", "--format=%cn%n%ce%n%cI", commit])?;
        let variables = ["GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE"];
        let mut git = Command::new("git");
        git.envs(variables.into_iter().zip(committer.lines())).current_dir(&self.dir);
        git.args(["-c", "commit.gpgSign=false"]);
        Ok(git)
    }
}

/// Caches of compiled code may tell two versions of a file apart only by size and whole seconds.
fn wait_for_next_second() {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    thread::sleep(Duration::from_millis(1020 - u64::from(now.subsec_millis())));
}
