//! Decides where to look for a fix's cause: the lines that it removes, the lines near them, and the
//! names that it uses.

use std::collections::BTreeMap;

use etio_text::{Hunk, Purpose};
use rustc_hash::FxHashMap;

use super::fix_hunks::FixHunks;
use super::fixed_file::{FixedFile, HunkLocation, IMPORT_WEIGHT, Role};
use super::search_terms::{FixName, NameUse, SearchTerms};
use super::terms::Terms;
use super::words::{self, key, sorted, surplus};
use crate::outline::Outline;
use crate::patch::{FilePatch, Patch};

/// These limit how much of a very large change to one file is followed.
const MAX_HUNKS: usize = 30;
const MAX_REMOVED_IN_HUNK: usize = 40;
/// If a name is on more lines of the file than this, those lines are not followed.
const MAX_MENTIONS: usize = 12;
/// Tests and documentation get a low weight, because they change along with a fix but are seldom
/// the cause.
const AUXILIARY_FILE_WEIGHT: f32 = 0.3;

/// The files, lines and names of one fix.
#[derive(Default)]
pub(super) struct FixScope<'a> {
    pub(super) files: Vec<FixedFile<'a>>,
    pub(super) search_terms: SearchTerms,
    /// The number of hunks. Like the next two counts, it leaves out auxiliary files.
    pub(super) hunks: usize,
    pub(super) added_lines: usize,
    pub(super) removed_token_count: usize,
}

impl<'a> FixScope<'a> {
    pub(super) fn of(patch: &'a Patch, max_files: usize, warnings: &mut Vec<String>) -> Self {
        let mut files: Vec<_> = patch.files.iter().map(|file| (file, FixHunks::of(file))).collect();
        let purpose = |file: &FilePatch| Purpose::of(&file.older.path);
        let only_adds = |hunks: &[Hunk]| hunks.iter().all(|hunk| hunk.old.is_empty());
        files.sort_by_key(|(file, fix)| (purpose(file), file.is_removed, only_adds(&fix.hunks)));
        files.truncate(max_files);
        for (file, fix) in &mut files {
            warnings.extend(limit_warnings(file, &fix.hunks));
            fix.hunks.truncate(MAX_HUNKS);
        }
        let main = files.first().map(|(file, _)| purpose(file));
        let new_lines = files.iter().flat_map(|(file, FixHunks { hunks, .. })| {
            let lines = Vec::from_iter(etio_text::lines(&file.new));
            Vec::from_iter(
                hunks
                    .iter()
                    .flat_map(|hunk| hunk.new.clone())
                    .filter_map(|line| words::line_key(lines[line])),
            )
        });
        let mut scope = Self::default();
        scope.search_terms.added_lines = new_lines.collect();
        for (file, fix) in files {
            let is_auxiliary = Some(purpose(file)) != main;
            scope.add(
                FixedFile { file, is_auxiliary, targets: BTreeMap::new(), locations: Vec::new() },
                &fix,
            );
        }
        scope
    }

    /// All files except the auxiliary ones.
    pub(super) fn main_files(&self) -> impl Iterator<Item = &FixedFile<'a>> {
        self.files.iter().filter(|fixed_file| !fixed_file.is_auxiliary)
    }

    /// The total weight of all lines in one role.
    pub(super) fn total(&self, role: usize) -> f32 {
        self.files
            .iter()
            .flat_map(|fixed_file| fixed_file.targets.values())
            .map(|target| target.weights[role])
            .sum()
    }

    fn add(
        &mut self,
        mut fixed_file: FixedFile<'a>,
        FixHunks { hunks, separator_changes }: &FixHunks,
    ) {
        let file = fixed_file.file;
        let is_auxiliary = fixed_file.is_auxiliary;
        let wanted =
            hunks.iter().flat_map(|hunk| hunk.old.start.saturating_sub(1)..hunk.old.end + 1);
        let outline = Outline::of(&file.older.path, &file.old, wanted.filter(|_| !is_auxiliary));
        let old = Vec::from_iter(etio_text::lines(&file.old));
        let new = Vec::from_iter(etio_text::lines(&file.new));
        let mut names: BTreeMap<Vec<u8>, NameUse> = BTreeMap::new();
        for hunk in hunks {
            let hunk_index = (!is_auxiliary).then_some(self.hunks);
            let removed = old[hunk.old.clone()].concat();
            let added = new[hunk.new.clone()].concat();
            let before = sorted(words::tokens(&removed));
            let after = sorted(words::tokens(&added));
            let removed_tokens = surplus(&before, &after);
            let added_tokens = surplus(&after, &before);
            for line in hunk.old.clone().take(MAX_REMOVED_IN_HUNK) {
                let code = outline.code(line);
                let tokens: Vec<_> = words::tokens(code.as_bytes()).collect();
                let separators = separator_changes.get(&line);
                let is_put_back = words::line_key(old[line])
                    .is_some_and(|key| self.search_terms.added_lines.contains(&key));
                let is_kept = separators.is_none() && (tokens.is_empty() || is_put_back);
                let weight = if outline.is_import(line) { IMPORT_WEIGHT } else { 1.0 };
                let target = fixed_file.add_target(
                    line,
                    if is_kept { Role::Displaced } else { Role::Removed },
                    weight,
                );
                target.removed_tokens = tokens
                    .iter()
                    .filter(|token| removed_tokens.binary_search(token).is_ok())
                    .map(key)
                    .chain(separators.iter().flat_map(|it| &it.removed).copied())
                    .collect();
                target.separator_change = separators.cloned();
                target.hunk = hunk_index;
                target.is_moved = is_kept && !tokens.is_empty();
            }
            // Lines that are inserted before a function's first line are not in that function.
            let function = outline
                .function(hunk.old.start)
                .filter(|(_, lines)| !hunk.old.is_empty() || lines.start < hunk.old.start);
            let (function_name, function) = function.unwrap_or_default();
            let location = HunkLocation { lines: hunk.old.clone(), function };
            fixed_file.add_context_targets(&location, hunk_index, &outline);
            if !is_auxiliary {
                fixed_file.add_enclosing_targets(
                    &location,
                    new[hunk.new.clone()].iter().chain(&old[hunk.old.clone()]),
                    &old,
                );
                fixed_file.add_related_targets(
                    &location,
                    &sorted(words::names(&removed).chain(words::names(&added))),
                    &old,
                );
                fixed_file.locations.push(location);
                self.hunks += 1;
                self.added_lines += hunk.new.len();
                self.removed_token_count += removed_tokens.len();
                let changed = Terms::of_words(added_tokens.iter().chain(&removed_tokens).copied());
                self.search_terms.changed_terms.extend(changed.iter());
            }

            let near =
                old[hunk.old.start.saturating_sub(2)..(hunk.old.end + 2).min(old.len())].concat();
            let usages = [
                (NameUse::Added, added_tokens),
                (NameUse::Removed, removed_tokens),
                (
                    NameUse::Near,
                    words::names(&near).chain(words::names(function_name.as_bytes())).collect(),
                ),
            ];
            for (usage, tokens) in usages {
                for name in tokens.into_iter().flat_map(words::names) {
                    let known = names.entry(name.to_vec()).or_insert(usage);
                    *known = usage.min(*known);
                }
            }
        }
        self.add_names(&mut fixed_file, &old, names);
        self.files.push(fixed_file);
    }

    /// Adds the fix's names to the search terms, and the lines that use the rare ones as targets.
    fn add_names(
        &mut self,
        fixed_file: &mut FixedFile,
        old: &[&[u8]],
        names: BTreeMap<Vec<u8>, NameUse>,
    ) {
        let mut mentions: FxHashMap<&[u8], Vec<usize>> =
            names.keys().map(|name| (&**name, vec![])).collect();
        for (number, line) in old.iter().enumerate() {
            for name in words::names(line) {
                if let Some(lines) = mentions.get_mut(name) {
                    lines.push(number);
                }
            }
        }
        for (name, &usage) in &names {
            let lines = &mentions[&**name];
            let weight = if fixed_file.is_auxiliary { AUXILIARY_FILE_WEIGHT } else { 1.0 }
                / (2.0 + lines.len() as f32).ln();
            let text = String::from_utf8_lossy(name).into_owned();
            self.search_terms.names.entry(key(&**name)).or_insert(FixName { usage, weight, text });
            self.search_terms
                .changed_stems
                .extend(words::stems(name).filter(|_| usage != NameUse::Near));
            if !fixed_file.is_auxiliary {
                self.search_terms.stems.extend(words::stems(name));
                if usage != NameUse::Near && lines.len() <= MAX_MENTIONS {
                    for &line in lines {
                        fixed_file.add_target(line, Role::Mention, 1.0 / lines.len() as f32);
                    }
                }
            }
        }
    }
}

fn limit_warnings(file: &FilePatch, hunks: &[Hunk]) -> Vec<String> {
    let path = file.older.path.display();
    let mut warnings = Vec::new();
    if hunks.len() > MAX_HUNKS {
        warnings.push(format!(
            "{path}: only the first {MAX_HUNKS} of {} hunks are followed",
            hunks.len()
        ));
    }
    if let Some(long) = hunks.iter().take(MAX_HUNKS).find(|it| it.old.len() > MAX_REMOVED_IN_HUNK) {
        warnings.push(format!(
            "{path}:{}: only the first {MAX_REMOVED_IN_HUNK} removed lines of a hunk are followed",
            long.old.start + 1
        ));
    }
    warnings
}
