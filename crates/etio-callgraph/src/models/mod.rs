//! Models of the JDK, which the analysis uses instead of the JDK's bytecode.
//!
//! The data is under `models/`, whose README gives its grammar. `table` parses it, and `script`
//! turns a model into a body. `summary` generates a body from a signature alone. `mirrors` and
//! `accessors` model reflection: the first finds classes and members, and the second uses them.

mod accessors;
mod mirrors;
mod script;
mod serialization;
mod summary;
mod table;

use std::sync::LazyLock;

pub(crate) use self::table::{Model, Table, Treatment};

const FILES: [&str; 5] = [
    include_str!("../../models/classes.txt"),
    include_str!("../../models/core.txt"),
    include_str!("../../models/memory.txt"),
    include_str!("../../models/reflection.txt"),
    include_str!("../../models/threads.txt"),
];

pub(crate) fn table() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(&FILES));
    &TABLE
}

#[cfg(test)]
mod tests;
