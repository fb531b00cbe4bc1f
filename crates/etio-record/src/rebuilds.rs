//! When a build cannot be trusted to know what is stale.
//!
//! A makefile seldom says that its objects depend on the headers, and hardly ever that they depend on
//! its own flags. An object of one revision would then be linked into the next.

use std::path::Path;

use crate::launcher::Launcher;
use crate::roles::SOURCE_EXTENSIONS;
use crate::{Recording, TestCommand};

const SHARED_EXTENSIONS: [&str; 12] =
    ["ac", "am", "def", "h", "hh", "hpp", "hxx", "in", "inc", "mak", "make", "mk"];
const BUILD_FILES: [&str; 4] = ["GNUmakefile", "Makefile", "configure", "makefile"];

/// For a command whose build is not known to track all of its inputs.
pub struct Rebuilds(());

impl Rebuilds {
    pub fn of(command: &TestCommand, recording: &Recording, has_setup: bool) -> Option<Self> {
        let is_tracked = recording.build.is_some()
            || matches!(
                Launcher::of(&command.words[0]),
                Launcher::Cargo | Launcher::Gradle | Launcher::Maven
            );
        (has_setup || recording.may_be_compiled() && !is_tracked).then_some(Self(()))
    }

    /// Whether a change to this file calls for compiling everything again.
    pub fn affects_all(&self, path: &Path) -> bool {
        has_extension(path, &SHARED_EXTENSIONS)
            || BUILD_FILES.iter().any(|name| path.ends_with(name))
    }

    /// Whether this file must then look new.
    pub fn is_compiled(&self, path: &Path) -> bool {
        has_extension(path, &SOURCE_EXTENSIONS)
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own == *known))
}
