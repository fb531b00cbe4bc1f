//! How often `etio why` gives a divergence, and how often it points to a function of the real fix.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use etio_syntax::{Language, Tree};
use etio_text::{LineDiff, Purpose};
use serde_json::Value;

use crate::run::git;

/// A function's file name and its own name. The directory is left out, because the file may have
/// moved between the cause and the fix.
type Function = (String, String);

#[derive(Default)]
pub(super) struct Divergences {
    subjects: usize,
    given: usize,
    /// How many cases have a function that both the fix and the cause change. The other counts are
    /// of these.
    sharing: usize,
    divergence_hits: usize,
    hunk_hits: usize,
    either_hits: usize,
}

impl Divergences {
    /// Scores one case and prints its row. `culprit` is as in the JSON of `etio why`, and `cause`
    /// is the true one.
    pub(super) fn add(
        &mut self,
        culprit: &Value,
        cause: &str,
        fix: &str,
        project: &Path,
    ) -> Result<()> {
        let fixed = changed_by(fix, project)?;
        let is_in_fixed = |place: &Value| {
            let function = || {
                let commit = culprit["commit"].as_str()?;
                let file = place["file"].as_str()?;
                function_at(&parsed(commit, file, project)?, file, place["line"].as_u64()? as usize)
            };
            function().is_some_and(|it| is_among(&it, &fixed))
        };
        let divergence = &culprit["divergence"];
        let hits = [divergence, &culprit["hunks"][0]].map(is_in_fixed);
        let is_sharing = changed_by(cause, project)?.iter().any(|it| is_among(it, &fixed));
        match divergence["file"].as_str() {
            Some(file) => print!("  divergence: {file}:{}", divergence["line"]),
            None => print!("  divergence: none"),
        }
        print!("; in a fixed function: {}, the first hunk: {}", hits[0], hits[1]);
        println!("{}", if is_sharing { "" } else { "; the fix and the cause share no function" });
        let [divergence_hit, hunk_hit] = hits.map(|hit| hit && is_sharing);
        self.subjects += 1;
        self.given += usize::from(!divergence.is_null());
        self.sharing += usize::from(is_sharing);
        self.divergence_hits += usize::from(divergence_hit);
        self.hunk_hits += usize::from(hunk_hit);
        self.either_hits += usize::from(divergence_hit || hunk_hit);
        Ok(())
    }

    pub(super) fn print_summary(&self) {
        let Self { subjects, given, sharing, divergence_hits, hunk_hits, either_hits } = self;
        println!(
            "a divergence for {given} of {subjects}; of {sharing} whose fix and cause share a \
             function, a fixed one holds it for {divergence_hits}, the first hunk for {hunk_hits}, \
             and either for {either_hits}"
        );
    }
}

/// A function may have moved into a class or out of one, as when prototypes give way to `class`.
fn is_among((file, name): &Function, functions: &HashSet<Function>) -> bool {
    let ends_in = |long: &str, short: &str| long.rsplit('.').next() == Some(short);
    let is_same = |other: &str| name == other || ends_in(name, other) || ends_in(other, name);
    functions.iter().any(|(other_file, other)| file == other_file && is_same(other))
}

fn parsed(commit: &str, file: &str, project: &Path) -> Option<Tree> {
    let text = git(project, &["show", &format!("{commit}:{file}")]).ok()?;
    Some(Tree::parse(Language::of_path(file)?, text))
}

fn function_at(tree: &Tree, file: &str, line: usize) -> Option<Function> {
    Some((file.rsplit('/').next()?.to_owned(), tree.function_at(line)?.qualified_name()))
}

/// Outside test code.
fn changed_by(commit: &str, project: &Path) -> Result<HashSet<Function>> {
    let parent = format!("{commit}^");
    let files = git(project, &["diff", "--name-only", "--no-renames", &parent, commit])?;
    let mut functions = HashSet::new();
    for file in files.lines().filter(|file| Purpose::of(file) != Purpose::Test) {
        let trees = [&*parent, commit].map(|commit| parsed(commit, file, project));
        let [old, new] = trees.each_ref().map(|tree| tree.as_ref().map_or("", Tree::source));
        for hunk in LineDiff::new(old.as_bytes(), new.as_bytes()).hunks() {
            for (tree, lines) in trees.iter().zip([hunk.old.clone(), hunk.new.clone()]) {
                functions.extend(lines.filter_map(|it| function_at(tree.as_ref()?, file, it + 1)));
            }
        }
    }
    Ok(functions)
}
