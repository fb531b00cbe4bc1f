//! What the supervisor enforces for one command.

use std::path::PathBuf;

use crate::Network;
use crate::copy::SharedMirror;
use crate::policy::LaunchOptions;

/// The fields are as in [`LaunchOptions`].
pub(crate) struct Rules {
    pub(crate) files: FileRules,
    pub(crate) network: Network,
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) notes_reads: bool,
    pub(crate) watched: Vec<PathBuf>,
}

pub(crate) enum FileRules {
    /// The mounts of the command's namespace say what can be written.
    Mounts,
    /// The command sees the host, and may change only what lies at or below these paths.
    Paths { writable: Vec<PathBuf>, mirror: Option<SharedMirror> },
}

impl Rules {
    pub(crate) fn new(files: FileRules, options: LaunchOptions) -> Self {
        let LaunchOptions { shared, network, notes_reads, watched, .. } = options;
        Self { files, network, shared, notes_reads, watched }
    }
}
