//! Disables linters in reruns, since backported tests need not follow an old revision's style
//! rules.
//!
//! The probe ends the linters that are installed. An old script may also name one that is no longer
//! installed, and gets a stub from here.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

pub(super) const LINTERS: &[&str] = &[
    "biome",
    "eslint",
    "jshint",
    "oxlint",
    "prettier",
    "semistandard",
    "snazzy",
    "standard",
    "ts-standard",
    "tslint",
    "xo",
];

/// The stub succeeds, except for a test that starts it, which must still find the program missing.
const STUB: &str = "#!/bin/sh\n[ -z \"$ETIO_TEST\" ] || exit 127\n";

/// Creates a directory of stubs, which must come last on PATH.
pub(super) fn write_stubs(dir: &Path) -> io::Result<()> {
    let script = dir.join("etio-linter");
    fs::create_dir(dir)?;
    fs::write(&script, STUB)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700))?;
    LINTERS.iter().try_for_each(|name| symlink(&script, dir.join(name)))
}
