//! The options of every verb that looks for change patterns.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use etio_changes::{Pattern, PatternScanner, Search, catalogue};
use etio_syntax::Limits;
use serde::Deserialize;

use crate::context::Context;
use crate::status::Usage;

#[derive(Args, Clone, Debug, Default, Deserialize)]
#[command(next_help_heading = "Patterns")]
#[group(id = "matching")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Options {
    /// A name from `etio changes --list`, a file or a directory of patterns, or a pattern's own `-`
    /// and `+` lines. May be repeated [default: all the built-in ones]
    #[arg(short, long = "pattern", value_name = "PATTERN", allow_hyphen_values = true)]
    pub(crate) patterns: Vec<String>,
    /// Tell how near each pattern came that did not match
    #[arg(long)]
    #[serde(skip)]
    explain: bool,
    /// Compare a larger file by lines [default: 4194304]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_file_bytes: Option<usize>,
    /// Compare by lines if parsing takes more steps than this for each byte [default: 10]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_parser_steps: Option<usize>,
    /// Pair a function's changed statements in order if there are more pairs [default: 250000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_candidates: Option<usize>,
    /// Give up on a pattern in a file after this many steps [default: 2000000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_match_steps: Option<usize>,
}

impl Options {
    pub(crate) fn or_settings(self, context: &Context) -> Self {
        let settings = &context.settings.changes;
        Self {
            patterns: if self.patterns.is_empty() {
                settings.patterns.clone()
            } else {
                self.patterns
            },
            explain: self.explain,
            max_file_bytes: self.max_file_bytes.or(settings.max_file_bytes),
            max_parser_steps: self.max_parser_steps.or(settings.max_parser_steps),
            max_candidates: self.max_candidates.or(settings.max_candidates),
            max_match_steps: self.max_match_steps.or(settings.max_match_steps),
        }
    }

    pub(crate) fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            source_bytes: self.max_file_bytes.unwrap_or(usual.source_bytes),
            parser_steps_per_byte: self.max_parser_steps.unwrap_or(usual.parser_steps_per_byte),
            candidate_pairs: self.max_candidates.unwrap_or(usual.candidate_pairs),
        }
    }

    pub(crate) fn survey<'p>(&self, patterns: &'p [Pattern]) -> PatternScanner<'p> {
        let steps = self.max_match_steps.unwrap_or(Search::DEFAULT_STEPS);
        PatternScanner { steps, explains: self.explain, ..PatternScanner::of(patterns) }
    }

    /// The files that the patterns are read from.
    pub(crate) fn files(&self, context: &Context) -> Vec<PathBuf> {
        self.patterns
            .iter()
            .filter_map(|word| files_at(&locate(word, context)?).ok())
            .flatten()
            .collect()
    }
}

/// The patterns asked for. What is doubtful about them is said at once.
pub(crate) fn load(words: &[String], context: &Context) -> Result<Vec<Pattern>> {
    if words.is_empty() {
        return Ok(catalogue().to_vec());
    }
    let mut patterns: Vec<Pattern> = Vec::new();
    for (number, word) in words.iter().enumerate() {
        if words[..number].contains(word) {
            continue;
        }
        for pattern in named_by(word, number + 1, context)? {
            if patterns.iter().any(|earlier| earlier.name == pattern.name) {
                return Err(Usage(format!(
                    "two of the patterns are named `{}`; rename one",
                    pattern.name
                ))
                .into());
            }
            context.console.warn(&pattern.warnings);
            patterns.push(pattern);
        }
    }
    Ok(patterns)
}

fn names_of(pattern: &Pattern) -> impl Iterator<Item = &str> {
    [Some(&*pattern.name), pattern.dissection.as_deref()].into_iter().flatten()
}

/// Such a name comes before a file's.
pub(super) fn built_in(word: &str) -> Option<&'static [Pattern]> {
    let is_named = |it: &&Pattern| names_of(it).any(|name| name.eq_ignore_ascii_case(word));
    let one = catalogue().iter().find(is_named).map(std::slice::from_ref);
    one.or_else(|| (word == "all").then(catalogue))
}

fn named_by(word: &str, number: usize, context: &Context) -> Result<Vec<Pattern>> {
    if let Some(patterns) = built_in(word) {
        return Ok(patterns.to_vec());
    }
    if let Some(path) = locate(word, context) {
        let read = files_at(&path)?.into_iter().map(|file| Pattern::read(&file));
        return Ok(read.collect::<Result<Vec<_>, _>>()?.concat());
    }
    if word.contains('\n') || word.starts_with(['-', '+', '<']) {
        return Ok(Pattern::parse(&format!("pattern-{number}"), word)?);
    }
    ensure!(!word.contains(['/', '.']), "there is no pattern file {word}");
    let nearest = etio_text::nearest(word, catalogue().iter().flat_map(names_of));
    let hint = nearest.map_or("`etio changes --list` has the names".to_owned(), |name| {
        format!("did you mean `{name}`?")
    });
    Err(Usage(format!("`{word}` is neither a built-in pattern nor a file; {hint}")).into())
}

/// A path in `etio.toml` may start from a directory above the working one.
fn locate(word: &str, context: &Context) -> Option<PathBuf> {
    let is_setting = context.settings.changes.patterns.iter().any(|it| it == word);
    let above = context.dir.ancestors().filter(|dir| is_setting && dir.join("etio.toml").exists());
    above.take(1).map(|dir| dir.join(word)).chain([word.into()]).find(|path| path.exists())
}

pub(super) fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| {
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("xml") || it == "pattern")
    });
    files.sort();
    ensure!(!files.is_empty(), "{} holds no .xml or .pattern file", path.display());
    Ok(files)
}
