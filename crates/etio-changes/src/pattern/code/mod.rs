//! Patterns that look like a diff: code with `-` and `+` lines, `$X` for any code and `...` for any
//! amount of it.
//!
//! A hunk is two templates. The old one is its context and `-` lines, and the new one its context
//! and `+` lines. It matches where both fit at one place of the file, and the difference is real.

mod clause;
mod find;
mod finder;
mod fit;
mod read;
mod spelling;
mod template;

use wildmatch::WildMatch;

use super::Count;
use clause::Clause;
pub(super) use read::read;
use template::Readings;

#[derive(Clone)]
pub(super) struct Sketch {
    /// The first one's matches are the instances. The others are conditions on them.
    hunks: Vec<Hunk>,
    /// The names of the variables. Everything else knows them by their place here.
    variables: Vec<String>,
    clauses: Vec<Clause>,
}

#[derive(Clone)]
struct Hunk {
    readings: Readings,
    files: Option<WildMatch>,
    count: Count,
}
