//! What a sandboxed command may do: by the user's flags, and by the needs of one launch.

use std::path::{Path, PathBuf};

use crate::Tier;

/// What the user allows.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The first tier to try. [`Tier::Unconfined`] is only ever taken if it is named here.
    pub tier: Tier,
    pub allows_network: bool,
    /// Files and directories that commands may really change. They are absolute and free of links.
    pub writable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// Only what the command itself starts can be reached.
    #[default]
    Closed,
    /// Any address can be asked for a download. No Unix socket of the host can be reached.
    Downloads,
    Open,
}

/// What one command needs.
#[derive(Clone, Copy, Default)]
pub struct Access<'a> {
    /// The directories that the command can really change.
    pub shared: &'a [&'a Path],
    pub network: Network,
    /// Whether to note what the command looks for in temporary directories, which slows it a little.
    pub notes_lookups: bool,
    /// Whether not to note the files that the command only reads. Noting delays each of them.
    pub ignores_reads: bool,
}

/// The policy and one command's needs together, which is what a backend enforces.
pub(crate) struct LaunchOptions {
    /// The directories that belong to this command alone, so that any socket in them is its own.
    pub(crate) shared: Vec<PathBuf>,
    /// What the user lets commands really change.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) network: Network,
    /// Whether to note the files that are only read.
    pub(crate) notes_reads: bool,
    /// The directories in which to note what the command looks for.
    pub(crate) watched: Vec<PathBuf>,
}

impl Policy {
    /// The options note nothing but refusals and the programs that are started.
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
