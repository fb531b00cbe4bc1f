//! The purpose of a file that is not under version control, which decides how trials see it. The
//! caller classifies files, because only it knows the runtimes.

use std::path::{Path, PathBuf};

use crate::{BuildLayout, View};

/// Classifies an absolute path in the view. A directory's role applies to everything inside it,
/// unless the role is [`FileRole::State`].
pub type Classifier = fn(&Path, &View) -> FileRole;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// Any other file, such as a database or a log. Each trial sees it as it was before the first
    /// run.
    State,
    /// A package manager's lock file. It is treated like [`Self::State`], except that it stays
    /// visible if the first run created it, because it describes the installed packages.
    LockFile,
    /// A cache inside a package directory, such as `node_modules/.cache`. It is treated like
    /// [`Self::State`]. Its name must begin with a dot.
    Cache,
    /// Installed or downloaded packages. Each trial sees them as the first run or a setup command
    /// left them.
    Packages {
        /// Whether the packages work at another path. If not, a copy of the project links to the
        /// originals.
        is_relocatable: bool,
    },
    /// The output of a build tool that detects stale files itself. It carries over from trial to
    /// trial.
    BuildOutput {
        /// Whether the output works at another path. If not, a copy of the project omits it.
        is_relocatable: bool,
    },
    /// The directory of such a build tool, into which tests may write too. Only the tool's files
    /// carry over. A copy of the project omits the directory.
    BuildDir(&'static BuildLayout),
    /// Compiled code, such as a `.pyc` file, that its runtime may wrongly consider up to date. The
    /// user's own is hidden. Bytecode from a trial carries over only while its source is unchanged.
    Bytecode {
        /// The source file, or `None` for a directory of bytecode.
        source: Option<PathBuf>,
    },
}

impl FileRole {
    pub fn is_build(&self) -> bool {
        matches!(self, Self::BuildOutput { .. } | Self::BuildDir(_))
    }

    /// The first role other than [`Self::State`] on the way from below `top` down to `path`. A
    /// cache counts as state.
    pub(crate) fn inherited(path: &Path, top: &Path, classify: Classifier, view: &View) -> Self {
        let ancestors = Vec::from_iter(path.ancestors().take_while(|&dir| dir != top));
        let mut role = Self::State;
        for dir in ancestors.into_iter().rev() {
            match role {
                Self::State => role = classify(dir, view),
                Self::Packages { .. } if Self::is_cache(dir, classify, view) => {
                    return Self::State;
                }
                _ => {}
            }
        }
        if role == Self::Cache { Self::State } else { role }
    }

    /// Whether the path is a [`Self::Cache`]. The name is checked first, because classifying each
    /// entry of a package directory would be slow.
    pub(crate) fn is_cache(path: &Path, classify: Classifier, view: &View) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && classify(path, view) == Self::Cache
    }
}
