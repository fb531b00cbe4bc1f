//! When no commit's code broke a test, finds the package that did, and its first bad release.
//!
//! ```text
//! suspects -> known_versions -> narrow -> releases -> lock_history
//! ```
//!
//! The first two stages only read. The later ones install other versions in a separate sandbox.

mod cache;
mod experiments;
mod installer_experiments;
mod known_versions;
mod lock_history;
mod narrow;
mod outcome;
mod package_use;
mod packages;
mod pass_history;
mod releases;
#[cfg(test)]
mod scripted;
mod search;
mod suspects;
mod upgrades;
mod uses;

pub(crate) use self::cache::PackageCache;
pub(crate) use self::lock_history::{LockCommit, LockFiles};
pub(crate) use self::outcome::{PackageCause, PackageOutcome};
pub(crate) use self::packages::Packages;
pub(crate) use self::pass_history::{LastPass, PassHistory};
pub(crate) use self::suspects::product_uses_a_package;
pub(crate) use self::upgrades::{LONG_FAILURE_SECONDS, NewCode, later_upgrade};
