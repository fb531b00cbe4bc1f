//! Installing a project's packages as of a day, with each package manager.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::run::printed;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Manager {
    /// With `requirements.txt`.
    Pip,
    /// With `pyproject.toml` and its group `dev`.
    Uv,
    Npm,
    Cargo,
}

pub(super) struct Installer<'a> {
    pub(super) manager: Manager,
    pub(super) project: &'a Path,
    pub(super) python: &'a Path,
}

impl Installer<'_> {
    /// Replaces the lock file.
    pub(super) fn lock(&self, day: &str) -> Result<()> {
        let time = start_of(day);
        match self.manager {
            Manager::Pip => self.compile_requirements(&time, Path::new("requirements.lock")),
            Manager::Uv => {
                self.run(&format!("uv lock --upgrade --exclude-newer {time}"))?;
                // A lock file that was really made on that day would not record the limit.
                let path = self.project.join("uv.lock");
                let limit = format!("[options]\nexclude-newer = \"{time}\"\n\n");
                Ok(fs::write(&path, fs::read_to_string(&path)?.replace(&limit, ""))?)
            }
            Manager::Npm => {
                // npm would keep the versions that are locked.
                let path = self.project.join("package-lock.json");
                if path.exists() {
                    fs::remove_file(path)?;
                }
                self.run(&format!("npm install --package-lock-only --before {time}"))
            }
            Manager::Cargo => {
                let line =
                    format!("cargo generate-lockfile -Zunstable-options --publish-time {time}");
                printed(self.command(&line).env("RUSTC_BOOTSTRAP", "1")).map(drop)
            }
        }
    }

    pub(super) fn install_locked(&self) -> Result<()> {
        match self.manager {
            Manager::Pip => self.install_with_pip(Path::new("requirements.lock")),
            Manager::Uv => self.run("uv sync --frozen"),
            Manager::Npm => self.run("npm ci"),
            Manager::Cargo => self.run("cargo fetch --locked"),
        }
    }

    /// Into an empty environment, whatever the lock file says. Cargo has to rewrite that file.
    pub(super) fn install_as_of(&self, day: &str) -> Result<()> {
        let time = start_of(day);
        match self.manager {
            Manager::Pip => {
                // The pip that comes with Python 3.12 cannot resolve as of a date.
                let scratch = tempfile::tempdir()?;
                let versions = scratch.path().join("versions.txt");
                self.compile_requirements(&time, &versions)?;
                self.install_with_pip(&versions)
            }
            Manager::Uv => {
                self.run("uv venv")?;
                self.run(&format!(
                    "uv pip install -p .venv -r pyproject.toml --group dev --exclude-newer {time}"
                ))
            }
            Manager::Npm => self.run(&format!("npm install --no-package-lock --before {time}")),
            Manager::Cargo => self.lock(day).and_then(|()| self.install_locked()),
        }
    }

    /// Changes one package, and others only as far as it needs them.
    pub(super) fn switch(&self, package: &str, version: &str, day: &str) -> Result<()> {
        let time = start_of(day);
        self.run(&match self.manager {
            Manager::Pip => format!(".venv/bin/pip install {package}=={version}"),
            Manager::Uv => {
                format!("uv pip install -p .venv {package}=={version} --exclude-newer {time}")
            }
            Manager::Npm => {
                format!(
                    "npm install --no-save --no-package-lock --before {time} {package}@{version}"
                )
            }
            Manager::Cargo => format!("cargo update {package} --precise {version}"),
        })
    }

    fn compile_requirements(&self, time: &str, output: &Path) -> Result<()> {
        let line =
            format!("uv pip compile requirements.txt --upgrade --no-header --exclude-newer {time}");
        printed(self.command(&line).arg("--output-file").arg(output)).map(drop)
    }

    fn install_with_pip(&self, versions: &Path) -> Result<()> {
        printed(Command::new(self.python).args(["-m", "venv", ".venv"]).current_dir(self.project))?;
        let mut pip = self.command(".venv/bin/pip install --no-compile -r requirements.txt");
        printed(pip.arg("--constraint").arg(versions)).map(drop)
    }

    fn run(&self, line: &str) -> Result<()> {
        printed(&mut self.command(line)).map(drop)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = command_in(self.project, line);
        command.env("UV_PYTHON", self.python);
        // Links would share their times and contents with uv's cache.
        command.env("UV_LINK_MODE", "copy");
        command.env("npm_config_audit", "false").env("npm_config_ignore_scripts", "true");
        command
    }
}

/// `line` has spaces between its arguments. A relative path to its program starts at `project`.
pub(super) fn command_in(project: &Path, line: &str) -> Command {
    let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let mut command =
        Command::new(if program.contains('/') { project.join(program) } else { program.into() });
    command.args(arguments.split_whitespace()).current_dir(project);
    command
}

pub(super) fn start_of(day: &str) -> String {
    format!("{day}T00:00:00Z")
}
