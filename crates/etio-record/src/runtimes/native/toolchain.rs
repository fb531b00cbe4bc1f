//! Builds the native probe, and gives the flags for compiling with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use include_dir::{Dir, include_dir};

use crate::toolchain::{self, ProbeFile, ToolchainError, probe_files};

static PROBE_DIR: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtimes/native/probe");

/// All modules of a C program use one shared library. Each Rust program links the probe statically.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavor {
    C,
    Rust,
}

impl Flavor {
    fn name(self) -> &'static str {
        if self == Self::C { "c" } else { "rust" }
    }

    pub(super) fn version(self) -> String {
        format!("{}-{}", self.name(), toolchain::digest(&probe_sources()))
    }

    fn build_cached(self) -> Result<PathBuf, ToolchainError> {
        if !cfg!(target_os = "linux") {
            return Err(ToolchainError::Platform);
        }
        toolchain::build_cached(self.name(), &probe_sources(), |dir| {
            let run = |program: &str, argv: &[&str]| {
                toolchain::run(Command::new(program).args(argv).current_dir(dir), "gcc or clang")
            };
            let version = format!("-DETIO_VERSION=\"{}\"", self.version());
            let common =
                ["-std=gnu11", "-O2", "-fPIC", "-fno-stack-protector", &version, "probe.c"];
            let specific: &[&str] = match self {
                Self::C => &[
                    "-shared",
                    "-static-libgcc",
                    "-Wl,-z,now,-z,nodelete",
                    "-pthread",
                    "-ldl",
                    "-o",
                    "libetio.so",
                ],
                Self::Rust => &["-DETIO_RUST", "-c", "-o", "probe.o"],
            };
            let compiler =
                ["cc", "gcc", "clang"].into_iter().find(|name| run(name, &["--version"]).is_ok());
            run(compiler.unwrap_or("cc"), &[&common, specific].concat())?;
            if self == Self::Rust {
                run("ar", &["crs", "libetio_probe.a", "probe.o"])?;
            }
            Ok(fs::set_permissions(dir.join("rustc-wrapper"), fs::Permissions::from_mode(0o755))?)
        })
    }
}

/// The flags for compiling and linking, which both gcc and clang accept. The spec file makes gcc
/// drop those for clang.
pub fn c_flags() -> Result<Vec<String>, ToolchainError> {
    let dir = Flavor::C.build_cached()?;
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c));
    let Some(path) = dir.to_str().filter(is_plain) else {
        return Err(ToolchainError::Unquotable(dir));
    };
    let flags = format!(
        "-g -finstrument-functions -fsanitize-coverage=trace-pc -fno-inline -fno-plt \
         -fno-omit-frame-pointer -fno-optimize-sibling-calls -specs={path}/gcc.specs \
         -Xclang -fsanitize-coverage-no-prune -fno-sanitize-link-runtime -Qunused-arguments \
         -Wl,--push-state,--no-as-needed,{path}/libetio.so,--pop-state"
    );
    Ok(flags.split(' ').map(str::to_owned).collect())
}

pub(crate) fn rustc_wrapper() -> Result<PathBuf, ToolchainError> {
    Ok(Flavor::Rust.build_cached()?.join("rustc-wrapper"))
}

fn probe_sources() -> Vec<ProbeFile> {
    probe_files(&PROBE_DIR, |name| {
        name.ends_with(".c")
            || name.ends_with(".h")
            || matches!(name, "gcc.specs" | "rustc-wrapper")
    })
}
