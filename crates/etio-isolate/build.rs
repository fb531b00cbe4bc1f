//! Compiles the core of the Valgrind tool, which is embedded in the etio binary.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "tool/src";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let dir = PathBuf::from(variable("OUT_DIR"));
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ARCH") != "x86_64" {
        return fs::write(dir.join("etio_tool.o"), "").expect("cargo's directory is writable");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["--edition=2024", "--crate-type=staticlib", "--crate-name=etio_tool"])
        // rustc puts `core` and `alloc` into the object file only if it also links the library.
        .arg("--emit=obj,link")
        // The tool runs for every instruction of the user's program, so it is optimised in every
        // build profile.
        .args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort"])
        .args(["-Crelocation-model=static", "--target", &variable("TARGET")])
        .args([&format!("{SOURCE}/lib.rs"), "--out-dir"])
        .arg(dir);
    assert!(rustc.status().expect("rustc runs").success(), "the Valgrind tool does not compile");
}
