//! Passes the probe's flags to the compiler, in a build that was configured without them.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use crate::runtimes::c_flags;
use crate::toolchain::{self, ToolchainError};

/// Matches the name of a native compiler, with an optional version.
static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(x86_64-(\w+-)?linux-gnu-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?$";
    Regex::new(pattern).expect("the pattern is valid")
});
/// When these are installed under a compiler's name, they run the next such compiler on PATH, which
/// would be the wrapper again.
const LAUNCHERS: [&str; 4] = ["ccache", "distcc", "icecc", "sccache"];

/// Builds a directory to put first on PATH, with a wrapper for each compiler on PATH.
pub(super) fn wrappers() -> Result<PathBuf, ToolchainError> {
    let template = with_flags(include_str!("probe/compiler"))?;
    let compilers = compilers_on_path();
    let scripts = Vec::from_iter(compilers.iter().map(|(name, compiler)| {
        let compiler = compiler.to_string_lossy();
        // Quoting fails only for a zero byte, which no path contains.
        let quoted = shlex::try_quote(&compiler).unwrap_or_default();
        (name.as_str(), template.replace("@COMPILER@", &quoted))
    }));
    toolchain::build_cached("compilers", &scripts, |dir| {
        for name in compilers.keys() {
            fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    })
}

/// Builds a file for `CMAKE_PROJECT_INCLUDE`. CMake starts compilers by their full paths, so
/// wrappers on PATH would not work.
pub(super) fn cmake_include() -> Result<PathBuf, ToolchainError> {
    let text = with_flags(include_str!("probe/probe.cmake"))?;
    let name = "etio-probe.cmake";
    Ok(toolchain::build_cached("cmake", &[(name, text)], |_| Ok(()))?.join(name))
}

fn with_flags(template: &str) -> Result<String, ToolchainError> {
    Ok(template.replace("@FLAGS@", &c_flags()?.join(" ")))
}

fn compilers_on_path() -> BTreeMap<String, PathBuf> {
    let is_compiler = |path: &Path| {
        let real = path.canonicalize();
        real.is_ok_and(|real| real.is_file() && !LAUNCHERS.iter().any(|it| real.ends_with(it)))
    };
    let mut compilers = BTreeMap::new();
    let search_path = env::var_os("PATH").unwrap_or_default();
    for dir in env::split_paths(&search_path).filter(|dir| dir.is_absolute()) {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if COMPILER.is_match(&name) && is_compiler(&entry.path()) {
                compilers.entry(name).or_insert(entry.path());
            }
        }
    }
    compilers
}
