//! Decides when everything must be recompiled, because a build cannot be trusted to know what is
//! stale.
//!
//! A makefile seldom says that its objects depend on the headers, and hardly ever that they depend
//! on its own flags. An object of one revision would then be linked into the next.

use std::path::Path;

use crate::command::TestCommand;
use crate::recording::Recording;
use crate::runtime_info::ProgramKind;
use crate::runtimes::{registry, runtimes};

const SHARED_EXTENSIONS: [&str; 12] =
    ["ac", "am", "def", "h", "hh", "hpp", "hxx", "in", "inc", "mak", "make", "mk"];
const BUILD_FILES: [&str; 4] = ["GNUmakefile", "Makefile", "configure", "makefile"];

/// The rebuild rules for a command whose build is not known to track all of its inputs.
pub struct Rebuilds {
    tracks_files: bool,
    has_probe_build: bool,
}

impl Rebuilds {
    pub fn of(command: &TestCommand, recording: &Recording, has_setup: bool) -> Option<Self> {
        let is_tracked = command.program_kind() == Some(ProgramKind::BuildTool)
            || runtimes().any(|runtime| runtime.has_exact_build(recording));
        let tracks_files = !has_setup && (is_tracked || !recording.may_be_compiled());
        let has_probe_build = recording.metadata.has_probe_build;
        (!tracks_files || has_probe_build).then_some(Self { tracks_files, has_probe_build })
    }

    /// Whether the first build in a sandbox must compile everything, because the user's build has
    /// no probe.
    pub fn needs_clean_build(&self) -> bool {
        self.has_probe_build
    }

    /// Whether a change to this file calls for compiling everything again.
    pub fn affects_all(&self, path: &Path) -> bool {
        let is_shared =
            path.extension().is_some_and(|own| SHARED_EXTENSIONS.iter().any(|known| own == *known));
        !self.tracks_files && (is_shared || BUILD_FILES.iter().any(|name| path.ends_with(name)))
    }

    /// Whether this file must be given a new modification time to force such a rebuild.
    pub fn is_compiled(&self, path: &Path) -> bool {
        registry().is_compiled_source(path)
    }
}
