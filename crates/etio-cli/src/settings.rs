//! Reads `etio.toml`. Each table holds defaults for the flags of one command, under the same names.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use etio_origin::Algorithm;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use crate::options::{PatternOptions, RankingOptions, RecordingOptions, WhyOptions};
use crate::sandbox;

const FILE_NAME: &str = "etio.toml";
const VERSION: u32 = 1;
/// The commands whose tables may have the keys of the sandbox.
const SANDBOXED_COMMANDS: [&str; 5] = ["isolate", "locate", "origin", "record", "why"];

type SandboxTables = BTreeMap<&'static str, sandbox::Options>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub(crate) record: RecordingOptions,
    pub(crate) locate: RankingOptions,
    pub(crate) why: WhyOptions,
    pub(crate) origin: OriginSettings,
    pub(crate) changes: PatternOptions,
    #[serde(rename = "isolate")]
    _isolate: EmptyTable,
    /// The sandbox keys, by the name of the table that has them.
    #[serde(skip)]
    pub(crate) sandbox: SandboxTables,
    /// The text of the whole file.
    #[serde(skip)]
    pub(crate) text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct OriginSettings {
    pub(crate) algorithm: Algorithm,
    pub(crate) ext: Vec<String>,
    pub(crate) bug_label: Vec<String>,
}

/// A table that must be empty once its sandbox keys are removed.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct EmptyTable {}

/// The version is read first, because a newer file may have keys that this release rejects.
#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

impl Settings {
    /// Reads the nearest file in `dir` or above it, without leaving the repository.
    pub(crate) fn find(dir: &Path) -> Result<Self> {
        let depth = dir.ancestors().position(|dir| dir.join(".git").exists());
        for dir in dir.ancestors().take(depth.unwrap_or(0) + 1) {
            let path = dir.join(FILE_NAME);
            match etio_text::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                read => {
                    let text = read.with_context(|| format!("cannot read {}", path.display()))?;
                    let settings = Self::parse(&text, &path)?;
                    return Ok(Self { text, ..settings });
                }
            }
        }
        Ok(Self::default())
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let with_location = |error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let index = text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            let line = text.lines().nth(index).unwrap_or_default();
            let message = error.message();
            let hint = hint_for(message, line);
            anyhow!("{}:{}: {message}{hint}\n  | {line}", path.display(), index + 1)
        };
        let version = toml::from_str::<Versioned>(text).map_err(with_location)?.version;
        ensure!(
            version.is_none_or(|version| version <= VERSION),
            "{} has a newer format than version {VERSION}, which this etio reads; upgrade etio",
            path.display()
        );
        let mut document = DeTable::parse(text).map_err(with_location)?;
        let sandbox = take_sandbox_keys(document.get_mut(), path).map_err(with_location)?;
        let mut settings =
            Self::deserialize(Deserializer::from(document)).map_err(with_location)?;
        let report = &mut settings.record.test_report;
        *report = report.take().map(|report| path.with_file_name(report));
        Ok(Self { sandbox, ..settings })
    }
}

/// Removes the sandbox keys from the tables that may have them, and returns their values. Paths in
/// them are relative to the directory of `file`.
fn take_sandbox_keys(
    document: &mut DeTable,
    file: &Path,
) -> Result<SandboxTables, toml::de::Error> {
    let mut tables = SandboxTables::new();
    for command in SANDBOXED_COMMANDS {
        let Some(DeValue::Table(table)) = document.get_mut(command).map(Spanned::get_mut) else {
            continue;
        };
        let mut take = |key: &str| table.remove(key).map(ValueDeserializer::from);
        let paths = take("allow-write").map_or(Ok(Vec::new()), Vec::<PathBuf>::deserialize)?;
        let options = sandbox::Options {
            allow_network: take("allow-network").map_or(Ok(false), bool::deserialize)?,
            allow_write: paths.into_iter().map(|path| file.with_file_name(path)).collect(),
            no_sandbox: take("no-sandbox").map_or(Ok(false), bool::deserialize)?,
        };
        tables.insert(command, options);
    }
    Ok(tables)
}

/// Suggests how to correct a line that could not be parsed. The hint may be empty.
fn hint_for(message: &str, line: &str) -> String {
    // serde lists the unknown name and then the known ones, each in backticks.
    let mut names = message.split('`').skip(1).step_by(2);
    let typed = names.next().filter(|_| message.starts_with("unknown"));
    match typed.and_then(|typed| etio_text::nearest(typed, names)) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None if line.contains(['“', '”', '‘', '’']) => "; use straight quotes".to_owned(),
        None => String::new(),
    }
}
