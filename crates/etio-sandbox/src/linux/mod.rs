//! The code that is specific to Linux: the tiers that use namespaces and Landlock.
//!
//! Both start their commands through [`launch`], and have them watched by the [`supervisor`].

mod landlock;
mod launch;
mod machine;
mod overlay;
mod rules;
mod supervisor;

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use self::landlock::Landlock;
pub(crate) use self::launch::unconfined_launch;
use self::overlay::Namespaces;
use crate::backend::Backend;
use crate::{Policy, Tier};

/// The tiers to try, best first.
pub(crate) const TIERS: &[Tier] = &[Tier::Namespaces, Tier::Landlock];

pub(crate) const ADVICE: &str = "allow unprivileged user namespaces. On Ubuntu 24.04 and GitHub's \
    runners, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; docs/sandbox.md has \
    the way for Docker";

/// Starts the backend of one of [`TIERS`]. Fails if that tier does not work on this machine.
pub(crate) fn start_backend(tier: Tier, policy: &Policy) -> io::Result<Arc<dyn Backend>> {
    if tier == Tier::Namespaces {
        Ok(Arc::new(Namespaces::start(policy)?))
    } else {
        Ok(Arc::new(Landlock::start(policy)?))
    }
}

/// The snapshot enters no mount point, because a remote mount may be slow or hang.
pub(crate) fn dirs_to_avoid() -> io::Result<BTreeSet<PathBuf>> {
    machine::mount_points()
}
