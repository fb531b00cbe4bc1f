//! What a command did or tried to do in the sandbox.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const MAX_NAMED: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub refusals: BTreeSet<Refusal>,
    /// The programs that were started, by their paths in the view with all links resolved.
    pub programs: BTreeSet<PathBuf>,
    /// The files that were opened without being truncated, so that the command could read their
    /// content.
    pub opened_files: BTreeSet<PathBuf>,
    /// Host files and directories that the first run created, and that were not hidden from the
    /// command. The caller should hide them with [`crate::InitialState::hiding`].
    pub new_files: BTreeSet<PathBuf>,
    /// The entries of temporary directories that the command looked up, if
    /// [`crate::Access::notes_lookups`] was set.
    pub(crate) lookups: BTreeSet<PathBuf>,
}

/// Something that failed in the sandbox, and might have worked outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Refusal {
    /// A connection or a datagram, to an address or to the path of a socket.
    Network(String),
    /// A change to this file, or a new file in this directory.
    Write(PathBuf),
    /// A read of a file in the working tree by a command that runs in a copy.
    Read(PathBuf),
    /// This file was too large to copy, so the command saw a symbolic link in its place.
    Copy(PathBuf),
    /// The command needed this file as it was before the first run changed it, but no such copy
    /// exists.
    EarlierState(PathBuf),
    /// A signal to a process outside, or a change to its limits.
    Process,
    /// A feature of the kernel that the sandbox cannot confine.
    Feature(String),
    /// The reports on the launch with this number are incomplete, so anything may have been refused.
    Unreported(u64),
}

impl Refusal {
    /// Sentences that say what was refused and how to allow it. The first begins in lower case.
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
                "--allow-network lets the tests use the network and this machine's services."
            }
            Self::Write(_) => "--allow-write PATH lets the tests write there.",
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
