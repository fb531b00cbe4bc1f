//! Reads bugs whose location is known, each with a recording.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use etio_runs::{Runs, TestRun};
use etio_text::{Key, Record, read_records};

use crate::EvalError;

pub struct Bug {
    pub(super) name: String,
    /// Bugs of one set are scored together.
    pub(super) set: String,
    pub(super) project: String,
    runs: PathBuf,
    faults: Vec<(String, u32)>,
    /// The failing tests that show the bug. An empty list means all failing tests.
    tests: Vec<String>,
}

impl Bug {
    pub fn read_all(path: &Path) -> Result<Vec<Self>, EvalError> {
        let bug = |record: &Record| {
            let problem = |problem| format!("{}: {problem}", record.place);
            Self::of(record, path)
                .map_err(|it| EvalError::Malformed { path: path.into(), problem: problem(it) })
        };
        read_records(path, Key::Column(&["runs"]))?.iter().map(bug).collect()
    }

    fn of(record: &Record, table: &Path) -> Result<Self, String> {
        let location = |text: &str| {
            let (file, line) = text.trim().rsplit_once(':')?;
            Some((file.replace('\\', "/").trim_start_matches("./").to_owned(), line.parse().ok()?))
        };
        // Paths may contain spaces, so only these characters separate the locations in a cell.
        let cells = record.all(&["faults", "fault"]).iter();
        let faults: Option<Vec<_>> =
            cells.flat_map(|cell| cell.split([',', ';', '|'])).map(location).collect();
        let faults = faults.filter(|faults| !faults.is_empty());
        let runs = record.get(&["runs"]).unwrap_or_default();
        let stem =
            |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            name: record.get(&["name"]).map_or_else(|| stem(runs.as_ref()), str::to_owned),
            set: stem(table),
            project: record.get(&["project"]).map_or_else(|| stem(table), str::to_owned),
            runs: table.with_file_name(runs),
            faults: faults.ok_or("`faults` must list the faulty lines, as in src/cart.py:12")?,
            tests: record.all(&["tests", "test"]).to_vec(),
        })
    }

    pub(super) fn runs(&self) -> Result<Runs, String> {
        let cannot =
            |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", self.runs.display());
        let file = File::open(&self.runs).map_err(|cause| cannot(&cause))?;
        let stored = etio_runs::read(file).map_err(|cause| cannot(&cause))?;
        stored.is_complete.then_some(stored.runs).ok_or_else(|| cannot(&"the file is cut off"))
    }

    pub(super) fn failing<'a>(&self, runs: &'a Runs) -> Result<Vec<&'a TestRun>, String> {
        let is_chosen = |test: &&TestRun| self.tests.is_empty() || self.tests.contains(&test.id);
        let failing: Vec<_> = runs.failing().filter(is_chosen).collect();
        if failing.is_empty() { Err("none of its tests fails".to_owned()) } else { Ok(failing) }
    }

    /// The innermost function around each faulty line. The body of a module or a class counts only
    /// if it ran that very line, because it also spans functions that never ran.
    pub(super) fn faulty(&self, runs: &Runs) -> BTreeSet<u32> {
        let enclosing_function = |(path, line): &(String, u32)| {
            let mut loaded = runs.loads().flat_map(|(_, trace)| &trace.lines);
            match runs.function_at(path, *line) {
                Some(function) => {
                    runs.functions.iter().position(|it| it == function).map(|it| it as u32)
                }
                None => loaded
                    .find(|it| it.line == *line && runs.file_of(it.function).path == *path)
                    .map(|it| it.function),
            }
        };
        self.faults.iter().filter_map(enclosing_function).collect()
    }
}
