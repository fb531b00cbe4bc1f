//! `etio.toml`. Each table has the flags of one verb, under the same names.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use crate::commands::{locate, origin, patterns, record, why};
use crate::sandbox;

const FILE_NAME: &str = "etio.toml";
const VERSION: u32 = 1;
const EXPERIMENTING_VERBS: [&str; 5] = ["isolate", "locate", "origin", "record", "why"];

type SandboxTables = BTreeMap<&'static str, sandbox::Options>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub(crate) record: record::Options,
    pub(crate) locate: locate::Options,
    pub(crate) why: why::Options,
    pub(crate) origin: origin::options::Settings,
    pub(crate) changes: patterns::Options,
    #[serde(rename = "isolate")]
    _isolate: OnlySandbox,
    /// For each verb that makes experiments and has a table.
    #[serde(skip)]
    pub(crate) sandbox: SandboxTables,
    /// The whole file.
    #[serde(skip)]
    pub(crate) text: String,
}

/// The table of a verb that has no other settings.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct OnlySandbox {}

/// Read first, since a newer file may have keys that this etio does not know.
#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

impl Settings {
    /// From the nearest file at or above `dir`, within its repository.
    pub(crate) fn find(dir: &Path) -> Result<Self> {
        let depth = dir.ancestors().position(|dir| dir.join(".git").exists());
        for path in dir.ancestors().take(depth.unwrap_or(0) + 1).map(|f| f.join(FILE_NAME)) {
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
        let explain = |error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let number = text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            let (line, message) = (text.lines().nth(number).unwrap_or_default(), error.message());
            anyhow!(
                "{}:{}: {message}{}\n  | {line}",
                path.display(),
                number + 1,
                mend(message, line)
            )
        };
        let version = toml::from_str::<Versioned>(text).map_err(explain)?.version;
        ensure!(
            version.is_none_or(|version| version <= VERSION),
            "{} is of a later version than {VERSION}, which this etio reads; upgrade etio",
            path.display()
        );
        let mut document = DeTable::parse(text).map_err(explain)?;
        let sandbox = take_sandbox_keys(document.get_mut(), path).map_err(explain)?;
        let mut settings = Self::deserialize(Deserializer::from(document)).map_err(explain)?;
        let report = &mut settings.record.test_report;
        *report = report.take().map(|report| path.with_file_name(report));
        Ok(Self { sandbox, ..settings })
    }
}

/// Removes the sandbox's keys from the tables that may have them. A path is relative to the file.
fn take_sandbox_keys(
    document: &mut DeTable,
    file: &Path,
) -> Result<SandboxTables, toml::de::Error> {
    let mut tables = SandboxTables::new();
    for verb in EXPERIMENTING_VERBS {
        let Some(DeValue::Table(table)) = document.get_mut(verb).map(Spanned::get_mut) else {
            continue;
        };
        let mut take = |key: &str| table.remove(key).map(ValueDeserializer::from);
        let paths = take("allow-write").map_or(Ok(Vec::new()), Vec::<PathBuf>::deserialize)?;
        let options = sandbox::Options {
            allow_network: take("allow-network").map_or(Ok(false), bool::deserialize)?,
            allow_write: paths.into_iter().map(|path| file.with_file_name(path)).collect(),
            no_sandbox: take("no-sandbox").map_or(Ok(false), bool::deserialize)?,
        };
        tables.insert(verb, options);
    }
    Ok(tables)
}

fn mend(message: &str, line: &str) -> String {
    // serde lists the unknown name and then the known ones, each in backticks.
    let mut names = message.split('`').skip(1).step_by(2);
    let typed = names.next().filter(|_| message.starts_with("unknown"));
    match typed.and_then(|typed| etio_text::nearest(typed, names)) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None if line.contains(['“', '”', '‘', '’']) => "; use straight quotes".to_owned(),
        None => String::new(),
    }
}
