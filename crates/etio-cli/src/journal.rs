//! What a batch has finished, kept beside its result so that `--resume` can go on from there.
//!
//! The first line names the format and the run. Each further line is one item's outcome.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use etio_git::Id;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::Context;
use crate::files::Named;
use crate::given::Given;
use crate::status::Usage;

const VERSION: u32 = 1;

/// Keeps nothing unless the result goes to a file.
#[derive(Default)]
pub(crate) struct Journal {
    file: Option<(PathBuf, BufWriter<Named<File>>)>,
    /// How many items an earlier run left in it.
    pub(crate) done: usize,
}

/// A batch, as its journal knows it.
pub(crate) struct Run {
    pub(crate) verb: &'static str,
    pub(crate) resumes: bool,
    /// What decides its outcomes beside its flags, the files that they name, and `etio.toml`.
    pub(crate) more: Value,
    pub(crate) more_files: Vec<PathBuf>,
}

impl Run {
    /// Tells this run's options from any other's. It holds only what the user gave, so that it stays
    /// the same in later releases.
    fn fingerprint(&self, context: &Context) -> String {
        let decides = |given: &&Given| match (given.flag(), &*given.kind) {
            // Which items there are is checked item by item.
            (None, _) | (Some("fixes"), "FILE") => false,
            (Some("resume" | "labels"), _) => false,
            _ => !given.is_common,
        };
        let flags = context.common.given.iter().filter(decides);
        let (mut words, mut files) = (Vec::new(), self.more_files.clone());
        for Given { name, kind, value, .. } in flags {
            match value {
                Some(path) if kind == "FILE" => files.push(path.into()),
                _ => words.push((name, value)),
            }
        }
        let content = |file| Some(Id::of_content(&fs::read(file).ok()?)?.to_string());
        let contents = Vec::from_iter(files.iter().map(content));
        let all = json!([words, contents, context.settings.text, self.more]).to_string();
        Id::of_content(all.as_bytes()).map(|id| id.to_string()).unwrap_or_default()
    }
}

impl Journal {
    /// If the run resumes, `replay` gets each earlier outcome with its number, until it declines one.
    pub(crate) fn open<T: DeserializeOwned>(
        run: &Run,
        context: &Context,
        mut replay: impl FnMut(usize, T) -> Result<bool>,
    ) -> Result<Self> {
        let result =
            context.common.output.as_deref().filter(|path| path.is_file() || !path.exists());
        let Some(path) = result.map(|path: &Path| path.with_added_extension("resume")) else {
            ensure!(
                !run.resumes,
                Usage("--resume needs the -o FILE of the interrupted run".to_owned())
            );
            return Ok(Self::default());
        };
        let heading = format!("etio {} journal {VERSION} {}\n", run.verb, run.fingerprint(context));
        let cannot = || format!("cannot keep progress in {}", path.display());
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .with_context(cannot)?;
        ensure!(
            !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)),
            "another etio is writing {}; wait for it, or choose another -o",
            path.display()
        );
        let (mut done, mut length) = (0, 0);
        let (mut lines, mut line) = (BufReader::new(&file), Vec::new());
        if run.resumes && lines.read_until(b'\n', &mut line).with_context(cannot)? > 0 {
            ensure!(
                line == heading.as_bytes(),
                "{} is from a run with other options or patterns; give those, or leave out --resume",
                path.display()
            );
            // A line that was cut off, or a history that was rewritten, ends what can be used.
            loop {
                length += line.len() as u64;
                line.clear();
                lines.read_until(b'\n', &mut line).with_context(cannot)?;
                let outcome = serde_json::from_slice(&line).ok().filter(|_| line.ends_with(b"\n"));
                if !outcome.map_or(Ok(false), |outcome| replay(done, outcome))? {
                    break;
                }
                done += 1;
            }
        }
        file.set_len(length).with_context(cannot)?;
        let mut file = BufWriter::new(Named::new(file, path.display().to_string()));
        if length == 0 {
            file.write_all(heading.as_bytes()).with_context(cannot)?;
        }
        Ok(Self { file: Some((path, file)), done })
    }

    pub(crate) fn note(&mut self, outcome: &impl Serialize) -> io::Result<()> {
        let Some((_, file)) = &mut self.file else { return Ok(()) };
        etio_report::json::line(outcome, file)?;
        file.flush()
    }

    pub(crate) fn discard(self) -> io::Result<()> {
        self.file.map_or(Ok(()), |(path, _)| fs::remove_file(path))
    }
}
