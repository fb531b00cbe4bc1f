//! Runs pip and uv.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::installed::Installed;
use super::lock_files;
use super::names::normalized;
use crate::argv::joined;
use crate::packages::{PackageError, Pins, Result, Shell, Version, non_empty_releases, timestamp};
use crate::paths::on_path;

/// The first version of pip that can resolve as of a date.
const PIP_WITH_DATES: &str = "26";
const NO_CLIENT: &str = "the tests' interpreter has no pip, and uv is not on PATH";
const NO_DATES: &str =
    "resolving versions as of a date needs uv or pip 26, and neither is available here";
/// Prints each installed distribution, as the tests would find them.
const LISTING: &str = "import importlib.metadata as m\n\
    for it in m.distributions(): print(f\"{it.metadata['Name']}=={it.version}\")";

pub(super) struct Client {
    interpreter: PathBuf,
    tool: Tool,
    /// Options that forbid building large compiled packages from source.
    wheel_options: Vec<String>,
}

enum Tool {
    Uv(PathBuf),
    /// `newer` is the directory of a newer pip, if the user's cannot resolve as of a date.
    Pip {
        newer: Option<PathBuf>,
        knows_dates: bool,
    },
}

/// Makes downloads outlast a checkout, and makes an unreachable registry fail quickly.
pub(super) fn configure(shell: &mut Shell) {
    shell.set("PIP_CACHE_DIR", shell.scratch_path("pip-cache"));
    shell.set("UV_CACHE_DIR", shell.scratch_path("uv-cache"));
    for (name, value) in [
        ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("PIP_NO_INPUT", "1"),
        ("PIP_REQUIRE_VIRTUALENV", "0"),
        ("PIP_RETRIES", "2"),
        ("UV_BREAK_SYSTEM_PACKAGES", "1"),
        ("UV_HTTP_RETRIES", "2"),
        ("UV_LINK_MODE", "copy"),
    ] {
        shell.set(name, value);
    }
}

impl Client {
    /// pip and uv each have their own registry settings, so the one that made the environment is
    /// preferred.
    pub(super) fn find(
        interpreter: &Path,
        installed: &Installed,
        shell: &mut Shell,
    ) -> Result<Self> {
        let wheel_options = installed.compiled.iter().map(|name| format!("--only-binary={name}"));
        let wheel_options = Vec::from_iter(wheel_options);
        let client = |tool| Self {
            interpreter: interpreter.to_owned(),
            tool,
            wheel_options: wheel_options.clone(),
        };
        let uv = on_path("uv").map(Tool::Uv);
        let pip = installed.all.versions("pip").first().map(|it| Version::of(it));
        let Some(pip) = pip.filter(|_| uv.is_none() || !installed.is_from_uv) else {
            return uv.map(client).ok_or_else(|| PackageError::NoClient(NO_CLIENT.to_owned()));
        };
        let knows_dates = pip >= Version::of(PIP_WITH_DATES);
        let installed_pip = client(Tool::Pip { newer: None, knows_dates });
        if knows_dates {
            return Ok(installed_pip);
        }
        let dir = shell.scratch_path("newer-pip");
        let requirement = format!("pip>={PIP_WITH_DATES}");
        let mut argv =
            installed_pip.argv(&["install", "--no-compile", &requirement, "--target"], shell);
        argv.push(dir.clone().into());
        match shell.run(&argv) {
            Ok(_) => Ok(client(Tool::Pip { newer: Some(dir), knows_dates: true })),
            Err(PackageError::Refused(_)) => Ok(uv.map_or(installed_pip, client)),
            Err(error) => Err(error),
        }
    }

    /// `arguments` begin with a subcommand that both tools have.
    fn argv(&self, arguments: &[&str], shell: &Shell) -> Vec<OsString> {
        let python = shell.program(&self.interpreter);
        match &self.tool {
            Tool::Uv(uv) => {
                let mut argv = joined(&[uv.into(), "pip".into()], arguments);
                argv.extend(["--python".into(), python]);
                argv
            }
            // Letting this pip write its bytecode makes its later starts faster.
            Tool::Pip { newer: Some(dir), .. } => {
                let start = ["env".into(), "-uPYTHONDONTWRITEBYTECODE".into(), python];
                joined(&[&start[..], &[dir.join("pip").into()]].concat(), arguments)
            }
            Tool::Pip { newer: None, .. } => {
                joined(&[python, "-m".into(), "pip".into()], arguments)
            }
        }
    }

    fn run(&self, arguments: &[&str], more: &[String], shell: &mut Shell) -> Result<String> {
        let mut argv = self.argv(arguments, shell);
        argv.extend(self.wheel_options.iter().chain(more).map(OsString::from));
        shell.run(&argv)
    }

    pub(super) fn install(
        &self,
        pins: &[String],
        is_forced: bool,
        shell: &mut Shell,
    ) -> Result<()> {
        let mut arguments = vec!["install"];
        if is_forced {
            arguments.extend(["--no-deps", "--force-reinstall"]);
        }
        if matches!(self.tool, Tool::Pip { .. }) {
            arguments.push("--no-compile");
        }
        self.run(&arguments, pins, shell).map(drop)
    }

    /// Lists the packages that are installed now.
    pub(super) fn list(&self, shell: &mut Shell) -> Result<Pins> {
        let argv = joined(&[shell.program(&self.interpreter)], &["-c", LISTING]);
        Ok(lock_files::requirements(&shell.run(&argv)?))
    }

    pub(super) fn resolve(
        &self,
        requirements: &[String],
        time: Option<i64>,
        with_dependencies: bool,
        shell: &mut Shell,
    ) -> Result<Pins> {
        let mut options = Vec::from_iter((!with_dependencies).then(|| "--no-deps".to_owned()));
        match self.tool {
            Tool::Uv(_) => {
                options.extend(time.map(|it| format!("--exclude-newer={}", timestamp(it))));
                options.extend_from_slice(&self.wheel_options);
                self.compile(requirements, options, shell)
            }
            Tool::Pip { knows_dates: true, .. } => {
                options.extend(time.map(|it| format!("--uploaded-prior-to={}", timestamp(it))));
                self.dry_run(requirements.to_vec(), &options, with_dependencies, shell)
            }
            Tool::Pip { .. } => Err(PackageError::NoClient(NO_DATES.to_owned())),
        }
    }

    /// pip builds a source release with the build tools of the given date, which the current
    /// interpreter may be unable to run. The version is then taken from the name of the archive.
    fn dry_run(
        &self,
        mut requirements: Vec<String>,
        options: &[String],
        with_dependencies: bool,
        shell: &mut Shell,
    ) -> Result<Pins> {
        let report = shell.scratch_path("report.json");
        let option = format!("--report={}", report.display());
        let arguments = ["install", "--dry-run", "--ignore-installed", &option];
        let mut pins = Pins::default();
        while !requirements.is_empty() {
            let Err(error) = self.run(&arguments, &[options, &requirements].concat(), shell) else {
                pins.fill_from(pins_in_report(&fs::read_to_string(&report)?));
                break;
            };
            let unbuilt = last_source_release(&shell.last_output()).filter(|_| !with_dependencies);
            let count = requirements.len();
            if let (PackageError::Refused(_), Some((name, version))) = (&error, unbuilt) {
                requirements.retain(|it| it.split(['<', '=']).next() != Some(&name));
                pins.fill_from(Pins::from_iter([(name, version)]));
            }
            if requirements.len() == count {
                return Err(error);
            }
        }
        Ok(pins)
    }

    /// Runs `uv pip compile`, which pip does not have.
    fn compile(
        &self,
        requirements: &[String],
        mut options: Vec<String>,
        shell: &mut Shell,
    ) -> Result<Pins> {
        let file = shell.scratch_path("requirements.in");
        fs::write(&file, requirements.join("\n"))?;
        options.push(file.to_string_lossy().into_owned());
        let mut argv = self.argv(&["compile", "--no-header", "--no-annotate"], shell);
        argv.extend(options.iter().map(OsString::from));
        Ok(lock_files::requirements(&shell.run(&argv)?))
    }

    pub(super) fn releases(
        &self,
        name: &str,
        [lowest, highest]: [&Version; 2],
        shell: &mut Shell,
    ) -> Result<Vec<String>> {
        if matches!(self.tool, Tool::Pip { .. }) {
            let printed = shell.run(&self.argv(&["index", "versions", name], shell))?;
            let listed = printed.lines().find_map(|it| it.strip_prefix("Available versions: "));
            let releases = listed.into_iter().flat_map(|it| it.split(", "));
            return non_empty_releases(releases.map(str::to_owned).collect());
        }
        // uv cannot list releases, but it can resolve the newest one below any version.
        let mut releases = Vec::new();
        let mut limit = format!("<={}", highest.release());
        loop {
            let requirement = format!("{name}>{},{limit}", lowest.release());
            let pins = match self.compile(&[requirement], vec!["--no-deps".to_owned()], shell) {
                Err(PackageError::Refused(reason)) if reason.contains("No solution") => {
                    Pins::default()
                }
                pins => pins?,
            };
            let Some(newest) = pins.versions(name).first().filter(|it| !releases.contains(*it))
            else {
                return Ok(releases);
            };
            limit = format!("<{newest}");
            releases.push(newest.clone());
        }
    }
}

fn pins_in_report(report: &str) -> Pins {
    let report: Value = serde_json::from_str(report).unwrap_or_default();
    let pins = report["install"].as_array().into_iter().flatten().filter_map(|item| {
        let metadata = &item["metadata"];
        Some((normalized(metadata["name"].as_str()?), metadata["version"].as_str()?))
    });
    pins.collect()
}

/// The name and the version of the archive that pip failed to build. A step may end as "done"
/// although its backend did not load, so the test is whether the last step produced metadata.
fn last_source_release(printed: &str) -> Option<(String, String)> {
    let (fetched, last_step) = printed.trim_end().rsplit_once('\n')?;
    let has_metadata = last_step.contains("metadata") && last_step.ends_with("'done'");
    if has_metadata || !last_step.contains("finished with status") {
        return None;
    }
    let mut parts = fetched.split([' ', '/', '\n']).rev();
    let stem = parts.find_map(|it| it.strip_suffix(".tar.gz").or(it.strip_suffix(".zip")))?;
    let (name, version) = stem.rsplit_once('-')?;
    Some((normalized(name), version.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_unbuilt_if_its_last_step_gave_no_metadata() {
        for (last_step, is_unbuilt) in [
            ("Installing build dependencies: finished with status 'error'", true),
            ("Getting requirements to build wheel: finished with status 'done'", true),
            ("Preparing metadata (pyproject.toml): finished with status 'error'", true),
            ("Preparing metadata (pyproject.toml): finished with status 'done'", false),
            ("Collecting other<=1", false),
        ] {
            let printed =
                format!("Collecting a_b\n  Downloading A_b-1.1.tar.gz (9 kB)\n  {last_step}\n");
            let expected = is_unbuilt.then(|| ("a-b".to_owned(), "1.1".to_owned()));
            assert_eq!(last_source_release(&printed), expected, "{last_step}");
        }
    }
}
