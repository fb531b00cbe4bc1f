//! What earlier calls saw, and the time that this one has left.
//!
//! Each experiment has a tape of its results, in order. An inquiry that gets the same results asks
//! the same questions, so playing the tapes back takes it to where it stopped, at no cost.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use etio_git::Id;
use etio_sandbox::Refusal;
use etio_secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::error::{Result, WhyError};
use crate::stale::Leftover;
use crate::symptom::Sighting;

const HEADER: &str = r#"{"format":"etio-verdicts","version":2}"#;
/// What etio cannot see changes too: a server, the date.
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);

/// What one run showed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) sightings: Vec<Sighting>,
    pub(crate) was_lenient: bool,
    pub(crate) leftovers: Vec<Leftover>,
    pub(crate) refusals: BTreeSet<Refusal>,
}

#[derive(Default)]
pub(crate) struct Memory {
    file: Option<File>,
    /// They are masked in the file.
    secrets: Secrets,
    tapes: HashMap<Id, VecDeque<Entry>>,
    /// With one, a call goes on from the last, and so takes even its confirming runs as they were.
    deadline: Option<Instant>,
    has_played: bool,
    /// Something new is on tape, so the next call gets further than this one did.
    has_advanced: bool,
}

impl Memory {
    pub(crate) fn new(deadline: Option<Instant>, secrets: Secrets) -> Self {
        Self { deadline, secrets, ..Self::default() }
    }

    /// Takes up the file for these circumstances, and removes those that have grown old. A call
    /// that goes on from an earlier one takes its seeds. Any other remembers only runs with its own.
    pub(crate) fn open(
        &mut self,
        folder: &Path,
        circumstances: &str,
        seeds: &mut BTreeMap<String, String>,
    ) -> io::Result<()> {
        etio_process::create_private_folder(folder)?;
        for entry in fs::read_dir(folder)?.flatten() {
            let born = entry.metadata().and_then(|file| file.created().or(file.modified()));
            if born.is_ok_and(|born| born.elapsed().is_ok_and(|age| age > LIFETIME)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let own_seeds = Vec::from_iter(seeds.iter().filter(|_| self.deadline.is_none()));
        let name = Id::of_content(format!("{HEADER}{circumstances}{own_seeds:?}").as_bytes());
        let path = folder.join(format!("{}.jsonl", name.ok_or(io::ErrorKind::InvalidData)?));
        let mut file = File::options().create(true).append(true).mode(0o600).open(&path)?;
        let text = fs::read(&path)?;
        for line in text.split(|&byte| byte == b'\n') {
            // The header and the seeds are no entries, and neither is a line that was cut off.
            if let Ok((experiment, entry)) = serde_json::from_slice::<(Id, Entry)>(line) {
                self.tapes.entry(experiment).or_default().push_back(entry);
            }
        }
        match text.split(|&byte| byte == b'\n').nth(1).map(serde_json::from_slice) {
            Some(Ok(earlier)) => *seeds = earlier,
            _ if text.is_empty() => write!(file, "{HEADER}\n{}", serde_json::to_string(seeds)?)?,
            _ => {}
        }
        self.file = Some(file);
        Ok(())
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    /// The next result on the experiment's tape. `must_be_fresh` is for a run that a verdict rests on.
    pub(crate) fn play(&mut self, experiment: Id, must_be_fresh: bool) -> Option<Entry> {
        let entry = self.tapes.get_mut(&experiment)?.pop_front()?;
        // A busy machine or a lost connection may have been the cause of these.
        let is_firm = |it: &Sighting| it.is_pass() || it.symptom().is_some() && !it.is_time_out();
        let is_usable =
            self.deadline.is_some() || !must_be_fresh && entry.sightings.iter().all(is_firm);
        self.has_played |= is_usable;
        is_usable.then_some(entry)
    }

    /// Fails if there is no time for another run.
    pub(crate) fn admit(&self) -> Result<()> {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if is_late && self.has_advanced { Err(WhyError::OutOfTime) } else { Ok(()) }
    }

    pub(crate) fn keep(&mut self, experiment: Id, entry: &Entry) {
        if entry.sightings.iter().any(|it| matches!(it, Sighting::Spoilt(_))) {
            return;
        }
        self.has_advanced = true;
        let mut entry = entry.clone();
        entry.sightings.iter_mut().for_each(|sighting| sighting.mask(&self.secrets));
        if let Some((file, line)) =
            self.file.as_mut().zip(serde_json::to_string(&(experiment, entry)).ok())
        {
            // In one write, since another etio may share the file. A lost line only costs a run.
            let _ = file.write_all(format!("\n{line}").as_bytes());
        }
    }

    /// For when a fresh run disagrees. It tells whether an old result may have been to blame.
    pub(crate) fn distrust(&mut self) -> bool {
        let may_mislead = self.deadline.is_none() && std::mem::take(&mut self.has_played);
        if may_mislead {
            self.tapes.clear();
            if let Some(file) = &self.file {
                let _ = file.set_len(HEADER.len() as u64);
            }
        }
        may_mislead
    }
}
