//! What a file that is not under version control is for. The caller knows the runtimes, and decides.

use std::path::{Path, PathBuf};

use crate::{BuildLayout, View};

/// Takes an absolute path in the view. The role of a directory holds for all that is in it, unless it
/// is [`Role::State`].
pub type Classifier = fn(&Path, &View) -> Role;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Each trial gets it as it was before the user's command ran.
    State,
    /// As [`Self::State`], but one that the user's command created stays, with the packages it names.
    LockFile,
    /// A directory of state within one of packages. Its name begins with a dot.
    Cache,
    /// Installed or downloaded packages. Each trial gets them as the user's command or a set-up
    /// left them.
    Packages {
        /// Whether a copy works at another path. Otherwise the copy links to the original.
        is_relocatable: bool,
    },
    /// The output of a build that knows what is stale. It carries over from trial to trial.
    BuildOutput {
        /// Whether a copy works at another path. Otherwise the copy goes without.
        is_relocatable: bool,
    },
    /// The directory of such a build, where tests may write too. Only the build's part of it carries
    /// over, and a copy at another path goes without.
    BuildDir(&'static BuildLayout),
    /// A cache that its runtime may take for fresh when it is not. The user's own is hidden, and a
    /// trial's carries over only while its source stays untouched.
    Bytecode {
        /// `None` for a directory of such files.
        source: Option<PathBuf>,
    },
}

impl Role {
    pub fn is_build(&self) -> bool {
        matches!(self, Self::BuildOutput { .. } | Self::BuildDir(_))
    }

    /// The role of the outermost directory that has one, from below `top` down to the path itself.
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

    /// It looks at the name first, since a directory of packages has many entries.
    pub(crate) fn is_cache(path: &Path, classify: Classifier, view: &View) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && classify(path, view) == Self::Cache
    }
}
