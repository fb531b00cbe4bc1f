//! The code that is specific to macOS. The sandbox itself is in [`crate::seatbelt`], which compiles
//! everywhere so that it can be tested on Linux.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::backend::Backend;
use crate::state_dirs::resolved_home;
use crate::{Launch, Policy, Tier, files};

/// The tiers to try, best first.
pub(crate) const TIERS: &[Tier] = &[Tier::Seatbelt];

pub(crate) const ADVICE: &str = "check that you are an administrator, that etio does not run inside \
    another sandbox, and that `netstat -an` lists your ports";

const PROTECTED_DIRS: [&str; 7] =
    ["Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures"];

pub(crate) fn start_backend(_: Tier, _: &Policy) -> io::Result<Arc<dyn Backend>> {
    Err(io::Error::other("it needs Linux"))
}

pub(crate) fn unconfined_launch() -> Launch {
    Launch::unconfined()
}

/// The directories that the snapshot must not enter: external and remote disks, and those in the
/// home directory for which macOS would ask the user's permission.
pub(crate) fn dirs_to_avoid() -> io::Result<BTreeSet<PathBuf>> {
    let home = resolved_home();
    let protected = home.into_iter().flat_map(|home| PROTECTED_DIRS.map(|dir| home.join(dir)));
    Ok(protected.chain(files::entries(Path::new("/Volumes"))).collect())
}
