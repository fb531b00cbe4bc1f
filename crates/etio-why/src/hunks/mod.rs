//! Narrows a culprit to the fewest hunks whose undoing mends the tests.

mod patch;

use std::time::Instant;

use etio_core::{Minimized, minimize};
use etio_git::{File, Id, Scratch};
use etio_runs::TestRun;

use self::patch::{Part, Patch, Undoing};
use crate::error::{Result, WhyError};
use crate::history::Heat;
use crate::inquiry::{Break, trial};
use crate::lab::{Lab, State};
use crate::{ChangeKind, Hunk, Options, kinds};

/// So many are made however long they take.
const LEAST_TRIALS: u64 = 12;
/// More hunks are a rewrite, which is of no one kind.
const MOST_NAMED_HUNKS: usize = 8;

pub(crate) struct Narrowed {
    pub(crate) hunks: Vec<Hunk>,
    pub(crate) all_hunks: usize,
    pub(crate) is_minimal: bool,
    pub(crate) mends_today: Option<bool>,
    /// Today's tree without the hunks.
    pub(crate) mended: Option<Id>,
    pub(crate) changes: Vec<ChangeKind>,
    /// By the budget.
    pub(crate) was_cut_short: bool,
}

/// The number of a patch, and a part of it.
type Unit = (usize, Part);

pub(crate) fn narrow(
    lab: &mut Lab,
    found: &Break,
    tests: &[&TestRun],
    heat: &Heat,
    options: &Options,
) -> Result<Narrowed> {
    let watcher = lab.repeater.watcher;
    watcher.stage("Narrowing the culprit to its hunks");
    let repository = lab.testbed.scratch.repository();
    let changes = repository.changes(found.before.tree, found.after.tree)?.into_iter();
    let patches =
        changes.map(|change| Patch::read(repository, change)).collect::<Result<Vec<_>>>()?;
    let heat = heat.at(lab, found.commit.id)?;
    let clusters = hottest_first(&patches, &heat);
    let all_hunks = clusters.iter().map(Vec::len).sum();

    let (began, most_trials) = (Instant::now(), options.most_hunk_trials);
    let (mut trials, mut was_cut_short, mut took_too_long) = (0, false, false);
    // The culprit is confirmed, so the answer must not be lost for want of time.
    let mut in_time = |mends: Result<bool>| match mends {
        Err(WhyError::OutOfTime) => {
            was_cut_short = true;
            Ok(None)
        }
        mends => mends.map(Some),
    };
    let mut mends = |units: &[Unit], tests: &[&TestRun]| {
        // The parts of a rewrite need each other, and ever smaller trials would only show that.
        took_too_long |= trials >= LEAST_TRIALS && began.elapsed() > options.narrowing_time;
        if took_too_long {
            return Ok(false);
        }
        watcher.progress(trials, Some((trials + 1).max(u64::from(usize::ilog2(all_hunks)) + 1)));
        trials += 1;
        let tree = undo(&lab.testbed.scratch, found.after.tree, &patches, units)?;
        Ok(in_time(lab.mends(State { tree, ..found.after }, tests))?.unwrap_or(false))
    };
    // The quick tests lead the way, and mostly the others need no more.
    let quick = trial(tests);
    let mut found_fewest = fewest(clusters.clone(), most_trials, |units| mends(units, &quick))?;
    if quick.len() < tests.len() && !mends(&found_fewest.items, tests)? {
        found_fewest = fewest(clusters, most_trials, |units| mends(units, tests))?;
    }
    let Minimized { items: mut needed, is_minimal } = found_fewest;
    needed.sort_unstable();

    let (mut hunks, mended) = undo_today(lab, found.after, &patches, &needed)?;
    let today = lab.today();
    let mends_today =
        mended.map_or(Ok(None), |tree| in_time(lab.mends(State { tree, ..today }, tests)))?;
    for hunk in &mut hunks {
        hunk.function = function_of(hunk, found.after, lab);
    }
    let is_minimal = is_minimal && !was_cut_short && !took_too_long;
    let undone = undo(&lab.testbed.scratch, found.after.tree, &patches, &needed)?;
    let mut changes = Vec::new();
    if hunks.len() <= MOST_NAMED_HUNKS {
        changes = kinds::between(lab.testbed.scratch.repository(), undone, found.after.tree)?;
    } else {
        // A reader will only look at the first few.
        let lines =
            needed.iter().map(|&(patch, part)| (patches[patch].path(), patches[patch].lines(part)));
        let mut by_heat =
            Vec::from_iter(lines.map(|(path, lines)| heat.of_hunk(path, &lines)).zip(hunks));
        by_heat.sort_by(|a, b| b.0.total_cmp(&a.0));
        hunks = by_heat.into_iter().map(|(_, hunk)| hunk).collect();
    }
    Ok(Narrowed { hunks, all_hunks, is_minimal, mends_today, mended, changes, was_cut_short })
}

/// The hunks with their places today, and today's tree without them if they can all be undone there.
fn undo_today(
    lab: &Lab,
    after: State,
    patches: &[Patch],
    needed: &[Unit],
) -> Result<(Vec<Hunk>, Option<Id>)> {
    let (repository, today) = (lab.testbed.scratch.repository(), lab.today());
    let since = repository.changes(after.tree, today.tree)?;
    let (mut hunks, mut mended) = (Vec::new(), Some(today.tree));
    for (patch, parts) in by_patch(patches, needed) {
        let later = patch.later(repository, &since)?;
        hunks.extend(parts.iter().map(|&part| patch.describe(part, &later)));
        mended = match (mended, patch.undone_later(&lab.testbed.scratch, &parts, &later)?) {
            (Some(tree), Undoing::Gives(file)) => {
                Some(replace(&lab.testbed.scratch, tree, &later.file, &file)?)
            }
            _ => None,
        };
    }
    Ok((hunks, mended))
}

/// As the run at the culprit showed it, or else today's.
fn function_of(hunk: &Hunk, after: State, lab: &Lab) -> Option<String> {
    lab.function_at(after, &hunk.file, hunk.line).or_else(|| {
        let today = hunk.today.as_ref()?;
        Some(lab.repeater.recording.runs.function_at(&today.file, today.line)?.name.clone())
    })
}

/// Neighbouring hunks seldom run without each other, so they first stand or fall together.
fn fewest(
    mut clusters: Vec<Vec<Unit>>,
    budget: usize,
    mut mends: impl FnMut(&[Unit]) -> Result<bool>,
) -> Result<Minimized<Unit>> {
    let mut spent = 0;
    let mut mend_together = |clusters: &[Vec<Unit>]| {
        spent += 1;
        mends(&clusters.concat())
    };
    if budget > 0 && clusters.len() > 2 && mend_together(&clusters[..1])? {
        clusters.truncate(1);
    }
    let coarse = minimize(clusters, budget.saturating_sub(1), mend_together)?;
    if coarse.items.iter().all(|cluster| cluster.len() == 1) {
        return Ok(Minimized { items: coarse.items.concat(), is_minimal: coarse.is_minimal });
    }
    minimize(coarse.items.concat(), budget - spent, mends)
}

fn hottest_first(patches: &[Patch], heat: &Heat) -> Vec<Vec<Unit>> {
    let mut clusters = Vec::new();
    for (number, patch) in patches.iter().enumerate() {
        for parts in Vec::from_iter(patch.parts()).chunk_by(|&a, &b| patch.are_near(a, b)) {
            let heats = parts.iter().map(|&part| heat.of_hunk(patch.path(), &patch.lines(part)));
            let units = parts.iter().map(|&part| (number, part)).collect();
            clusters.push((heats.fold(0.0, f64::max), units));
        }
    }
    clusters.sort_by(|a, b| b.0.total_cmp(&a.0));
    clusters.into_iter().map(|(_, units)| units).collect()
}

/// `units` must be sorted.
fn by_patch<'p>(
    patches: &'p [Patch],
    units: &'p [Unit],
) -> impl Iterator<Item = (&'p Patch, Vec<Part>)> {
    let of_one_patch = units.chunk_by(|a, b| a.0 == b.0);
    of_one_patch.map(|units| (&patches[units[0].0], units.iter().map(|unit| unit.1).collect()))
}

fn undo(scratch: &Scratch, tree: Id, patches: &[Patch], units: &[Unit]) -> Result<Id> {
    let mut units = units.to_vec();
    units.sort_unstable();
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for (patch, parts) in by_patch(patches, &units) {
        removed.extend(patch.new_file());
        added.extend(patch.undone(scratch, &parts)?);
    }
    Ok(scratch.edit(tree, &removed, &Vec::from_iter(&added))?)
}

fn replace(scratch: &Scratch, tree: Id, old: &Option<File>, new: &Option<File>) -> Result<Id> {
    Ok(scratch.edit(tree, &Vec::from_iter(old), &Vec::from_iter(new))?)
}
