//! The text of the recorded files.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use etio_runs::Runs;

/// Splits each file into lines once.
pub(crate) struct Sources<'a> {
    runs: &'a Runs,
    lines: Vec<OnceLock<Vec<&'a str>>>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(runs: &'a Runs) -> Self {
        Self { runs, lines: vec![OnceLock::new(); runs.files.len()] }
    }

    /// The lines in this range that the file has, with their numbers.
    pub(crate) fn lines(
        &self,
        file: u32,
        numbers: RangeInclusive<u32>,
    ) -> impl Iterator<Item = (u32, &'a str)> {
        let text = self.runs.file(file).text.as_deref().unwrap_or_default();
        let lines = self.lines[file as usize].get_or_init(|| text.lines().collect());
        let numbers = (*numbers.start()).max(1)..=(*numbers.end()).min(lines.len() as u32);
        numbers.map(|number| (number, lines[number as usize - 1]))
    }
}
