//! What a sandboxed command may do, according to the user's flags and the needs of one launch.

use std::path::{Path, PathBuf};

use crate::Tier;

/// What the user allows.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The first tier to try. [`Tier::Unconfined`] is used only if it is named here.
    pub tier: Tier,
    pub allows_network: bool,
    /// Host files and directories that commands may change. The paths are absolute and contain no
    /// links.
    pub writable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// The command can reach only the servers that it starts itself.
    #[default]
    Closed,
    /// The command may download from any address, but cannot reach the host's Unix sockets.
    Downloads,
    Open,
}

/// What one command needs.
#[derive(Clone, Copy, Default)]
pub struct Access<'a> {
    /// Host directories that the command may change.
    pub shared: &'a [&'a Path],
    pub network: Network,
    /// Whether to record the paths that the command looks up in temporary directories. This slows
    /// it a little.
    pub notes_lookups: bool,
    /// Whether to skip recording the files that the command only reads, which makes each read
    /// faster.
    pub ignores_reads: bool,
}

/// The policy and one command's needs together, which is what a backend enforces.
pub(crate) struct LaunchOptions {
    /// The directories that belong to this command alone, so that any socket in them is its own.
    pub(crate) shared: Vec<PathBuf>,
    /// The host paths that the user lets commands change.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) network: Network,
    /// Whether to note the files that are only read.
    pub(crate) notes_reads: bool,
    /// The directories in which to note what the command looks for.
    pub(crate) watched: Vec<PathBuf>,
}

impl Policy {
    /// The options for one launch. They record only refusals and the programs that are started.
    pub(crate) fn launch_options(&self, access: Access) -> LaunchOptions {
        LaunchOptions {
            shared: access.shared.iter().map(|&dir| dir.to_owned()).collect(),
            writable: self.writable.clone(),
            network: if self.allows_network { Network::Open } else { access.network },
            notes_reads: false,
            watched: Vec::new(),
        }
    }
}
