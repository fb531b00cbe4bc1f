//! The files that a workspace shows to its commands.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::InitialState;

/// All paths are absolute.
#[derive(Clone, Debug)]
pub struct Project {
    pub state: Arc<InitialState>,
    /// The directory with the files under test. Commands never change it. The caller may change it,
    /// and then resets the workspace.
    pub tree: PathBuf,
    /// Directories that commands must be able to read at their real paths, even within the project.
    pub borrowed: Vec<PathBuf>,
    /// The arguments of the commands, and any other text that names paths which they need.
    pub arguments: Vec<OsString>,
}
