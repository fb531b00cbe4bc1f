//! What the sandbox saw a command try.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const MAX_NAMED: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub refusals: BTreeSet<Refusal>,
    /// The programs that were started, by their real paths as the command saw them.
    pub programs: BTreeSet<PathBuf>,
    /// The files that were opened with what they held.
    pub opened_files: BTreeSet<PathBuf>,
    /// The real files and directories that the user's own run had created, and that a command of a
    /// workspace found all the same. The initial state should hide them.
    pub new_files: BTreeSet<PathBuf>,
    /// The entries of temporary directories that were looked for, if that was to be noted.
    pub(crate) lookups: BTreeSet<PathBuf>,
}

/// Something that failed in the sandbox, and might have worked outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Refusal {
    /// A connection or a datagram, to an address or to the path of a socket.
    Network(String),
    /// A change to this file, or a new file in this directory.
    Write(PathBuf),
    /// A file of the user's own tree, which the command reached for from a copy.
    Read(PathBuf),
    /// A copy of this file, which is too large. The command saw a link in its place.
    Copy(PathBuf),
    /// This file as it was before the user's own run changed it. There is no copy of that.
    EarlierState(PathBuf),
    /// A signal to a process outside, or a change to its limits.
    Process,
    /// A feature of the kernel that the sandbox cannot confine.
    Feature(String),
    /// The reports on the launch with this number are incomplete, so anything may have been refused.
    Unreported(u64),
}

impl Refusal {
    /// Whole sentences on what was refused, and on how to allow it. The first begins in lower case.
    pub fn explain<'a>(refusals: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let refusals = Vec::from_iter(refusals);
        let is_missing = |refusal: &&Self| matches!(refusal, Self::EarlierState(_));
        let (missing, refused): (Vec<_>, Vec<_>) = refusals.iter().copied().partition(is_missing);
        let refused = list(&refused).map(|list| format!("the sandbox refused {list}"));
        let missing =
            list(&missing).map(|list| format!("the tests used {list} as your own run had left it"));
        let findings = Vec::from_iter(refused.into_iter().chain(missing)).join(", and ");
        let mut remedies = Vec::from_iter(refusals.iter().map(|refusal| refusal.remedy()));
        remedies.dedup();
        (!refusals.is_empty()).then(|| format!("{findings}. {}", remedies.join(" ")))
    }

    fn remedy(&self) -> &'static str {
        match self {
            Self::Network(_) => {
                "--allow-network lets experiments use the network and this machine's services."
            }
            Self::Write(_) => "--allow-write PATH lets experiments really write there.",
            Self::Unreported(_) => "Try again when the machine is less busy.",
            Self::EarlierState(_) => "If such a file is a cache, remove it and try again.",
            Self::Read(_) | Self::Copy(_) | Self::Process | Self::Feature(_) => {
                "`etio doctor` tells whether this machine could have a sandbox with fewer limits."
            }
        }
    }
}

fn list(refusals: &[&Refusal]) -> Option<String> {
    let mut named = Vec::from_iter(refusals.iter().take(MAX_NAMED).map(ToString::to_string));
    if refusals.len() > MAX_NAMED {
        named.push(format!("{} more", refusals.len() - MAX_NAMED));
    }
    Some(match named.split_last()? {
        (only, []) => only.clone(),
        (last, others) => format!("{} and {last}", others.join(", ")),
    })
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Network(address) => write!(out, "a connection to {address}"),
            Self::Write(path) => write!(out, "a write to {}", path.display()),
            Self::Read(path) => write!(out, "the use of {} from your working tree", path.display()),
            Self::EarlierState(path) => write!(out, "{}", path.display()),
            Self::Copy(path) => write!(out, "a copy of {}, which is too large", path.display()),
            Self::Process => write!(out, "access to a process outside it"),
            Self::Unreported(_) => {
                write!(out, "unknown calls, of which the system log lost the reports")
            }
            Self::Feature(name) => write!(out, "the use of {name}"),
        }
    }
}

impl Observed {
    pub fn add(&mut self, other: Self) {
        self.refusals.extend(other.refusals);
        self.programs.extend(other.programs);
        self.opened_files.extend(other.opened_files);
        self.new_files.extend(other.new_files);
        self.lookups.extend(other.lookups);
    }
}
