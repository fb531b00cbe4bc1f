//! Injects the probe into Node through `NODE_OPTIONS`, so that nothing needs to be installed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::packages::is_in_package;
use super::settings::NodeSettings;
use super::state::NodeState;
use super::{builds, copies, linters};
use crate::aggregator::Aggregator;
use crate::events::Event;
use crate::launch::{CommandExit, LaunchContext};
use crate::paths::{on_path, prepend, variable};
use crate::probe::Probe;
use crate::toolchain::{ProbeFile, probe_files, unpack};

static PROBE_DIR: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtimes/node/probe");
const SHIM: &str = include_str!("probe/shim");

/// The events that only the Node probe reports. Paths are relative to the root.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum NodeEvent {
    /// This many more tests will run.
    Planned(u64),
    Independent(String),
    /// A file ran whose source map points to other files.
    Built {
        output: String,
        sources: Vec<String>,
    },
    /// A file ran without instrumentation.
    Opaque(String),
}

pub(super) struct NodeProbe {
    dir: PathBuf,
    has_shim: bool,
    planned: u64,
    independent_files: BTreeSet<String>,
    /// The sources of each output.
    built: BTreeMap<String, Vec<String>>,
    opaque_files: BTreeSet<String>,
}

impl NodeProbe {
    pub(super) fn install(context: &LaunchContext) -> io::Result<Self> {
        // Coverage tools and compilers ignore files in `node_modules`.
        let dir = context.dir.join("node_modules/etio");
        for (path, content) in probe_sources() {
            unpack(&dir.join(path), content)?;
        }
        fs::write(dir.join("settings.json"), serde_json::to_vec(&NodeSettings::new(context))?)?;
        let has_shim = needs_shim(context);
        if has_shim {
            let shim = dir.join("bin/node");
            fs::create_dir(dir.join("bin"))?;
            fs::write(&shim, SHIM)?;
            fs::set_permissions(shim, fs::Permissions::from_mode(0o700))?;
            linters::write_stubs(&dir.join("linters"))?;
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

impl Probe for NodeProbe {
    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        let options = node_options(&self.dir, variable(command, "NODE_OPTIONS"));
        command.env("NODE_OPTIONS", options);
        let Some(mut path) = variable(command, "PATH").filter(|_| self.has_shim) else { return };
        if !context.selected.is_empty() {
            path.push(":");
            path.push(self.dir.join("linters"));
            command.env("PATH", path);
        }
        prepend(command, "PATH", &self.dir.join("bin"));
    }

    fn handle_event(
        &mut self,
        process: &str,
        json: &[u8],
        aggregator: &mut Aggregator,
    ) -> serde_json::Result<()> {
        match serde_json::from_slice(json)? {
            NodeEvent::Planned(tests) => {
                self.planned += tests;
                aggregator.handle_event(process, Event::Planned { tests: self.planned });
            }
            NodeEvent::Independent(file) => drop(self.independent_files.insert(file)),
            NodeEvent::Built { output, sources } => drop(self.built.insert(output, sources)),
            NodeEvent::Opaque(file) => drop(self.opaque_files.insert(file)),
        }
        Ok(())
    }

    fn finish(
        self: Box<Self>,
        _: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        if let Some(file) = self.opaque_files.first() {
            let others = match self.opaque_files.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            aggregator.warn(format!(
                "the lines of {file}{others} are not recorded; a tool that transforms a file must \
                 give it an inline source map"
            ));
        }
        builds::check(&self.built, context, aggregator);
        let earlier =
            context.rerun.and_then(|rerun| rerun.earlier.runtime_state.get::<NodeState>());
        let copies = earlier.map_or_else(|| copies::find(&context.roots), |it| it.copies.clone());
        // Code in an installed copy is not instrumented.
        if !copies.is_empty() {
            aggregator.handle_event("", Event::LinesUnknown {});
        }
        if aggregator.runtime_state.get::<NodeState>().is_none() {
            let prebuilt = builds::prebuilt(&self.built, context, &aggregator.tables.runs);
            aggregator.runtime_state.insert(NodeState {
                independent_files: self.independent_files,
                is_compiled: self.built.keys().any(|output| context.roots.is_file(output)),
                prebuilt,
                copies,
            });
        }
    }
}

/// The probe is loaded first, so that it sees code after every other tool has transformed it.
fn node_options(dir: &Path, given: Option<OsString>) -> OsString {
    let preload = dir.join("preload.cjs");
    let quoted = preload.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let mut options = OsString::from(format!("--require \"{quoted}\""));
    options.extend(given.into_iter().flat_map(|it| [" ".into(), it]));
    options
}

/// A script may overwrite NODE_OPTIONS, which a shim for `node` undoes. Other kinds of projects get
/// no shim, since their builds might remember its path.
fn needs_shim(context: &LaunchContext) -> bool {
    let LaunchContext { command, .. } = context;
    command.may_run_anything() && on_path("node").is_some() && is_in_package(command)
}

fn probe_sources() -> Vec<ProbeFile> {
    probe_files(&PROBE_DIR, |name| {
        // `replace-packages.cjs` is a script that npm runs, and no part of the probe.
        (name.ends_with(".cjs") || name.ends_with(".mjs"))
            && !name.contains(".test.")
            && !name.contains(".config.")
            && name != "replace-packages.cjs"
    })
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
