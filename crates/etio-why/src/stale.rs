//! Code that was built for the user's tree, and ran at another revision all the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etio_runs::TestRun;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::lab::{Lab, State};

const COMPILED_FROM: [&str; 17] = [
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "pyx", "pxd", "pxi", "rs", "go", "f", "f90", "cu",
    "zig", "i",
];
const GENERATED_FROM: [&str; 15] = [
    "in", "proto", "thrift", "fbs", "capnp", "idl", "g4", "y", "l", "ui", "qrc", "j2", "jinja",
    "tmpl", "template",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Leftover {
    /// From the root, if it is within the project.
    path: PathBuf,
    is_compiled: bool,
}

impl Leftover {
    /// By its ending or its name: `cart.proto` for `cart_pb2.py`.
    fn may_come_from(&self, source: &Path) -> bool {
        let has_ending =
            |all: &[&str]| all.iter().any(|it| source.extension() == Some(it.as_ref()));
        let stem = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.trim_start_matches('_').split(['.', '_']).next().unwrap_or_default().to_owned()
        };
        match self.is_compiled {
            true => source == self.path || has_ending(&COMPILED_FROM),
            false => has_ending(&GENERATED_FROM) || stem(source) == stem(&self.path),
        }
    }
}

impl Lab<'_> {
    /// What the last run used of today's build.
    pub(crate) fn find_leftovers(&self, lead: &TestRun) -> Result<Vec<Leftover>> {
        let (recording, checkout) = (self.repeater.recording, self.testbed.checkout()?);
        let is_old = |path: &Path| !checkout.has_built(path);
        let runs = &recording.runs;
        let ran = lead.trace.lines.iter().map(|line| runs.function(line.function).span.file);
        // A version number is generated in many projects, and is no cause of anything.
        let loaded = runs.loads().map(|it| it.0).filter(|&it| !is_version(&runs.file(it).path));
        let used: BTreeSet<&Path> =
            ran.chain(loaded).map(|it| runs.file(it).path.as_ref()).collect();
        let generated = used.into_iter().filter(|path| checkout.is_supplied(path) && is_old(path));
        let mut leftovers = Vec::from_iter(
            generated.map(|path| Leftover { path: path.to_owned(), is_compiled: false }),
        );

        // A probe knows whether a program is older than its sources. Without one, a command that
        // has built one of its programs anew is trusted with the others.
        let mut programs = checkout.built_programs(&self.repeater.last_observed);
        if !recording.has_no_runner()
            || self.setup.is_some()
            || !programs.iter().all(|it| is_old(it))
        {
            programs.clear();
        }
        let libraries = self.repeater.last_compiled.iter().filter(|it| is_old(it)).map(|path| {
            let installed =
                path.to_str().and_then(|it| Some(it.rsplit_once("-packages/")?.1.as_ref()));
            installed.or(path.strip_prefix(checkout.root()).ok()).unwrap_or(path).to_owned()
        });
        let compiled = programs.into_iter().chain(libraries);
        leftovers.extend(compiled.map(|path| Leftover { path, is_compiled: true }));
        Ok(leftovers)
    }

    /// A build may take a library for fresh that it made for another revision. If the newest of those
    /// that ran is older than a change to compiled sources, this says so.
    pub(crate) fn unrebuilt(&mut self, state: State) -> Result<Option<String>> {
        let checkout = self.testbed.checkout()?;
        let built = self.repeater.last_compiled.iter().filter(|path| checkout.has_built(path));
        let Some((time, path)) = built.filter_map(|it| Some((checkout.time_of(it)?, it))).max()
        else {
            return Ok(None);
        };
        let built_for = *self.builds.entry(time).or_insert(state.tree);
        let library =
            Leftover { path: path.file_name().unwrap_or_default().into(), is_compiled: true };
        let changes = self.testbed.scratch.repository().changes_in_place(built_for, state.tree)?;
        Ok(changes.iter().find(|it| library.may_come_from(it.path())).map(|change| {
            let (library, source) = (library.path.display(), change.path().display());
            format!("{library} was not built again although {source} changed. {}", self.advice())
        }))
    }

    /// If today's build ran at this state although its sources differ there, words that say so.
    pub(crate) fn stale_at(&self, state: State) -> Result<Option<String>> {
        if self.leftovers.is_empty() {
            return Ok(None);
        }
        let changes =
            self.testbed.scratch.repository().changes_in_place(state.tree, self.today().tree)?;
        Ok(self.leftovers.iter().find_map(|leftover| {
            let source = changes.iter().find(|it| leftover.may_come_from(it.path()))?.path();
            let (path, source, mend) = (leftover.path.display(), source.display(), self.advice());
            Some(format!("ran with today's {path}, although {source} has changed since. {mend}"))
        }))
    }

    /// The same for any part of today's build, whatever it comes from.
    pub(crate) fn any_leftover(&self) -> Option<String> {
        let path = self.leftovers.first()?.path.display();
        Some(format!("ran with today's {path}. {}", self.advice()))
    }

    pub(crate) fn advice(&self) -> String {
        match (self.setup, self.repeater.command.likely_build()) {
            (Some(_), _) => {
                "Your --setup must build all that the tests run, if need be by force.".to_owned()
            }
            (None, Some(build)) => {
                format!("--setup can build each revision: try --setup '{build}'.")
            }
            (None, None) => "--setup can build each revision.".to_owned(),
        }
    }
}

fn is_version(path: &str) -> bool {
    Path::new(path)
        .file_stem()
        .is_some_and(|stem| stem.to_string_lossy().trim_matches('_') == "version")
}
