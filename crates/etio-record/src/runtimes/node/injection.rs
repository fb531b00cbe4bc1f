//! Gets the probe into Node through `NODE_OPTIONS`, so nothing is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde::Deserialize;

use super::copies::{self, InstalledCopy};
use super::packages::is_in_package;
use super::settings::Settings;
use super::{builds, linters};
use crate::assembly::Assembly;
use crate::events::Event;
use crate::paths::{on_path, prepend, variable};
use crate::probe::{Exit, Probe, Setting};
use crate::toolchain::sources;

const SOURCES: &[(&str, &str)] = &sources![
    "probe/":
    "absence-edits.cjs",
    "absence.cjs",
    "accesses.cjs",
    "catalog.cjs",
    "children.cjs",
    "clock.cjs",
    "coverage.cjs",
    "edits.cjs",
    "events.cjs",
    "failures.cjs",
    "instrument.cjs",
    "leniency.cjs",
    "loaders.cjs",
    "module-hooks.mjs",
    "names.cjs",
    "parser.cjs",
    "preload.cjs",
    "recorder.cjs",
    "runners/c8.cjs",
    "runners/jest-circus.cjs",
    "runners/jest-jasmine.cjs",
    "runners/jest.cjs",
    "runners/mocha.cjs",
    "runners/node-test.cjs",
    "runners/type-checks.cjs",
    "runners/vitest-arguments.cjs",
    "runners/vitest.cjs",
    "scripts.cjs",
    "selection.cjs",
    "session.cjs",
    "settings.cjs",
    "source-map.cjs",
    "stacks.cjs",
    "step-edits.cjs",
    "stepper.cjs",
    "transform.cjs",
    "values.cjs",
];
const SHIM: &str = include_str!("probe/shim");

/// What later launches take from the user's own run.
#[derive(Default)]
pub(super) struct Remembered {
    /// Mocha's files that define tests, and no hook for the tests of other files.
    pub(super) independent_files: BTreeSet<String>,
    /// Whether a compiler's output ran in place of the sources.
    pub(super) is_compiled: bool,
    /// The outputs that were built before the command began.
    pub(super) prebuilt: BTreeSet<String>,
    pub(super) copies: Vec<InstalledCopy>,
}

/// The probe's own events. Paths are from the root.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OwnEvent {
    /// So many more tests are to run.
    Planned(u64),
    Independent(String),
    /// A file ran whose source map leads to others.
    Built {
        output: String,
        sources: Vec<String>,
    },
    /// A file ran without probes.
    Opaque(String),
}

pub(super) struct Injection {
    dir: PathBuf,
    has_shim: bool,
    planned: u64,
    independent_files: BTreeSet<String>,
    /// The sources of each output.
    built: BTreeMap<String, Vec<String>>,
    opaque_files: BTreeSet<String>,
}

impl Injection {
    pub(super) fn install(setting: &Setting) -> io::Result<Self> {
        // Tools for coverage and compilers pass over what is in a directory of this name.
        let dir = setting.dir.join("node_modules/etio");
        fs::create_dir_all(dir.join("runners"))?;
        for (path, text) in SOURCES {
            fs::write(dir.join(path), text)?;
        }
        fs::write(dir.join("settings.json"), serde_json::to_vec(&Settings::new(setting))?)?;
        let has_shim = needs_shim(setting);
        if has_shim {
            let shim = dir.join("bin/node");
            fs::create_dir(dir.join("bin"))?;
            fs::write(&shim, SHIM)?;
            fs::set_permissions(shim, fs::Permissions::from_mode(0o700))?;
            linters::write_stand_ins(&dir.join("linters"))?;
        }
        Ok(Self {
            dir,
            has_shim,
            planned: 0,
            independent_files: BTreeSet::new(),
            built: BTreeMap::new(),
            opaque_files: BTreeSet::new(),
        })
    }
}

impl Probe for Injection {
    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        let options = node_options(&self.dir, variable(command, "NODE_OPTIONS"));
        command.env("NODE_OPTIONS", options);
        let Some(mut path) = variable(command, "PATH").filter(|_| self.has_shim) else { return };
        if !setting.chosen.is_empty() {
            path.push(":");
            path.push(self.dir.join("linters"));
            command.env("PATH", path);
        }
        prepend(command, "PATH", &self.dir.join("bin"));
    }

    fn take(
        &mut self,
        process: &str,
        json: &[u8],
        assembly: &mut Assembly,
    ) -> serde_json::Result<()> {
        match serde_json::from_slice(json)? {
            OwnEvent::Planned(tests) => {
                self.planned += tests;
                assembly.take(process, Event::Planned { tests: self.planned });
            }
            OwnEvent::Independent(file) => drop(self.independent_files.insert(file)),
            OwnEvent::Built { output, sources } => drop(self.built.insert(output, sources)),
            OwnEvent::Opaque(file) => drop(self.opaque_files.insert(file)),
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: Exit, setting: &Setting, assembly: &mut Assembly) {
        if let Some(file) = self.opaque_files.first() {
            let others = match self.opaque_files.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            assembly.warn(format!(
                "the lines of {file}{others} are not recorded; a tool that transforms a file must \
                 give it an inline source map"
            ));
        }
        builds::check(&self.built, setting, assembly);
        let earlier = setting.rerun.and_then(|rerun| rerun.earlier.memory.get::<Remembered>());
        let copies = earlier.map_or_else(|| copies::find(&setting.roots), |it| it.copies.clone());
        // What runs in an installed copy gets no probes.
        if !copies.is_empty() {
            assembly.take("", Event::LinesUnknown {});
        }
        if assembly.memory.get::<Remembered>().is_none() {
            let prebuilt = builds::prebuilt(&self.built, setting, &assembly.tables.runs);
            assembly.memory.insert(Remembered {
                independent_files: self.independent_files,
                is_compiled: self.built.keys().any(|output| setting.roots.is_file(output)),
                prebuilt,
                copies,
            });
        }
    }
}

/// The probe comes first, so that it sees code after every other tool has transformed it.
fn node_options(dir: &Path, given: Option<OsString>) -> OsString {
    let preload = dir.join("preload.cjs");
    let quoted = preload.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let mut options = OsString::from(format!("--require \"{quoted}\""));
    options.extend(given.into_iter().flat_map(|it| [" ".into(), it]));
    options
}

/// A script may set NODE_OPTIONS anew. A build of another kind might keep the shim's path for later.
fn needs_shim(setting: &Setting) -> bool {
    let Setting { command, .. } = setting;
    command.may_run_anything() && on_path("node").is_some() && is_in_package(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_options_follow_the_quoted_probe() {
        let options = node_options("/tmp/a \"b\"".as_ref(), Some("--import tsx".into()));
        assert_eq!(options, r#"--require "/tmp/a \"b\"/preload.cjs" --import tsx"#);
    }
}
