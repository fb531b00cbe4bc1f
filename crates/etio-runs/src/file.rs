//! The runs file: JSON lines in a Zstandard stream. `docs/formats.md` describes it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};

use serde::{Deserialize, Serialize};

use crate::{CallForm, Function, MutantResult, Runs, Setup, SetupKind, SourceFile, TestRun};

const FORMAT: &str = "etio-runs";
const VERSION: u32 = 2;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const ZSTD_LEVEL: i32 = 6;
/// This is far above any real record. The limit stops a file that decompresses without end.
const MAX_RECORD_LENGTH: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Record<'a> {
    Warnings(Cow<'a, [String]>),
    Files(Cow<'a, [SourceFile]>),
    Functions(Cow<'a, [Function]>),
    Calls(CallForm),
    #[serde(rename = "experiments")]
    Mutants(Cow<'a, [MutantResult]>),
    Versions(Cow<'a, BTreeMap<String, String>>),
    Commit(Option<String>),
    Setup(Cow<'a, Setup>),
    Test(Cow<'a, TestRun>),
    End,
}

/// What could be read of a runs file.
#[derive(Debug)]
pub struct Stored {
    pub runs: Runs,
    /// False if the file is truncated. `runs` then holds only the tests that were stored whole.
    pub is_complete: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("this is not a runs file; make one with `etio record -o FILE -- TEST COMMAND`")]
    NotRuns,
    #[error("the file has format version {0}, but this etio reads up to {VERSION}; upgrade etio")]
    Newer(u32),
    #[error("the file is cut off before its first test; record it again")]
    CutOff,
    #[error("the file is damaged at record {0}; record it again")]
    Damaged(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Writes the failing tests first and flushes after each test, so that a truncated file is still
/// useful.
pub fn write(runs: &Runs, to: impl Write) -> io::Result<()> {
    let mut stream = zstd::Encoder::new(to, ZSTD_LEVEL)?;
    stream.include_checksum(true)?;
    write_record(&mut stream, &Header { format: FORMAT.to_owned(), version: VERSION })?;
    write_record(&mut stream, &Record::Warnings(Cow::Borrowed(&runs.warnings)))?;
    write_record(&mut stream, &Record::Files(Cow::Borrowed(&runs.files)))?;
    write_record(&mut stream, &Record::Functions(Cow::Borrowed(&runs.functions)))?;
    write_record(&mut stream, &Record::Calls(runs.calls))?;
    write_record(&mut stream, &Record::Mutants(Cow::Borrowed(&runs.mutants)))?;
    write_record(&mut stream, &Record::Versions(Cow::Borrowed(&runs.versions)))?;
    write_record(&mut stream, &Record::Commit(runs.commit.clone()))?;
    for setup in &runs.setups {
        write_record(&mut stream, &Record::Setup(Cow::Borrowed(setup)))?;
    }
    let others = runs.tests.iter().filter(|test| !test.outcome.is_failure());
    for test in runs.failing().chain(others) {
        write_record(&mut stream, &Record::Test(Cow::Borrowed(test)))?;
        stream.flush()?;
    }
    write_record(&mut stream, &Record::End)?;
    stream.finish()?.flush()
}

fn write_record(stream: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub fn read(from: impl Read) -> Result<Stored, ReadError> {
    let mut from = BufReader::new(from);
    if !from.fill_buf()?.iter().zip(ZSTD_MAGIC).all(|(&byte, magic)| byte == magic) {
        return Err(ReadError::NotRuns);
    }
    let mut stream = BufReader::new(zstd::Decoder::with_buffer(from)?);
    let header = next_line(&mut stream, 1)?.ok_or(ReadError::CutOff)?;
    match serde_json::from_slice(&header) {
        Ok(Header { format, version }) if format == FORMAT && version > VERSION => {
            return Err(ReadError::Newer(version));
        }
        Ok(Header { format, .. }) if format == FORMAT => {}
        _ => return Err(ReadError::NotRuns),
    }
    let mut runs = Runs::default();
    let mut is_complete = false;
    // Reading continues past the last record, because the checksum comes after it.
    for number in 2.. {
        let Some(line) = next_line(&mut stream, number)? else { break };
        match serde_json::from_slice(&line) {
            Ok(Record::End) => is_complete = true,
            Ok(record) if has_valid_indexes(&record, &runs) => add(record, &mut runs),
            _ => return Err(ReadError::Damaged(number)),
        }
    }
    if !is_complete && runs.tests.is_empty() {
        return Err(ReadError::CutOff);
    }
    Ok(Stored { runs, is_complete })
}

/// The next complete line, or `None` at the end of the file or where it is truncated.
fn next_line(stream: &mut impl BufRead, number: usize) -> Result<Option<Vec<u8>>, ReadError> {
    let mut line = Vec::new();
    match stream.take(MAX_RECORD_LENGTH).read_until(b'\n', &mut line) {
        Ok(_) => Ok(line.ends_with(b"\n").then_some(line)),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        Err(_) => Err(ReadError::Damaged(number)),
    }
}

/// Whether every index in the record refers to something that was read before the record.
fn has_valid_indexes(record: &Record, runs: &Runs) -> bool {
    let is_file = |file: u32| (file as usize) < runs.files.len();
    let functions = runs.functions.len();
    match record {
        Record::Warnings(_) | Record::Files(_) | Record::Calls(_) | Record::End => true,
        Record::Versions(_) | Record::Commit(_) => true,
        Record::Mutants(added) => added.iter().all(|it| (it.line.function as usize) < functions),
        Record::Functions(added) => added.iter().all(|function| is_file(function.span.file)),
        Record::Setup(setup) => {
            setup.trace.is_valid(functions)
                && !matches!(setup.kind, SetupKind::Load(file) if !is_file(file))
        }
        Record::Test(test) => {
            test.trace.is_valid(functions)
                && test.stack().iter().all(|frame| (frame.function as usize) < functions)
                && test.setups.iter().all(|&setup| (setup as usize) < runs.setups.len())
                && test.file.is_none_or(is_file)
                && test.definition.is_none_or(|span| is_file(span.file))
        }
    }
}

fn add(record: Record, runs: &mut Runs) {
    match record {
        Record::Warnings(warnings) => runs.warnings.extend(warnings.into_owned()),
        Record::Files(files) => runs.files.extend(files.into_owned()),
        Record::Functions(functions) => runs.functions.extend(functions.into_owned()),
        Record::Setup(setup) => runs.setups.push(setup.into_owned()),
        Record::Test(test) => runs.tests.push(test.into_owned()),
        Record::Calls(form) => runs.calls = form,
        Record::Mutants(added) => runs.mutants.extend(added.into_owned()),
        Record::Versions(versions) => runs.versions = versions.into_owned(),
        Record::Commit(commit) => runs.commit = commit,
        Record::End => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Line, Outcome};

    fn sample() -> (Runs, Vec<u8>) {
        let outcome = |n| if n == 0 { Outcome::Failed } else { Outcome::Passed };
        let tests = (0..20).map(|n| TestRun::new(&format!("test_{n}"), outcome(n))).collect();
        let runs = Runs { tests, ..Runs::default() };
        let mut file = Vec::new();
        write(&runs, &mut file).unwrap();
        (runs, file)
    }

    fn compressed(text: &str) -> Vec<u8> {
        zstd::encode_all(text.as_bytes(), 1).unwrap()
    }

    #[test]
    fn every_cut_gives_the_tests_before_it() {
        let (runs, file) = sample();
        let mut sizes = std::collections::BTreeSet::new();
        for cut in 0..file.len() {
            match read(&file[..cut]) {
                Ok(stored) => {
                    assert!(runs.tests.starts_with(&stored.runs.tests));
                    assert!(!stored.is_complete || stored.runs == runs);
                    sizes.insert(stored.runs.tests.len());
                }
                Err(error) => assert!(matches!(error, ReadError::CutOff), "{error}"),
            }
        }
        assert_eq!(sizes.len(), runs.tests.len());
    }

    #[test]
    fn other_files_and_versions_are_named_as_such() {
        assert!(matches!(read(&b"{}"[..]), Err(ReadError::NotRuns)));
        assert!(matches!(read(&compressed("text\n")[..]), Err(ReadError::NotRuns)));
        let newer = compressed("{\"format\":\"etio-runs\",\"version\":99}\n");
        assert!(matches!(read(&newer[..]), Err(ReadError::Newer(99))));
    }

    #[test]
    fn a_dangling_index_is_damage() {
        let (mut runs, _) = sample();
        let mut file = Vec::new();
        runs.tests[0].trace.lines.push(Line { function: 5, line: 1 });
        write(&runs, &mut file).unwrap();
        assert!(matches!(read(&file[..]), Err(ReadError::Damaged(9))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_flipped_bit_is_never_read_as_other_runs(at: prop::sample::Index, bit in 0..8) {
            let (runs, mut file) = sample();
            *at.get_mut(&mut file) ^= 1u8 << bit;
            if let Ok(Stored { runs: read, is_complete: true }) = read(&file[..]) {
                prop_assert_eq!(read, runs);
            }
        }
    }
}
