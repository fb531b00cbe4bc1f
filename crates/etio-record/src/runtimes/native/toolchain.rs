//! Builds the native probe, and says how to compile with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use crate::toolchain::{self, ToolchainError, sources};

const SOURCES: &[(&str, &str)] = &sources![
    "probe/":
    "death.c",
    "gcc.specs",
    "googletest.c",
    "hooks.c",
    "launcher.c",
    "libtest.c",
    "modules.c",
    "probe.c",
    "probe.h",
    "recorder.c",
    "report.c",
    "rustc-wrapper",
    "silence.c",
    "steps.c",
    "tests.c",
];

/// One shared library serves all of a C program. Rust programs each have the probe linked in.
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
        format!("{}-{}", self.name(), toolchain::digest(SOURCES))
    }

    fn built(self) -> Result<PathBuf, ToolchainError> {
        if !cfg!(target_os = "linux") {
            return Err(ToolchainError::Platform);
        }
        toolchain::built(self.name(), SOURCES, |dir| {
            let run = |program: &str, words: &[&str]| {
                toolchain::run(Command::new(program).args(words).current_dir(dir), "gcc or clang")
            };
            let version = format!("-DETIO_VERSION=\"{}\"", self.version());
            let common =
                ["-std=gnu11", "-O2", "-fPIC", "-fno-stack-protector", &version, "probe.c"];
            let own: &[&str] = match self {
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
            run(compiler.unwrap_or("cc"), &[&common, own].concat())?;
            if self == Self::Rust {
                run("ar", &["crs", "libetio_probe.a", "probe.o"])?;
            }
            Ok(fs::set_permissions(dir.join("rustc-wrapper"), fs::Permissions::from_mode(0o755))?)
        })
    }
}

/// What gcc and clang both take, to compile and to link. The spec file has gcc drop clang's part.
pub fn c_flags() -> Result<Vec<String>, ToolchainError> {
    let dir = Flavor::C.built()?;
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
    Ok(Flavor::Rust.built()?.join("rustc-wrapper"))
}
