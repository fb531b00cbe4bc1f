//! Names a file, or one of its lines, at a commit.

use std::path::Path;
use std::sync::Arc;

use crate::Id;

/// A file as it is at a commit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub commit: Id,
    pub path: Arc<Path>,
    pub content: Id,
}

/// A line of a version of a file, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineLocation {
    pub version: Version,
    pub line: usize,
}
