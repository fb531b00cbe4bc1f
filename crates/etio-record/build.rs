//! Compiles the native half of the Python probe, which travels inside the etio binary.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "src/runtimes/python/probe/native/src";

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let target = variable("TARGET");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "--crate-name=etio_python_hook"])
        // It runs inside the user's tests, so it is optimised in every profile.
        .args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "-Cstrip=symbols"])
        .args(["--target", &target, &format!("{SOURCE}/lib.rs"), "-o"])
        .arg(PathBuf::from(variable("OUT_DIR")).join("_etio_hook.so"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if target.contains("apple") {
        rustc.arg("-Clink-args=-undefined dynamic_lookup");
    }
    if target.contains("musl") {
        rustc.arg("-Ctarget-feature=-crt-static");
    }
    let status = rustc.status().expect("rustc runs");
    assert!(status.success(), "the Python hook does not compile");
    // The crate embeds each probe's whole directory, so a new file there must be noticed too.
    for runtime in fs::read_dir("src/runtimes").expect("the runtimes exist").flatten() {
        let probe = runtime.path().join("probe");
        if probe.is_dir() {
            println!("cargo::rerun-if-changed={}", probe.display());
        }
    }
}
