//! Whether the diff tells layout from code: on mutants of real files, and on what formatters do.

mod formatters;
mod judges;
mod mutants;
mod subjects;

pub(super) use self::formatters::run as formatters;
pub(super) use self::mutants::run as mutants;
pub(super) use self::subjects::Arguments;
