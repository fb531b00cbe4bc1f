//! Reads the runs files that `etio record` and `etio import` write.

use std::fs::File;
use std::path::Path;
use std::slice;

use anyhow::{Context as _, Result};
use etio_core::counted;
use etio_runs::{Runs, Stored};

use crate::console::Console;

/// If the file is truncated, this returns the tests that it has, and adds a warning to them.
pub(crate) fn read(path: &Path) -> Result<Stored> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let mut stored = etio_runs::read(file).with_context(|| format!("cannot read {name}"))?;
    if !stored.is_complete {
        let kept = counted(stored.runs.tests.len(), "test");
        let warning = format!("{name} is cut off after {kept}; record it again to get the rest");
        stored.runs.warnings.push(warning);
    }
    Ok(stored)
}

/// Reads runs that are only extra evidence for another analysis. A truncated file gets a warning,
/// but does not make that analysis incomplete.
pub(crate) fn read_as_evidence(path: &Path, console: &Console) -> Result<Runs> {
    let Stored { runs, is_complete: is_whole } = read(path)?;
    if !is_whole && let Some(warning) = runs.warnings.last() {
        console.warn(slice::from_ref(warning));
    }
    Ok(runs)
}
