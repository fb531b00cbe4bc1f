//! What is particular to macOS. Its sandbox is in [`crate::seatbelt`], which compiles everywhere so
//! that it can be tested on Linux.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::backend::Backend;
use crate::{Launch, Policy, Tier, files};

/// The tiers to try, best first.
pub(crate) const TIERS: &[Tier] = &[Tier::Seatbelt];

pub(crate) const ADVICE: &str = "run etio as an administrator, whom macOS lets read the system \
    log, and outside any other sandbox";

pub(crate) fn start_backend(_: Tier, _: &Policy) -> io::Result<Arc<dyn Backend>> {
    Err(io::Error::other("it needs Linux"))
}

pub(crate) fn unconfined_launch() -> Launch {
    Launch::unconfined()
}

/// macOS mounts external and remote disks in one directory.
pub(crate) fn mount_points() -> io::Result<BTreeSet<PathBuf>> {
    Ok(files::entries(Path::new("/Volumes")).into_iter().collect())
}
