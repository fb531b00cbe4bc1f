//! Code that was built for the user's tree, and ran at another revision all the same.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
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
    /// What the last run may have used of today's build. `compiled` is what its probe saw loaded.
    pub(crate) fn find_leftovers(&self, lead: &TestRun, compiled: &[PathBuf]) -> Vec<Leftover> {
        let (recording, root) = (self.repeater.recording, self.repeater.command.root());
        let checkout = self.scratch.root();
        let is_as_old =
            |path: &&PathBuf| time_of(&root.join(path)) == time_of(&checkout.join(path));
        let runs = &recording.runs;
        let ran = lead.trace.lines.iter().map(|line| runs.function(line.function).span.file);
        // A version number is generated in many projects, and is no cause of anything.
        let loaded = runs.loads().map(|it| it.0).filter(|&it| !is_version(&runs.file(it).path));
        let used: HashSet<&Path> =
            ran.chain(loaded).map(|it| runs.file(it).path.as_ref()).collect();
        let generated =
            self.scratch.supplied().filter(|it| used.contains(&***it)).filter(is_as_old);
        let mut leftovers = Vec::from_iter(
            generated.map(|path| Leftover { path: path.clone(), is_compiled: false }),
        );

        // With no probe to tell, any program may have run, unless the command has built some anew.
        let may_have_run =
            |path: &&PathBuf| recording.has_no_runner() && is_program(&root.join(path));
        let mut programs = Vec::from_iter(self.scratch.supplied().filter(may_have_run));
        if self.setup.is_some() || !programs.iter().all(is_as_old) {
            programs.clear();
        }
        let is_old = |path: &&PathBuf| self.checkout.as_ref().is_some_and(|it| !it.has_built(path));
        let libraries = compiled.iter().filter(is_old).map(|path| {
            let installed =
                path.to_str().and_then(|it| Some(it.rsplit_once("-packages/")?.1.as_ref()));
            installed.or(path.strip_prefix(checkout).ok()).unwrap_or(path)
        });
        let compiled = programs.into_iter().map(|path| &**path).chain(libraries);
        leftovers
            .extend(compiled.map(|path| Leftover { path: path.to_owned(), is_compiled: true }));
        leftovers
    }

    /// A build may take a library for fresh that it made for another revision. If the newest of those
    /// that ran is older than a change to compiled sources, this says so.
    pub(crate) fn unrebuilt(&mut self, state: State) -> Result<Option<String>> {
        let is_built =
            |path: &&PathBuf| self.checkout.as_ref().is_some_and(|it| it.has_built(path));
        let built = self.repeater.last_compiled.iter().filter(is_built);
        let Some((time, path)) = built.filter_map(|it| Some((time_of(it)?, it))).max() else {
            return Ok(None);
        };
        let built_for = *self.builds.entry(time).or_insert(state.tree);
        let library =
            Leftover { path: path.file_name().unwrap_or_default().into(), is_compiled: true };
        let changes = self.scratch.repository().changes_in_place(built_for, state.tree)?;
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
        let changes = self.scratch.repository().changes_in_place(state.tree, self.today().tree)?;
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

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// A copy keeps the time of its original until something builds it anew.
fn time_of(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}
