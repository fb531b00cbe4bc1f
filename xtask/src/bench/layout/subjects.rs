//! The source files that both layout benchmarks work on.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use etio_syntax::Language;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Directories of source files, in any of etio's languages
    #[arg(required = true)]
    dirs: Vec<PathBuf>,
    /// How many files of each language to draw
    #[arg(long, default_value_t = 100)]
    files: usize,
    /// Leave out larger files
    #[arg(long, default_value_t = 20_000)]
    max_bytes: u64,
    /// How many mutants to make of each file
    #[arg(long, default_value_t = 20)]
    pub(super) mutants: usize,
}

/// A shorter file has little more than its licence.
const MIN_BYTES: u64 = 1000;

pub(super) struct Subject {
    pub path: PathBuf,
    pub language: &'static Language,
    pub source: String,
}

impl Subject {
    /// Writes a text into a directory, under a number and this file's extension.
    pub(super) fn write_as(&self, dir: &Path, number: usize, text: &str) -> Result<PathBuf> {
        let extension = self.path.extension().unwrap_or_default();
        let path = dir.join(format!("file{number}")).with_extension(extension);
        fs::write(&path, text)?;
        Ok(path)
    }
}

/// Draws a sample of files for each language. The sample is the same on each run.
pub(super) fn subjects(arguments: &Arguments) -> Result<BTreeMap<&'static str, Vec<Subject>>> {
    let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for dir in &arguments.dirs {
        for entry in walkdir::WalkDir::new(dir).sort_by_file_name() {
            let entry = entry?;
            if let Some(language) = Language::of_path(&entry.path().to_string_lossy())
                && entry.file_type().is_file()
                && (MIN_BYTES..=arguments.max_bytes).contains(&entry.metadata()?.len())
            {
                paths.entry(language.name()).or_default().push((entry.into_path(), language));
            }
        }
    }
    let read = |(path, language)| {
        let source = fs::read_to_string(&path).ok()?;
        Some(Subject { path, language, source })
    };
    let draw = |(name, mut paths): (_, Vec<_>)| {
        fastrand::Rng::with_seed(1).shuffle(&mut paths);
        (name, paths.into_iter().filter_map(read).take(arguments.files).collect())
    };
    Ok(paths.into_iter().map(draw).collect())
}
