//! Loads the change patterns that `--pattern` selects. A value of that flag, called a spec here, is
//! a built-in name, a path, or the text of a pattern.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use etio_changes::{Pattern, catalogue};

use crate::context::Context;
use crate::status::bail_usage;

/// Loads the patterns and prints their warnings. Without specs, it returns all built-in patterns.
pub(crate) fn load(specs: &[String], context: &Context) -> Result<Vec<Pattern>> {
    if specs.is_empty() {
        return Ok(catalogue().to_vec());
    }
    let mut patterns: Vec<Pattern> = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        if specs[..index].contains(spec) {
            continue;
        }
        for pattern in load_one(spec, index + 1, context)? {
            if patterns.iter().any(|earlier| earlier.name == pattern.name) {
                bail_usage!("two of the patterns are named `{}`; rename one", pattern.name);
            }
            context.console.warn(&pattern.warnings);
            patterns.push(pattern);
        }
    }
    Ok(patterns)
}

/// The files that the patterns are read from.
pub(crate) fn source_files(specs: &[String], context: &Context) -> Vec<PathBuf> {
    specs.iter().filter_map(|spec| files_at(&find_path(spec, context)?).ok()).flatten().collect()
}

/// A built-in name takes precedence over a file of the same name.
pub(crate) fn built_in(spec: &str) -> Option<&'static [Pattern]> {
    let has_name = |it: &&Pattern| names_of(it).any(|name| name.eq_ignore_ascii_case(spec));
    let single = catalogue().iter().find(has_name).map(std::slice::from_ref);
    single.or_else(|| (spec == "all").then(catalogue))
}

/// The file at `path`, or the pattern files in the directory at `path`.
pub(crate) fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| {
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("xml") || it == "pattern")
    });
    files.sort();
    ensure!(!files.is_empty(), "{} contains no .xml or .pattern file", path.display());
    Ok(files)
}

fn names_of(pattern: &Pattern) -> impl Iterator<Item = &str> {
    [Some(&*pattern.name), pattern.dissection.as_deref()].into_iter().flatten()
}

/// `position` counts the specs from 1. It becomes part of the name of a pattern given as text.
fn load_one(spec: &str, position: usize, context: &Context) -> Result<Vec<Pattern>> {
    if let Some(patterns) = built_in(spec) {
        return Ok(patterns.to_vec());
    }
    if let Some(path) = find_path(spec, context) {
        let by_file = files_at(&path)?.into_iter().map(|file| Pattern::read(&file));
        return Ok(by_file.collect::<Result<Vec<_>, _>>()?.concat());
    }
    if spec.contains('\n') || spec.starts_with(['-', '+', '<']) {
        return Ok(Pattern::parse(&format!("pattern-{position}"), spec)?);
    }
    ensure!(!spec.contains(['/', '.']), "there is no pattern file {spec}");
    let hint = match etio_text::nearest(spec, catalogue().iter().flat_map(names_of)) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "`etio changes --list` shows the names".to_owned(),
    };
    bail_usage!("`{spec}` is neither a built-in pattern nor a file; {hint}")
}

/// A path from `etio.toml` is first tried relative to that file, which may be above the working
/// directory.
fn find_path(spec: &str, context: &Context) -> Option<PathBuf> {
    let is_setting = context.settings.changes.patterns.iter().any(|it| it == spec);
    let settings_dir =
        context.dir.ancestors().find(|dir| is_setting && dir.join("etio.toml").exists());
    let mut candidates = settings_dir.map(|dir| dir.join(spec)).into_iter().chain([spec.into()]);
    candidates.find(|path| path.exists())
}
