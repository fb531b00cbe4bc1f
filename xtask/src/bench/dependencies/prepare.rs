//! Turning a case into a repository with an environment, and checking its truth without etio.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::case::{Case, Commit};
use super::managers::{Installer, command_in, start_of};
use super::subject::Subject;
use crate::run::{git, printed, timed};

/// The project is in `dir/NAME/project`. It is reused while the case's text stays the same.
pub(super) fn prepare(case: &Case, dir: &Path, python: &Path) -> Result<Subject> {
    let home = dir.join(&case.name);
    let project = home.join("project");
    let stamp = home.join("case.txt");
    if !fs::read_to_string(&stamp).is_ok_and(|text| text == case.text) {
        if home.exists() {
            ensure!(stamp.exists(), "{} is in the way", home.display());
            fs::remove_dir_all(&home)?;
        }
        fs::create_dir_all(&project)?;
        fs::write(&stamp, "")?;
        Project::create(case, &project, python)?.install()?;
        fs::write(&stamp, &case.text)?;
    }
    let settings = &case.settings;
    let lock_commit = || git(&project, &["log", "-1", "--format=%H", "--", "*lock*"]);
    Ok(Subject {
        name: case.name.clone(),
        command: settings.command.split(' ').map(str::to_owned).collect(),
        package: settings.package.clone(),
        first_bad: settings.first_bad.clone(),
        culprit: settings.installed.is_none().then(lock_commit).transpose()?,
        directory: project,
    })
}

/// The tests must pass with the packages of the good day. Among the packages of the bad day, they
/// must pass with the last good release and fail with the first bad one.
pub(super) fn verify(case: &Case, python: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let project = Project::create(case, scratch.path(), python)?;
    project.installer.install_as_of(case.good_day()?)?;
    project.expect(true, "with the packages of the good day")?;

    git(scratch.path(), &["checkout", "-q", "."])?;
    git(scratch.path(), &["clean", "-qfdx", "--exclude=/target"])?;
    project.install()?;
    let settings = &case.settings;
    for (version, passes) in [(&settings.last_good, true), (&settings.first_bad, false)] {
        project.installer.switch(&settings.package, version, case.bad_day()?)?;
        project.expect(passes, &format!("with {} {version}", settings.package))?;
    }
    Ok(())
}

struct Project<'a> {
    case: &'a Case,
    dir: &'a Path,
    installer: Installer<'a>,
}

impl<'a> Project<'a> {
    /// With its history, and no environment yet.
    fn create(case: &'a Case, dir: &'a Path, python: &'a Path) -> Result<Self> {
        let installer = Installer { manager: case.settings.manager, project: dir, python };
        let project = Self { case, dir, installer };
        git(dir, &["init", "-q", "--initial-branch=main"])?;
        for commit in &case.commits {
            project.commit(commit).with_context(|| format!("at `{}`", commit.subject))?;
        }
        Ok(project)
    }

    fn commit(&self, commit: &Commit) -> Result<()> {
        for edit in &commit.edits {
            let path = self.dir.join(&edit.path);
            fs::create_dir_all(path.parent().context("a file is in a directory")?)?;
            let mut file = if edit.appends {
                File::options().append(true).open(path)
            } else {
                File::create(path)
            }?;
            file.write_all(edit.text.as_bytes())?;
        }
        if commit.updates_lock {
            self.installer.lock(&commit.day)?;
        }
        git(self.dir, &["add", "--all"])?;
        let mut command = Command::new("git");
        command.args(["commit", "-q", "--no-gpg-sign", "--no-verify", "-m", &commit.subject]);
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Robin Example");
            command.env(format!("GIT_{role}_EMAIL"), "robin@example.com");
            command.env(format!("GIT_{role}_DATE"), format!("{}T12:00:00Z", commit.day));
        }
        printed(command.current_dir(self.dir)).map(drop)
    }

    /// The environment in which the tests fail.
    fn install(&self) -> Result<()> {
        let settings = &self.case.settings;
        match &settings.installed {
            Some(day) => self.installer.install_as_of(day)?,
            None => self.installer.install_locked()?,
        }
        if let (Some(day), Some(upgrade)) = (&settings.installed, &settings.upgrade) {
            self.expect(true, "before the upgrade")?;
            self.backdate(day)?;
            self.installer.switch(&settings.package, &upgrade.version, &upgrade.day)?;
        }
        self.expect(false, "in the prepared environment")
    }

    /// In real use, more than a few seconds pass between an install and an upgrade.
    fn backdate(&self, day: &str) -> Result<()> {
        let time = humantime::parse_rfc3339(&start_of(day))?;
        for entry in WalkDir::new(self.dir) {
            let entry = entry?;
            if !entry.path_is_symlink() {
                File::open(entry.path())?.set_modified(time)?;
            }
        }
        Ok(())
    }

    fn expect(&self, passes: bool, circumstance: &str) -> Result<()> {
        let (output, _) = timed(&mut command_in(self.dir, &self.case.settings.command))?;
        ensure!(
            output.status.success() == passes,
            "the tests {} {circumstance}:\n{}{}",
            if passes { "fail" } else { "pass" },
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(())
    }
}
