//! Keeps a program that runs in an altered state from changing the user's files.

use std::io;
use std::path::Path;

/// Whatever `start` starts may write only below `folders`, and to devices that store nothing.
pub fn confined<T: Send>(folders: &[&Path], start: impl FnOnce() -> T + Send) -> io::Result<T> {
    // The rule binds a thread and its children for good, so it gets a thread of its own.
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| restrict_thread(folders).map(|()| start()));
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(target_os = "linux")]
fn restrict_thread(folders: &[&Path]) -> io::Result<()> {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        path_beneath_rules,
    };

    // Earlier versions cannot forbid truncation.
    let writes = AccessFs::from_write(ABI::V3);
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts"];
    let restrict = || {
        (Ruleset::default().set_compatibility(CompatLevel::HardRequirement))
            .handle_access(writes)?
            .create()?
            .add_rules(path_beneath_rules(folders, writes))?
            .add_rules(path_beneath_rules(devices, AccessFs::WriteFile))?
            .restrict_self()
    };
    restrict().map(drop).map_err(|_| unsupported())
}

#[cfg(not(target_os = "linux"))]
fn restrict_thread(_: &[&Path]) -> io::Result<()> {
    Err(unsupported())
}

fn unsupported() -> io::Error {
    let reason = "writes cannot be confined here, which takes Landlock and Linux 6.2";
    io::Error::new(io::ErrorKind::Unsupported, reason)
}
