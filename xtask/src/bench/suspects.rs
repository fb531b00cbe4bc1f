//! Where the function that a real fix changed stands among the suspects, beside Ochiai.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::run::timed;

const NAMES: [&str; 3] = ["etio why", "etio locate", "Ochiai"];

/// One that a fix changed, with its lines at the fix's parent.
#[derive(Deserialize)]
pub(super) struct Function {
    file: String,
    first: u32,
    last: u32,
}

#[derive(Deserialize)]
struct Suspect {
    rank: usize,
    file: String,
    line: u32,
}

/// For each subject, the rank by each of the [`NAMES`].
#[derive(Default)]
pub(super) struct Ranks(Vec<[Option<usize>; 3]>);

impl Ranks {
    /// Scores one case and prints its row. `why` has the suspects of `etio why`, and the command is
    /// recorded once more.
    pub(super) fn add(
        &mut self,
        fixed: &[Function],
        why: &Value,
        etio: &Path,
        command: &[String],
        project: &Path,
    ) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let runs = scratch.path().join("runs");
        let mut record = Command::new(etio);
        record.args(["record", "--experiments=120", "-o"]).arg(&runs).arg("--").args(command);
        timed(record.current_dir(project))?;
        let by_ranker = |ranker: &str| -> Result<Option<usize>> {
            let mut locate = Command::new(etio);
            locate.args(["locate", "--format=json", "--ranker", ranker]).arg(&runs);
            // Without a recording there is no ranking, which counts as a miss.
            let ranking: Value =
                serde_json::from_slice(&timed(&mut locate)?.0.stdout).unwrap_or_default();
            Ok(rank(&ranking["suspects"], fixed))
        };
        let row = [rank(why, fixed), by_ranker("default")?, by_ranker("ochiai")?];
        for (name, rank) in NAMES.iter().zip(row) {
            print!("  rank by {name}: {}", rank.map_or("none".to_owned(), |it| it.to_string()));
        }
        println!();
        self.0.push(row);
        Ok(())
    }

    pub(super) fn print_summary(&self) {
        if self.0.is_empty() {
            return;
        }
        for (column, name) in NAMES.iter().enumerate() {
            let ranks = || self.0.iter().filter_map(|row| row[column]);
            let [one, three, five] = [1, 3, 5].map(|top| ranks().filter(|&it| it <= top).count());
            println!("{name}: {one}, {three} and {five} of {} in the top 1, 3 and 5", self.0.len());
        }
    }
}

/// Of the first suspect whose line lies in a fixed function. Ties count at their worst.
fn rank(suspects: &Value, fixed: &[Function]) -> Option<usize> {
    let is_fixed = |suspect: &Suspect| {
        fixed
            .iter()
            .any(|it| it.file == suspect.file && (it.first..=it.last).contains(&suspect.line))
    };
    Vec::<Suspect>::deserialize(suspects).ok()?.into_iter().find(is_fixed).map(|it| it.rank)
}
