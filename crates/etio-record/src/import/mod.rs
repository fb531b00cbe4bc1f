//! Imports runs from the files of other tools. Each format has a reader that returns [`Profile`]s,
//! and knows nothing of the project or of the other files.

mod callgrind;
mod chrome;

mod lcov;
mod otel;
mod profile;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etio_core::{Watcher, counted};
use etio_runs::{Failure, Outcome, Runs, TestRun};
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use self::profile::{Profile, ProfileMerger};
use crate::import_error::ImportError;
use crate::junit::JunitResults;

/// A limit that stops decompression bombs.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

/// The files to import. Each path is a file, or a directory of files.
#[derive(Debug, Default)]
pub struct Import {
    /// Files whose outcomes come from JUnit XML among them, or from the runs themselves.
    pub files: Vec<PathBuf>,
    pub passing: Vec<PathBuf>,
    pub failing: Vec<PathBuf>,
}

/// A run that may not have its outcome yet.
struct ImportedRun {
    name: String,
    run: TestRun,
    has_outcome: bool,
    /// Whether the outcome was given on the command line.
    is_given: bool,
}

impl Import {
    /// Reads the runs, and matches the paths in them with the files under `root`. A bad file among
    /// good ones only gives a warning, and the second value is then false.
    pub fn read(&self, root: &Path, watcher: &dyn Watcher) -> Result<(Runs, bool), ImportError> {
        watcher.stage("Importing");
        let files = self.listed()?;
        let mut merger = ProfileMerger::new(root);
        let mut results = JunitResults::default();
        let mut imported = Vec::new();
        let mut errors = Vec::new();
        let mut same_named = FxHashMap::<_, usize>::default();
        files.iter().for_each(|(path, _)| *same_named.entry(path.file_name()).or_default() += 1);
        for (done, (path, given)) in files.iter().enumerate() {
            watcher.check()?;
            watcher.progress(done as u64, Some(files.len() as u64));
            let profiles = read_file(path, &mut results).unwrap_or_else(|error| {
                errors.push(error);
                Vec::new()
            });
            for profile in profiles {
                let outcome = given.or(profile.outcome);
                let name = profile
                    .name
                    .clone()
                    .unwrap_or_else(|| name_of(path, same_named[&path.file_name()] > 1));
                let mut run = TestRun::new(&name, outcome.unwrap_or(Outcome::Skipped));
                let kind = "Failure".to_owned();
                let message = profile.message.clone();
                run.failure =
                    run.outcome.is_failure().then_some(Failure { kind, message, stack: vec![] });
                run.trace = merger.trace(profile);
                let has_outcome = outcome.is_some();
                let is_given = given.is_some();
                imported.push(ImportedRun { name, run, has_outcome, is_given });
            }
        }
        let (tests, unknown) = assign_outcomes(imported, &results);
        if tests.is_empty() {
            let error =
                unknown.into_iter().next().map_or(ImportError::NoRuns, ImportError::NoOutcomes);
            return Err(errors.into_iter().next().unwrap_or(error));
        }
        let mut runs = merger.finish(tests);
        runs.warnings.extend(errors.iter().map(ToString::to_string));
        if let [first, ..] = &unknown[..] {
            let runs_left = counted(unknown.len(), "run");
            runs.warnings.push(format!("left out {runs_left} with no outcome, such as `{first}`"));
        }
        let unrecorded = results.failing().filter(|id| runs.test(id).is_none()).map(str::to_owned);
        let unrecorded: Vec<_> =
            unrecorded.map(|id| format!("{id} fails, and has no recorded run")).collect();
        runs.warnings.extend(unrecorded);
        Ok((runs, errors.is_empty() && unknown.is_empty()))
    }

    fn listed(&self) -> Result<Vec<(PathBuf, Option<Outcome>)>, ImportError> {
        let groups = [
            (&self.failing, Some(Outcome::Failed)),
            (&self.passing, Some(Outcome::Passed)),
            (&self.files, None),
        ];
        let mut files = Vec::new();
        for (paths, outcome) in groups {
            for path in paths {
                files.extend(files_under(path)?.into_iter().map(|file| (file, outcome)));
            }
        }
        // A file that is named twice keeps its first outcome, so that `--fail a *` works.
        let mut seen = std::collections::HashSet::new();
        files.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        Ok(files)
    }
}

/// The path itself if it is a file, or else the files below it that are not hidden.
fn files_under(top: &Path) -> Result<Vec<PathBuf>, ImportError> {
    let mut files = Vec::new();
    for entry in WalkDir::new(top).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| ImportError::Unreadable {
            path: top.to_owned(),
            cause: cause.into(),
        })?;
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        if !entry.file_type().is_dir() && !is_hidden {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Names a run after its file without the extensions, or after its directory if several files share
/// the name.
fn name_of(path: &Path, is_shared: bool) -> String {
    let named = if is_shared { path.parent().unwrap_or(path) } else { path };
    let name = named.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let suffixes =
        [".gz", ".json", ".jsonl", ".info", ".lcov", ".dat", ".out", ".trace", ".callgrind"];
    let name = suffixes.iter().fold(&*name, |name, suffix| name.trim_end_matches(suffix));
    name.trim_start_matches("callgrind.out.").to_owned()
}

/// Returns the tests, and the names of the runs that have no outcome. The command line takes
/// precedence over JUnit XML, and JUnit XML over the outcome that a run itself states.
fn assign_outcomes(
    imported: Vec<ImportedRun>,
    results: &JunitResults,
) -> (Vec<TestRun>, Vec<String>) {
    let mut tests = Vec::<TestRun>::new();
    let mut unknown = Vec::new();
    let mut by_id = FxHashMap::<String, usize>::default();
    let mut same_named = FxHashMap::default();
    for ImportedRun { name, mut run, has_outcome, is_given } in imported {
        if let Some(result) = results.find(&name).filter(|_| !is_given) {
            // One test may have several files, one for each of its processes.
            match by_id.get(&result.id) {
                Some(&at) => tests[at].trace.merge_contexts(run.trace),
                None => {
                    by_id.insert(result.id.clone(), tests.len());
                    tests.push(TestRun { trace: run.trace, ..result.clone() });
                }
            }
        } else if has_outcome {
            let number = *same_named.entry(name.clone()).and_modify(|it| *it += 1).or_insert(1);
            run.id = if number == 1 { name } else { format!("{name} ({number})") };
            tests.push(run);
        } else {
            unknown.push(name);
        }
    }
    (tests, unknown)
}

fn read_file(path: &Path, results: &mut JunitResults) -> Result<Vec<Profile>, ImportError> {
    let bytes =
        unpacked(path).map_err(|cause| ImportError::Unreadable { path: path.to_owned(), cause })?;
    let with_cause = |problem| match etio_text::is_binary(&bytes) {
        true => format!("{problem} ({})", etio_text::NOT_TEXT),
        false => problem,
    };
    parse(&etio_text::decode_with_unix_newlines(&bytes), results)
        .map_err(with_cause)
        .map_err(|problem| ImportError::Malformed { path: path.to_owned(), problem })
}

fn parse(text: &str, results: &mut JunitResults) -> Result<Vec<Profile>, String> {
    let text = text.trim_start();
    let has = |start: &str| text.lines().take(200).any(|it| it.starts_with(start));
    match text.chars().next() {
        None => Err("it is empty".to_owned()),
        Some('<') => results.read(text).map(|()| Vec::new()),
        Some('{' | '[') if otel::recognises(text) => otel::read(text),
        Some('{' | '[') => chrome::read(text).map(|profile| vec![profile]),
        _ if has("SF:") || has("TN:") => lcov::read(text),
        _ if has("events:") || has("# callgrind format") => {
            callgrind::read(text).map(|profile| vec![profile])
        }
        _ => {
            Err("it is not in a known format: Chrome trace events, callgrind, OpenTelemetry JSON, \
             LCOV or JUnit XML"
                .to_owned())
        }
    }
}

fn unpacked(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let unpacking = || flate2::read::MultiGzDecoder::new(&bytes[..]);
    // The size is measured in a first pass, so that refusing a huge file needs no memory.
    let size = io::copy(&mut unpacking().take(MAX_UNPACKED_BYTES), &mut io::sink())?;
    if size == MAX_UNPACKED_BYTES {
        return Err(io::Error::other("it unpacks to over 4 GiB; unpack it first"));
    }
    let mut decompressed = Vec::new();
    decompressed.try_reserve_exact(size as usize)?;
    unpacking().read_to_end(&mut decompressed)?;
    Ok(decompressed)
}
