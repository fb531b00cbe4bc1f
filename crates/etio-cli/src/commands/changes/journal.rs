//! What a run has finished, kept beside its result so that `--resume` can go on from there.
//!
//! The first line names the format and the run. Each further line is one revision's outcome.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use etio_changes::{Findings, Input, Outcome, Output};

const FORMAT: &str = "etio changes journal 1";

pub(super) struct Journal {
    path: PathBuf,
    file: BufWriter<File>,
    /// How many revisions an earlier run left in it.
    pub done: usize,
}

impl Journal {
    /// `run` tells this run's options from any other's. With `resume`, what an earlier run with the
    /// same options finished goes to `output`.
    pub(super) fn open(
        result: &Path,
        run: u64,
        resume: Option<(&dyn Input, &mut dyn Output<Findings>)>,
    ) -> Result<Self> {
        let path = result.with_added_extension("resume");
        let heading = format!("{FORMAT} {run:016x}\n");
        let cannot = || format!("cannot keep progress in {}", path.display());
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .with_context(cannot)?;
        let (mut done, mut length) = (0, 0);
        let mut lines = BufReader::new(&file);
        let mut line = Vec::new();
        if let Some((input, output)) = resume
            && lines.read_until(b'\n', &mut line).with_context(cannot)? > 0
        {
            ensure!(
                line == heading.as_bytes(),
                "{} is from a run with other options or patterns; give those, or leave out --resume",
                path.display()
            );
            // A line that was cut off, or a history that was rewritten, ends what can be used.
            while line.ends_with(b"\n") {
                length += line.len() as u64;
                line.clear();
                lines.read_until(b'\n', &mut line).with_context(cannot)?;
                let Ok(outcome) = serde_json::from_slice::<Outcome<Findings>>(&line) else { break };
                let is_next =
                    done < input.count() && input.header(done).is_ok_and(|it| it == outcome.header);
                if !is_next || !line.ends_with(b"\n") {
                    break;
                }
                output.take(outcome)?;
                done += 1;
            }
        }
        file.set_len(length).with_context(cannot)?;
        let mut file = BufWriter::new(file);
        if length == 0 {
            file.write_all(heading.as_bytes()).with_context(cannot)?;
        }
        Ok(Self { path, file, done })
    }

    pub(super) fn note(&mut self, outcome: &Outcome<Findings>) -> io::Result<()> {
        etio_report::json::line(outcome, &mut self.file)?;
        self.file.flush()
    }

    pub(super) fn discard(self) -> io::Result<()> {
        fs::remove_file(self.path)
    }
}
