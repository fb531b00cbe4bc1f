//! The files that a workspace shows to its commands.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::InitialState;

/// The inputs of a workspace. All paths are absolute.
#[derive(Clone, Debug)]
pub struct Project {
    pub state: Arc<InitialState>,
    /// The directory with the files under test. Commands never change it. If the caller changes it,
    /// the caller must then reset the workspace.
    pub tree: PathBuf,
    /// Directories that commands must be able to read at their host paths, even if they are inside
    /// the project.
    pub borrowed: Vec<PathBuf>,
    /// The arguments of the commands, and any other text that names paths which they need.
    pub arguments: Vec<OsString>,
}
