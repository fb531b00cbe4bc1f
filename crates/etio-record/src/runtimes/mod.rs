//! The list of runtimes. Each has a directory here with everything that is specific to it.
//!
//! To add one, implement [`Runtime`] in a new directory and add it to [`RUNTIMES`].
//! `docs/adding-a-runtime.md` has the steps.

mod c;
mod cargo;

mod go;
mod jvm;
mod native;
mod node;
mod plain;
mod python;
mod reports;

use std::sync::LazyLock;

pub use self::native::c_flags;
use crate::registry::Registry;
use crate::runtime::Runtime;
use crate::runtime_info::RuntimeInfo;

/// If two runtimes answer the same question, the earlier one wins.
const RUNTIMES: &[&dyn Runtime] = &[
    &python::Python,
    &jvm::Jvm,
    &node::Node,
    &go::Go,
    &cargo::Cargo,
    &c::C,
    &native::Native,
    &reports::Reports,
    &plain::Plain,
];

pub(crate) fn runtimes() -> impl Iterator<Item = &'static dyn Runtime> + Clone {
    RUNTIMES.iter().copied()
}

/// The [`RuntimeInfo`] of all runtimes, in the order of [`RUNTIMES`].
pub(crate) fn registry() -> Registry {
    static INFOS: LazyLock<Vec<&RuntimeInfo>> =
        LazyLock::new(|| runtimes().map(|runtime| runtime.info()).collect());
    Registry(&INFOS)
}
