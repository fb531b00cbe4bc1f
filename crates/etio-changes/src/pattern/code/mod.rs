//! Patterns that look like a diff: code with `-` and `+` lines, `$X` for any code and `...` for any
//! amount of it.
//!
//! A hunk consists of two templates. The old one is its context and `-` lines, and the new one is
//! its context and `+` lines. The hunk matches where both templates match at one place in the file,
//! and the marked lines describe what changed there.

mod clause;
mod code_pattern;
mod hunk_finder;
mod matcher;
mod read;
mod template;
mod wildcards;

pub(super) use code_pattern::CodePattern;
pub(super) use read::read;
