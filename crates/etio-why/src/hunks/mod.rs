//! Narrows a culprit to the fewest hunks whose undoing mends the tests.

mod patch;

use etio_core::{Minimized, minimize};
use etio_git::{File, Id, Scratch};
use etio_runs::TestRun;

use self::patch::{Part, Patch};
use crate::Hunk;
use crate::error::Result;
use crate::history::Heat;
use crate::inquiry::Break;
use crate::lab::{Lab, State};
use crate::symptom::Sighting;

pub(crate) struct Narrowed {
    pub(crate) hunks: Vec<Hunk>,
    pub(crate) all_hunks: usize,
    pub(crate) is_minimal: bool,
    pub(crate) mends_today: Option<bool>,
}

/// The number of a patch, and a part of it.
type Unit = (usize, Part);

pub(crate) fn narrow(
    lab: &mut Lab,
    found: &Break,
    tests: &[&TestRun],
    heat: &Heat,
    most_trials: usize,
) -> Result<Narrowed> {
    let watcher = lab.repeater.watcher;
    watcher.stage("Narrowing the culprit to its hunks");
    let repository = lab.scratch.repository();
    let changes = repository.changes(found.before.tree, found.after.tree)?.into_iter();
    let patches =
        changes.map(|change| Patch::read(repository, change)).collect::<Result<Vec<_>>>()?;
    let units = hottest_first(&patches, &heat.at(lab, found.commit.id)?);
    let all_hunks = units.len();

    let mut trials = 0;
    let mut mends = |units: &[Unit]| {
        watcher.progress(trials, Some((trials + 1).max(u64::from(all_hunks.ilog2()) + 1)));
        trials += 1;
        let tree = undo(&lab.scratch, found.after.tree, &patches, units)?;
        all_pass(lab, State { tree, ..found.after }, tests)
    };
    let Minimized { items: mut needed, is_minimal } = if all_hunks > 2 && mends(&units[..1])? {
        Minimized { items: units[..1].to_vec(), is_minimal: true }
    } else {
        minimize(units, most_trials, mends)?
    };
    needed.sort_unstable();

    let (repository, today) = (lab.scratch.repository(), lab.today());
    let since = repository.changes(found.after.tree, today.tree)?;
    let (mut hunks, mut mended) = (Vec::new(), Some(today.tree));
    for (patch, parts) in by_patch(&patches, &needed) {
        let later = patch.later(repository, &since)?;
        hunks.extend(parts.iter().map(|&part| patch.describe(part, &later)));
        mended = match (mended, patch.undone_later(&lab.scratch, &parts, &later)?) {
            (Some(tree), Some(undone)) => Some(replace(&lab.scratch, tree, &later.file, &undone)?),
            _ => None,
        };
    }
    let mends_today =
        mended.map(|tree| all_pass(lab, State { tree, ..today }, tests)).transpose()?;
    for hunk in &mut hunks {
        hunk.function = lab.function_at(found.after, &hunk.file, hunk.line);
    }
    Ok(Narrowed { hunks, all_hunks, is_minimal, mends_today })
}

fn all_pass(lab: &mut Lab, state: State, tests: &[&TestRun]) -> Result<bool> {
    let known: Option<Vec<_>> = tests.iter().map(|test| lab.recall(state, test).cloned()).collect();
    Ok(known.map_or_else(|| lab.run(state, tests), Ok)?.iter().all(Sighting::is_pass))
}

fn hottest_first(patches: &[Patch], heat: &Heat) -> Vec<Unit> {
    let mut units = Vec::new();
    for (number, patch) in patches.iter().enumerate() {
        let heat_of = |part| heat.of_hunk(patch.path(), &patch.lines(part));
        units.extend(patch.parts().map(|part| (heat_of(part), (number, part))));
    }
    units.sort_by(|a, b| b.0.total_cmp(&a.0));
    units.into_iter().map(|(_, unit)| unit).collect()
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
