//! Today's tests need not suit an old revision's rules of style, so its linters end at once.
//!
//! The probe ends those that are installed. An old script may also name one that no longer is.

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

/// For a test that starts it, the program is still missing.
const STAND_IN: &str = "#!/bin/sh\n[ -z \"$ETIO_TEST\" ] || exit 127\n";

/// Makes a directory that is to come last on PATH.
pub(super) fn write_stand_ins(dir: &Path) -> io::Result<()> {
    let script = dir.join("etio-linter");
    fs::create_dir(dir)?;
    fs::write(&script, STAND_IN)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700))?;
    LINTERS.iter().try_for_each(|name| symlink(&script, dir.join(name)))
}
