//! The journal of a batch: a file next to the output that lists the finished items, so that
//! `--resume` can continue after them.
//!
//! The first line is a header with the format version and a fingerprint of the options. Each
//! further line is the outcome of one item, as JSON.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use etio_git::Id;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::Context;
use crate::files::NamedWriter;
use crate::given::GivenArgument;
use crate::status::bail_usage;

const VERSION: u32 = 1;

/// The journal does nothing unless the result goes to a file.
#[derive(Default)]
pub(crate) struct Journal {
    file: Option<(PathBuf, BufWriter<NamedWriter<File>>)>,
    /// The number of items that an earlier run finished.
    pub(crate) replayed: usize,
}

/// Identifies the batch that a journal belongs to.
pub(crate) struct Batch {
    pub(crate) command: &'static str,
    /// Whether `--resume` was given.
    pub(crate) resumes: bool,
    /// Whatever affects the outcomes besides the flags, the files that they name, and `etio.toml`.
    pub(crate) extra_inputs: Value,
    pub(crate) extra_files: Vec<PathBuf>,
}

impl Batch {
    /// A hash of everything that affects the outcomes. It covers only the options that the user
    /// gave, so a release that adds an option does not change it.
    fn fingerprint(&self, context: &Context) -> String {
        let affects_outcomes = |given: &&GivenArgument| match (given.flag(), &*given.value_name) {
            // These select the items, and each item is checked when it is replayed.
            (None, _) | (Some("fixes"), "FILE") => false,
            (Some("resume" | "labels"), _) => false,
            _ => !given.is_global,
        };
        let mut flags = Vec::new();
        let mut files = self.extra_files.clone();
        for given in context.global.given.iter().filter(affects_outcomes) {
            match &given.value {
                Some(path) if given.value_name == "FILE" => files.push(path.into()),
                value => flags.push((&given.name, value)),
            }
        }
        let hash_file = |file| Some(Id::of_content(&fs::read(file).ok()?)?.to_string());
        let file_hashes = Vec::from_iter(files.iter().map(hash_file));
        let all = json!([flags, file_hashes, context.settings.text, self.extra_inputs]).to_string();
        Id::of_content(all.as_bytes()).map(|id| id.to_string()).unwrap_or_default()
    }
}

impl Journal {
    /// If the batch resumes, `replay` is called with the index and outcome of each finished item.
    /// When it returns false, that outcome and all later ones are dropped.
    pub(crate) fn open<T: DeserializeOwned>(
        batch: &Batch,
        context: &Context,
        mut replay: impl FnMut(usize, T) -> Result<bool>,
    ) -> Result<Self> {
        let output = context.global.output.as_ref().filter(|path| path.is_file() || !path.exists());
        let Some(output) = output else {
            if batch.resumes {
                bail_usage!("--resume needs the -o FILE of the interrupted run");
            }
            return Ok(Self::default());
        };
        let path = output.with_added_extension("resume");
        let fingerprint = batch.fingerprint(context);
        let header = format!("etio {} journal {VERSION} {fingerprint}\n", batch.command);
        let cannot_save = || format!("cannot save progress in {}", path.display());
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .with_context(cannot_save)?;
        ensure!(
            !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)),
            "another etio process is writing {}; wait for it, or choose another file with -o",
            path.display()
        );
        let mut replayed = 0;
        let mut valid_bytes = 0;
        let mut reader = BufReader::new(&file);
        let mut line = Vec::new();
        if batch.resumes && reader.read_until(b'\n', &mut line).with_context(cannot_save)? > 0 {
            ensure!(
                line == header.as_bytes(),
                "{} is from a run with other options or patterns; use the same ones, or leave out \
                 --resume to start again",
                path.display()
            );
            // The usable part ends at a truncated line, or where the git history was rewritten.
            loop {
                valid_bytes += line.len() as u64;
                line.clear();
                reader.read_until(b'\n', &mut line).with_context(cannot_save)?;
                let outcome = serde_json::from_slice(&line).ok().filter(|_| line.ends_with(b"\n"));
                let Some(outcome) = outcome else { break };
                if !replay(replayed, outcome)? {
                    break;
                }
                replayed += 1;
            }
        }
        file.set_len(valid_bytes).with_context(cannot_save)?;
        let mut file = BufWriter::new(NamedWriter::new(file, path.display().to_string()));
        if valid_bytes == 0 {
            file.write_all(header.as_bytes()).with_context(cannot_save)?;
        }
        Ok(Self { file: Some((path, file)), replayed })
    }

    pub(crate) fn append(&mut self, outcome: &impl Serialize) -> io::Result<()> {
        let Some((_, file)) = &mut self.file else { return Ok(()) };
        etio_report::json::line(outcome, file)?;
        file.flush()
    }

    /// Deletes the journal, once the complete result is written.
    pub(crate) fn remove(self) -> io::Result<()> {
        self.file.map_or(Ok(()), |(path, _)| fs::remove_file(path))
    }
}
