//! Where to look: the lines that a fix removes, those near them, and the names that it deals in.

use std::collections::BTreeMap;
use std::ops::Range;

use etio_text::{Hunk, Purpose};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fix_hunks::{FixHunks, Repunctuation};
use super::terms::Terms;
use super::words::{self, Key, key, sorted, surplus};
use crate::outline::Outline;
use crate::patch::{FilePatch, Patch};

/// Of a sweeping change to a file, only so much is followed.
const MAX_HUNKS: usize = 30;
const MAX_REMOVED_IN_HUNK: usize = 40;
const CONTEXT_LINES: usize = 5;
const FUNCTION_LINES: usize = 60;
/// A name on more lines of the file than this is not followed to them.
const MAX_MENTIONS: usize = 12;
/// Tests, prose and imports change along with a fix, and are seldom the fault.
const SIDE_FILE_WEIGHT: f32 = 0.3;
const IMPORT_WEIGHT: f32 = 0.2;

/// Why a line matters. It may have several roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Code that the fix removes or rewrites.
    Removed,
    /// Removed too, but a comment, a lone bracket, or put back elsewhere.
    Displaced,
    /// Near a hunk, in its function.
    Context,
    /// Near a hunk that is in no function.
    Beside,
    /// It opens a block that holds a hunk.
    Enclosing,
    /// In the function, with names that the hunk has: where a new guard's variable is set, say.
    Related,
    /// Anywhere in the file, with a rare name that the fix brings in or takes out.
    Mention,
    Function,
    /// In or near a hunk of a test or a document.
    Side,
}

pub(super) const ROLES: usize = Role::Side as usize + 1;

pub(super) struct Target {
    /// The first of its roles.
    pub(super) role: Role,
    /// For each role, or 0.
    pub(super) weights: [f32; ROLES],
    /// The hunk that it is removed by or next to, numbered through the whole fix.
    pub(super) hunk: Option<usize>,
    /// The fix puts it back elsewhere.
    pub(super) is_moved: bool,
    /// Present if the fix changes only its white space or punctuation, and that matters.
    pub(super) repunctuation: Option<Repunctuation>,
    /// Its tokens, or else its separators, that the fix takes out.
    pub(super) faulty: Vec<Key>,
}

/// The old lines of a hunk, and those of the function around it.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) lines: Range<usize>,
    pub(super) function: Range<usize>,
}

pub(super) struct Site<'a> {
    pub(super) file: &'a FilePatch,
    /// A test or a document, in a fix that also changes the product.
    pub(super) is_side: bool,
    pub(super) targets: BTreeMap<usize, Target>,
    pub(super) places: Vec<Place>,
}

/// What the fix's own text offers for a search of history.
#[derive(Default)]
pub(super) struct Clues {
    /// Each name with how it stands in the fix, and a weight that is higher for a rarer one.
    pub(super) names: FxHashMap<Key, (Standing, f32, String)>,
    pub(super) added_lines: FxHashSet<Key>,
    /// Of the names on changed lines, and of all names.
    pub(super) changed_stems: FxHashSet<Key>,
    pub(super) stems: FxHashSet<Key>,
    /// Of the words that the fix puts in or takes out, outside side files.
    pub(super) changed_terms: Terms,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Added,
    Removed,
    /// On a changed or a neighbouring line, or the function's own.
    Near,
}

#[derive(Default)]
pub(super) struct Sites<'a> {
    pub(super) files: Vec<Site<'a>>,
    pub(super) clues: Clues,
    /// These leave out side files.
    pub(super) hunks: usize,
    pub(super) added_lines: usize,
    pub(super) faulty_tokens: usize,
}

impl<'a> Sites<'a> {
    pub(super) fn of(patch: &'a Patch, most_files: usize, warnings: &mut Vec<String>) -> Self {
        let mut files: Vec<_> = patch.files.iter().map(|file| (file, FixHunks::of(file))).collect();
        let purpose = |file: &FilePatch| Purpose::of(&file.older.path);
        let only_adds = |hunks: &[Hunk]| hunks.iter().all(|hunk| hunk.old.is_empty());
        files.sort_by_key(|(file, fix)| (purpose(file), file.is_removed, only_adds(&fix.hunks)));
        files.truncate(most_files);
        for (file, fix) in &mut files {
            warnings.extend(limits_met(file, &fix.hunks));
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
        let mut sites = Self::default();
        sites.clues.added_lines = new_lines.collect();
        for (file, fix) in files {
            let is_side = Some(purpose(file)) != main;
            sites.add(Site { file, is_side, targets: BTreeMap::new(), places: Vec::new() }, &fix);
        }
        sites
    }

    /// All but side files.
    pub(super) fn main_files(&self) -> impl Iterator<Item = &Site<'a>> {
        self.files.iter().filter(|site| !site.is_side)
    }

    pub(super) fn total(&self, role: usize) -> f32 {
        self.files
            .iter()
            .flat_map(|site| site.targets.values())
            .map(|target| target.weights[role])
            .sum()
    }

    fn add(&mut self, mut site: Site<'a>, FixHunks { hunks, repunctuated }: &FixHunks) {
        let (file, is_side) = (site.file, site.is_side);
        let wanted =
            hunks.iter().flat_map(|hunk| hunk.old.start.saturating_sub(1)..hunk.old.end + 1);
        let outline = Outline::of(&file.older.path, &file.old, wanted.filter(|_| !is_side));
        let (old, new) = (
            Vec::from_iter(etio_text::lines(&file.old)),
            Vec::from_iter(etio_text::lines(&file.new)),
        );
        let mut names: BTreeMap<Vec<u8>, Standing> = BTreeMap::new();
        for hunk in hunks {
            let number = (!is_side).then_some(self.hunks);
            let (removed, added) = (old[hunk.old.clone()].concat(), new[hunk.new.clone()].concat());
            let (before, after) = (sorted(words::tokens(&removed)), sorted(words::tokens(&added)));
            let faulty = surplus(&before, &after);
            let gained = surplus(&after, &before);
            for line in hunk.old.clone().take(MAX_REMOVED_IN_HUNK) {
                let code = outline.code(line);
                let own: Vec<_> = words::tokens(code.as_bytes()).collect();
                let separators = repunctuated.get(&line);
                let is_put_back = words::line_key(old[line])
                    .is_some_and(|key| self.clues.added_lines.contains(&key));
                let is_kept = separators.is_none() && (own.is_empty() || is_put_back);
                let weight = if outline.is_import(line) { IMPORT_WEIGHT } else { 1.0 };
                let target =
                    site.aim(line, if is_kept { Role::Displaced } else { Role::Removed }, weight);
                target.faulty = own
                    .iter()
                    .filter(|token| faulty.binary_search(token).is_ok())
                    .map(key)
                    .chain(separators.iter().flat_map(|it| &it.removed).copied())
                    .collect();
                target.repunctuation = separators.cloned();
                (target.hunk, target.is_moved) = (number, is_kept && !own.is_empty());
            }
            // What is inserted before a function's first line is not in it.
            let function = outline
                .function(hunk.old.start)
                .filter(|(_, lines)| !hunk.old.is_empty() || lines.start < hunk.old.start);
            let (function_name, function) = function.unwrap_or_default();
            let place = Place { lines: hunk.old.clone(), function };
            site.aim_around(&place, number, &outline);
            if !is_side {
                site.aim_at_enclosing(
                    &place,
                    new[hunk.new.clone()].iter().chain(&old[hunk.old.clone()]),
                    &old,
                );
                site.aim_at_related(
                    &place,
                    &sorted(words::names(&removed).chain(words::names(&added))),
                    &old,
                );
                site.places.push(place);
                self.hunks += 1;
                self.added_lines += hunk.new.len();
                self.faulty_tokens += faulty.len();
                let changed = Terms::of_words(gained.iter().chain(&faulty).copied());
                self.clues.changed_terms.extend(changed.iter());
            }

            let near =
                old[hunk.old.start.saturating_sub(2)..(hunk.old.end + 2).min(old.len())].concat();
            let standings = [
                (Standing::Added, gained),
                (Standing::Removed, faulty),
                (
                    Standing::Near,
                    words::names(&near).chain(words::names(function_name.as_bytes())).collect(),
                ),
            ];
            for (standing, tokens) in standings {
                for name in tokens.into_iter().flat_map(words::names) {
                    let known = names.entry(name.to_vec()).or_insert(standing);
                    *known = standing.min(*known);
                }
            }
        }
        self.follow_names(&mut site, &old, names);
        self.files.push(site);
    }

    /// The lines that define or use what the fix deals in.
    fn follow_names(&mut self, site: &mut Site, old: &[&[u8]], names: BTreeMap<Vec<u8>, Standing>) {
        let mut mentions: FxHashMap<&[u8], Vec<usize>> =
            names.keys().map(|name| (&**name, vec![])).collect();
        for (number, line) in old.iter().enumerate() {
            words::names(line)
                .for_each(|name| mentions.get_mut(name).map_or((), |lines| lines.push(number)));
        }
        for (name, &standing) in &names {
            let lines = &mentions[&**name];
            let weight =
                if site.is_side { SIDE_FILE_WEIGHT } else { 1.0 } / (2.0 + lines.len() as f32).ln();
            let clue = (standing, weight, String::from_utf8_lossy(name).into_owned());
            self.clues.names.entry(key(&**name)).or_insert(clue);
            self.clues
                .changed_stems
                .extend(words::stems(name).filter(|_| standing != Standing::Near));
            if !site.is_side {
                self.clues.stems.extend(words::stems(name));
                for &line in lines
                    .iter()
                    .filter(|_| standing != Standing::Near && lines.len() <= MAX_MENTIONS)
                {
                    site.aim(line, Role::Mention, 1.0 / lines.len() as f32);
                }
            }
        }
    }
}

fn limits_met(file: &FilePatch, hunks: &[Hunk]) -> Vec<String> {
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

impl Site<'_> {
    fn aim(&mut self, line: usize, role: Role, weight: f32) -> &mut Target {
        let role = if self.is_side { Role::Side } else { role };
        let target = self.targets.entry(line).or_insert(Target {
            role,
            weights: [0.0; ROLES],
            hunk: None,
            is_moved: false,
            repunctuation: None,
            faulty: Vec::new(),
        });
        target.role = target.role.min(role);
        target.weights[role as usize] = target.weights[role as usize].max(weight);
        target
    }

    fn aim_around(
        &mut self,
        Place { lines, function }: &Place,
        number: Option<usize>,
        outline: &Outline,
    ) {
        let has_words =
            |&line: &usize| words::tokens(outline.code(line).as_bytes()).next().is_some();
        let (mut above, mut below) = ((0..lines.start).rev(), lines.end..outline.len());
        for side in [&mut above as &mut dyn Iterator<Item = usize>, &mut below] {
            for (line, distance) in side.take(FUNCTION_LINES).filter(has_words).zip(1..) {
                let is_inside = function.contains(&line);
                if is_inside {
                    self.aim(line, Role::Function, 1.0 / (distance as f32).sqrt());
                }
                if distance <= CONTEXT_LINES && (is_inside || function.is_empty()) {
                    let weight =
                        if outline.is_import(line) { IMPORT_WEIGHT } else { 1.0 } / distance as f32;
                    let target = self.aim(
                        line,
                        if is_inside { Role::Context } else { Role::Beside },
                        weight,
                    );
                    target.hunk = target.hunk.or(number.filter(|_| distance == 1));
                }
            }
        }
    }

    /// By indentation, which also serves files that no grammar is known for.
    fn aim_at_enclosing<'t>(
        &mut self,
        place: &Place,
        changed: impl Iterator<Item = &'t &'t [u8]>,
        old: &[&[u8]],
    ) {
        let depth = |line: &[u8]| {
            let blanks = line.iter().take_while(|byte| byte.is_ascii_whitespace());
            let is_code = words::tokens(line).next().is_some_and(words::is_name);
            is_code.then(|| blanks.map(|&byte| if byte == b'\t' { 8 } else { 1 }).sum::<usize>())
        };
        let (mut inner, mut level) =
            (changed.filter_map(|line| depth(line)).min().unwrap_or(0), 1.0);
        for line in (place.function.start..place.lines.start).rev() {
            if let Some(outer) = depth(old[line]).filter(|&own| own < inner) {
                self.aim(line, Role::Enclosing, 1.0 / level);
                (inner, level) = (outer, level + 1.0);
            }
        }
    }

    /// Each name shares one vote among its lines. `names` must be sorted.
    fn aim_at_related(
        &mut self,
        Place { lines, function }: &Place,
        names: &[&[u8]],
        old: &[&[u8]],
    ) {
        let reach = function.start.max(lines.start.saturating_sub(2 * FUNCTION_LINES))
            ..function.end.min(lines.end + 2 * FUNCTION_LINES).min(old.len());
        let uses = reach
            .filter(|line| !lines.contains(line))
            .flat_map(|line| words::names(old[line]).map(move |name| (name, line)));
        let (uses, mut weights) =
            (sorted(uses.filter(|(name, _)| names.binary_search(name).is_ok())), BTreeMap::new());
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            uses.iter().for_each(|&(_, line)| {
                *weights.entry(line).or_insert(0.0) += 1.0 / uses.len() as f32
            });
        }
        for (line, weight) in weights {
            self.aim(line, Role::Related, weight * weight);
        }
    }
}
