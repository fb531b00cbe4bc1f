//! Finds the installed Valgrind, and builds the tool against it on first use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_core::Check;
use etio_process::toolchain;

use crate::error::{IsolateError, Result};
use crate::program::find_program;

const SOURCES: [(&str, &[u8]); 6] = [
    ("shim.h", include_bytes!("../tool/shim/shim.h")),
    ("describe.c", include_bytes!("../tool/shim/describe.c")),
    ("emit.c", include_bytes!("../tool/shim/emit.c")),
    ("tool.c", include_bytes!("../tool/shim/tool.c")),
    ("core.o", include_bytes!(concat!(env!("OUT_DIR"), "/etio_tool.o"))),
    ("preload.c", include_bytes!("../tool/shim/preload.c")),
];
const COMPILING: &str = "-O2 -fno-pie -fno-stack-protector -fno-builtin -fno-strict-aliasing \
    -DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 -DVGPV_amd64_linux_vanilla=1 \
    describe.c emit.c tool.c core.o -o etio-amd64-linux";
const LINKING: &str = "-static -no-pie -nodefaultlibs -nostartfiles -u _start \
    -Wl,--wrap=vgPlain_di_notify_mmap,--gc-sections,--strip-debug";
const PRELOAD: &str = "vgpreload_core-amd64-linux.so";

pub(crate) struct Valgrind {
    /// The directory that holds the built tool.
    dir: PathBuf,
    version: String,
}

impl Valgrind {
    pub(crate) fn prepare() -> Result<Self> {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(IsolateError::Platform);
        }
        let launcher = find_program("valgrind", Path::new(".")).ok_or(IsolateError::NoValgrind)?;
        let prefix = launcher.ancestors().nth(2).unwrap_or(&launcher);
        let incomplete = || IsolateError::NoValgrindLibraries(prefix.to_owned());
        let archive =
            |libraries: &Path, name| libraries.join(format!("valgrind/lib{name}-amd64-linux.a"));
        let libraries =
            (["lib/x86_64-linux-gnu", "lib64", "lib"].map(|it| prefix.join(it)).into_iter())
                .find(|it| archive(it, "coregrind").exists())
                .ok_or_else(incomplete)?;
        let package = fs::read_to_string(libraries.join("pkgconfig/valgrind.pc"))
            .map_err(|_| incomplete())?;
        let field = |key| {
            package
                .lines()
                .find_map(|it| it.strip_prefix(key))
                .map(str::trim)
                .ok_or_else(incomplete)
        };
        let (version, address) = (field("Version:")?.to_owned(), field("valt_load_address=")?);

        let sources = [&SOURCES[..], &[("valgrind.pc", package.as_bytes())]].concat();
        let dir = toolchain::build_cached("valgrind", &sources, |dir| {
            let compiler = |words: &str| {
                let mut compiler = Command::new("cc");
                compiler.current_dir(dir).args(words.split_whitespace());
                compiler
            };
            let archives = ["coregrind", "vex", "gcc-sup"].map(|name| archive(&libraries, name));
            let mut tool = compiler(&format!("{COMPILING} {LINKING} -Wl,-Ttext-segment={address}"));
            tool.arg("-I").arg(prefix.join("include/valgrind"));
            tool.args(archives.iter().filter(|it| it.exists())).arg("-lgcc");
            toolchain::run(&mut tool, "a C compiler")?;
            let mut preload = compiler("-shared -fPIC -nostartfiles preload.c -o");
            preload.arg(PRELOAD).arg("-I").arg(prefix.join("include/valgrind"));
            toolchain::run(&mut preload, "a C compiler")
        })?;
        Ok(Self { dir, version })
    }

    /// The library that is preloaded into the program, also when it runs outside Valgrind.
    pub(crate) fn preload(&self) -> PathBuf {
        self.dir.join(PRELOAD)
    }

    /// Starts the tool without Valgrind's launcher, which some systems wrap in a script.
    pub(crate) fn command(&self, messages: &Path) -> Command {
        let mut command = Command::new(self.dir.join("etio-amd64-linux"));
        command.env("VALGRIND_LAUNCHER", "valgrind").env("VALGRIND_LIB", &self.dir);
        // Symbols are bound at load time, because lazy binding would run the dynamic linker between
        // a caller and the library function that it calls.
        command.env("LD_BIND_NOW", "1");
        // Printing a backtrace takes so many instructions that it would push the cause of a panic
        // out of the recorded history.
        command.env("RUST_BACKTRACE", "0");
        command.args([
            "--tool=etio",
            "-q",
            "--command-line-only=yes",
            "--vgdb=no",
            "--fair-sched=yes",
        ]);
        command.arg(format!("--directory={}", messages.display()));
        command
    }
}

/// Checks for `etio doctor` that Valgrind is installed and that the tool can be built.
pub fn check_valgrind() -> Check {
    let result = Valgrind::prepare().map(|it| format!("valgrind-{}", it.version));
    let hint = "install Valgrind 3.19 or later, and a C compiler, on Linux on x86-64";
    Check::new("Isolating in native programs", result.map_err(|it| it.to_string()), hint)
}
