//! One directory for each runtime, with all that is particular to it.

mod c;
mod cargo;
mod cases;
mod go;
mod jvm;
mod native;
mod node;
mod plain;
mod python;
mod reports;

pub use self::cases::Cases;
pub use self::native::c_flags;
pub(crate) use self::native::source_name;
pub use self::reports::{Reporting, Template};
use crate::runtime::{Facts, Runtime};

/// Where two have an answer to one question, the earlier one's stands.
pub(crate) const RUNTIMES: &[&dyn Runtime] = &[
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

/// The entries that all runtimes have in one of their lists.
pub(crate) fn listed<T: 'static>(
    list: fn(&Facts) -> &'static [T],
) -> impl Iterator<Item = &'static T> + Clone {
    runtimes().flat_map(move |runtime| list(runtime.facts()))
}
