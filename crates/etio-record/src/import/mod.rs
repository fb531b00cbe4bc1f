//! Runs from what other tools record. Each reader gives [`Profile`]s, and knows nothing of the
//! project or of the other files.

mod callgrind;
mod chrome;
pub(crate) mod junit;
mod lcov;
mod otel;
mod profile;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use etio_core::{Interrupted, Watcher, counted};
use etio_runs::{Failure, Outcome, Runs, TestRun};
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use self::junit::Results;
use self::profile::{Merger, Profile};

/// It stops a file that unpacks without end.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

/// Each path is a file, or a directory of files.
#[derive(Debug, Default)]
pub struct Import {
    /// Their outcomes come from JUnit XML among them, or from the runs themselves.
    pub files: Vec<PathBuf>,
    pub passing: Vec<PathBuf>,
    pub failing: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("found no run; give Chrome traces, callgrind files, OpenTelemetry spans or LCOV files")]
    NoRuns,
    #[error(
        "no run has an outcome; `{0}` is one. Give JUnit XML with tests of such names, or the \
         files after --pass and --fail"
    )]
    NoOutcomes(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

/// A run that may not have its outcome yet.
struct Loose {
    name: String,
    run: TestRun,
    has_outcome: bool,
    /// The command line gave the outcome.
    is_given: bool,
}

impl Import {
    /// Paths in the files are matched with those under `root`. One bad file among several is a
    /// warning, and the second value is then false.
    pub fn read(&self, root: &Path, watcher: &dyn Watcher) -> Result<(Runs, bool), ImportError> {
        watcher.stage("Importing");
        let files = self.listed()?;
        let (mut merger, mut results) = (Merger::new(root), Results::default());
        let (mut loose, mut errors) = (Vec::new(), Vec::new());
        let mut namesakes = FxHashMap::<_, usize>::default();
        files.iter().for_each(|(path, _)| *namesakes.entry(path.file_name()).or_default() += 1);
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
                    .unwrap_or_else(|| name_of(path, namesakes[&path.file_name()] > 1));
                let mut run = TestRun::new(&name, outcome.unwrap_or(Outcome::Skipped));
                let (kind, message) = ("Failure".to_owned(), profile.message.clone());
                run.failure =
                    run.outcome.is_failure().then_some(Failure { kind, message, stack: vec![] });
                run.trace = merger.trace(profile);
                let (has_outcome, is_given) = (outcome.is_some(), given.is_some());
                loose.push(Loose { name, run, has_outcome, is_given });
            }
        }
        let (tests, unknown) = settle(loose, &results);
        if tests.is_empty() {
            let lack =
                unknown.into_iter().next().map_or(ImportError::NoRuns, ImportError::NoOutcomes);
            return Err(errors.into_iter().next().unwrap_or(lack));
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
        // A file that is named twice keeps the first meaning, so `--fail a *` works.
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

/// The file's name without its endings, or its directory's where many files have that name.
fn name_of(path: &Path, is_shared: bool) -> String {
    let own = if is_shared { path.parent().unwrap_or(path) } else { path };
    let name = own.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let endings =
        [".gz", ".json", ".jsonl", ".info", ".lcov", ".dat", ".out", ".trace", ".callgrind"];
    let name = endings.iter().fold(&*name, |name, ending| name.trim_end_matches(ending));
    name.trim_start_matches("callgrind.out.").to_owned()
}

/// The tests, and the names of the runs with no outcome. JUnit XML overrules a run's own word, but
/// not the command line's.
fn settle(loose: Vec<Loose>, results: &Results) -> (Vec<TestRun>, Vec<String>) {
    let (mut tests, mut unknown) = (Vec::<TestRun>::new(), Vec::new());
    let (mut by_id, mut namesakes) = (FxHashMap::<String, usize>::default(), FxHashMap::default());
    for Loose { name, mut run, has_outcome, is_given } in loose {
        if let Some(result) = results.find(&name).filter(|_| !is_given) {
            // Its parts may come from several files, one for each process.
            match by_id.get(&result.id) {
                Some(&at) => tests[at].trace.merge_contexts(run.trace),
                None => {
                    by_id.insert(result.id.clone(), tests.len());
                    tests.push(TestRun { trace: run.trace, ..result.clone() });
                }
            }
        } else if has_outcome {
            let number = *namesakes.entry(name.clone()).and_modify(|it| *it += 1).or_insert(1);
            run.id = if number == 1 { name } else { format!("{name} ({number})") };
            tests.push(run);
        } else {
            unknown.push(name);
        }
    }
    (tests, unknown)
}

fn read_file(path: &Path, results: &mut Results) -> Result<Vec<Profile>, ImportError> {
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

fn parse(text: &str, results: &mut Results) -> Result<Vec<Profile>, String> {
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
        _ => Err(
            "it is none of Chrome trace events, callgrind, OpenTelemetry JSON, LCOV and JUnit XML"
                .to_owned(),
        ),
    }
}

fn unpacked(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let unpacking = || flate2::read::MultiGzDecoder::new(&bytes[..]);
    // It is measured first, so that a refusal needs no memory.
    let size = io::copy(&mut unpacking().take(MAX_UNPACKED_BYTES), &mut io::sink())?;
    if size == MAX_UNPACKED_BYTES {
        return Err(io::Error::other("it unpacks to over 4 GiB; unpack it first"));
    }
    let mut plain = Vec::new();
    plain.try_reserve_exact(size as usize)?;
    unpacking().read_to_end(&mut plain)?;
    Ok(plain)
}
