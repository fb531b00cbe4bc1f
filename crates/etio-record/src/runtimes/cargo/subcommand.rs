//! Builds other Cargo commands from the user's test command.

use std::ffi::OsString;

use crate::argv::{before_separator, joined, option};

/// A Cargo command with another subcommand, but with the toolchain and the manifest of `argv`.
pub(super) fn cargo_command(argv: &[OsString], verb: &[&str]) -> Vec<OsString> {
    let has_toolchain = argv.get(1).is_some_and(|it| it.as_encoded_bytes().starts_with(b"+"));
    let mut command_line = joined(&argv[..=usize::from(has_toolchain)], verb);
    let manifest = option(before_separator(argv), "--manifest-path");
    command_line.extend(manifest.into_iter().flat_map(|path| ["--manifest-path".into(), path]));
    command_line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argv::split;

    #[test]
    fn a_download_keeps_the_toolchain_and_the_manifest() {
        let command_line =
            cargo_command(&split("cargo +1.80 test --manifest-path=a/Cargo.toml x"), &["fetch"]);
        assert_eq!(command_line, split("cargo +1.80 fetch --manifest-path a/Cargo.toml"));
    }
}
