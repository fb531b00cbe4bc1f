//! What later launches take over from the user's own run.

use std::collections::BTreeMap;
use std::ffi::OsString;

#[derive(Default)]
pub(super) struct PythonState {
    /// The project's top-level modules, each with the directory that it was imported from.
    pub(super) modules: BTreeMap<String, String>,
    /// The probe's bytecode from that run, by file name.
    pub(super) bytecode: Vec<(OsString, Vec<u8>)>,
}
