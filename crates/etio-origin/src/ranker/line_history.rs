//! Follows each line back, and credits the commits on its way by what they did to it.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::{Id, Moves, Rules, Touch};
use etio_text::Spacing;

use super::change_index::keeps_balance;
use super::edit_kind::{EditKind, Texts};
use super::evidence::EvidenceByCommit;
use super::sites::{Role, Site, Sites, Target};
use crate::{Method, Reason, Result, Tracer};

const MARGIN_OF_MOVES: usize = 2;
const MAX_VERSIONS: usize = 1000;
const MAX_FILES_FOR_MOVES: usize = 60;

/// How far a line is followed. Old history is dear, and the less a line matters, the less it is worth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Effort {
    moves: Moves,
    depth: usize,
    patience: [usize; 2],
    notes_spacing: bool,
}

impl Effort {
    fn on(target: &Target, site: &Site) -> Self {
        let only_adds = || site.places.iter().all(|place| place.lines.is_empty());
        let (moves, depth, patience) = match target.role {
            Role::Removed => (Moves::InCommit, 3, [MAX_VERSIONS, 150]),
            Role::Context | Role::Displaced if target.hunk.is_some() && only_adds() => {
                (Moves::InCommit, 2, [500, 150])
            }
            Role::Displaced | Role::Context | Role::Enclosing => (Moves::InCommit, 2, [150, 80]),
            Role::Beside => (Moves::InCommit, 1, [80, 40]),
            Role::Related => (Moves::InFile, 1, [120, 40]),
            Role::Mention | Role::Function => (Moves::InFile, 1, [80, 40]),
            Role::Side => (Moves::InFile, 1, [12, 12]),
        };
        Self { moves, depth, patience, notes_spacing: target.role == Role::Removed }
    }
}

/// A line of the fix's parent, and what each commit did to it, the newest first.
struct LineHistory<'a> {
    site: &'a Site<'a>,
    line: usize,
    target: &'a Target,
    steps: Vec<(Touch, EditKind)>,
}

/// Gives back the commits that did nothing but restyle, move and restore code, which get no credit.
pub(super) fn follow(
    tracer: &Tracer,
    sites: &Sites,
    method: &Method,
    by_commit: &mut EvidenceByCommit,
    warnings: &mut Vec<String>,
) -> Result<BTreeSet<Id>> {
    let mut histories = Vec::new();
    for site in &sites.files {
        let own = histories_of(tracer, site, method)?;
        if let Some(lost) =
            own.iter().find(|it| it.target.role == Role::Removed && it.steps.is_empty())
        {
            warnings.push(format!(
                "{}:{}: the line is older than the {MAX_VERSIONS} versions of its file that are searched",
                site.file.older.path.display(),
                lost.line + 1
            ));
        }
        histories.extend(own);
    }
    let (mut bystanders, mut actors) = (BTreeSet::new(), BTreeSet::new());
    for LineHistory { steps, target, .. } in &histories {
        for (touch, edit) in steps {
            // Where the fix moves a line, an earlier move of it may be the bug.
            let matters = !matches!(edit, EditKind::Restyled) || (touch.is_move && target.is_moved);
            if matters { &mut actors } else { &mut bystanders }.insert(touch.at.version.commit);
        }
    }
    // If the fix only removes code, then to bring that code back may have been the bug.
    let touches = histories.iter().flat_map(|history| &history.steps).map(|(touch, _)| touch);
    let restorations = touches.filter(|touch| touch.is_restoration && sites.added_lines > 0);
    let restorers = BTreeSet::from_iter(restorations.map(|touch| touch.at.version.commit));
    bystanders.retain(|commit| {
        !actors.contains(commit) && (restorers.contains(commit) || keeps_balance(tracer, *commit))
    });
    for mut history in histories {
        history.steps.retain(|(touch, _)| !bystanders.contains(&touch.at.version.commit));
        credit(history, by_commit);
    }
    Ok(bystanders)
}

fn histories_of<'a>(
    tracer: &Tracer,
    site: &'a Site,
    method: &Method,
) -> Result<Vec<LineHistory<'a>>> {
    let ignores = |commit| method.ignored.contains(&commit);
    let (mut texts, mut histories) = (Texts::new(tracer), Vec::new());
    let mut by_effort: BTreeMap<Effort, Vec<_>> = BTreeMap::new();
    for (&line, target) in &site.targets {
        by_effort.entry(Effort::on(target, site)).or_default().push((line, target));
    }
    for (Effort { moves, depth, patience, notes_spacing }, targets) in by_effort {
        let rules = Rules {
            spacing: Spacing::Ignored,
            notes_spacing,
            moves,
            follows_restorations: moves == Moves::InCommit,
            margin: if moves == Moves::InCommit { MARGIN_OF_MOVES } else { 0 },
            most_searched: Some(MAX_FILES_FOR_MOVES),
            ignores: Some(&ignores),
            depth,
            patience: Some(patience),
        };
        let lines: Vec<_> = targets.iter().map(|&(line, _)| line).collect();
        for ((line, target), touches) in
            targets.into_iter().zip(tracer.annals.blame(&site.file.older, &lines, rules)?)
        {
            let mut steps: Vec<(Touch, EditKind)> = Vec::new();
            for touch in touches {
                if !matches!(steps.last(), Some((_, EditKind::Wrote))) {
                    let edit = texts.edit_kind(&touch, target);
                    let is_layout = touch.is_respacing && matches!(edit, EditKind::Restyled);
                    if !is_layout || target.repunctuation.is_some() {
                        steps.push((touch, edit));
                    }
                }
            }
            histories.push(LineHistory { site, line, target, steps });
        }
    }
    Ok(histories)
}

fn credit(
    LineHistory { site, line, target, steps }: LineHistory,
    by_commit: &mut EvidenceByCommit,
) {
    let (mut is_changed, mut is_faulted) = (false, false);
    for (step, (touch, edit)) in steps.into_iter().enumerate() {
        let evidence = by_commit.entry(touch.at.version.commit).or_default();
        let is_real = !matches!(edit, EditKind::Restyled);
        let (is_change, is_fault) = match &edit {
            EditKind::Restyled => (false, false),
            EditKind::Edited(before) => {
                let is_new = |token| before.binary_search(token).is_err();
                (!is_changed, !is_faulted && target.faulty.iter().any(is_new))
            }
            EditKind::Wrote => (!is_changed, !is_faulted),
        };
        (is_changed, is_faulted) = (is_changed || is_change, is_faulted || is_fault);
        // The search for restored lines ignores white space, so it misses these.
        if let (EditKind::Edited(before), Some(fix)) = (&edit, &target.repunctuation)
            && touch.is_respacing
            && is_fault
            && fix.added.iter().all(|separator| before.binary_search(separator).is_ok())
        {
            evidence.restored_lines += 1;
        }
        if !site.is_side {
            evidence.file_age =
                Some(evidence.file_age.map_or(touch.age, |known| known.min(touch.age)));
            evidence.versions.entry(touch.at.version.clone()).or_default();
        }
        for (votes, weight) in evidence.votes.iter_mut().zip(target.weights) {
            let vote = |is_due: bool| if is_due { weight } else { 0.0 };
            votes.touched += weight;
            votes.last += vote(step == 0);
            votes.restyled += vote(!is_real);
            votes.changed += vote(is_change);
            votes.faulted += vote(is_fault);
            votes.wrote += vote(matches!(edit, EditKind::Wrote));
        }
        evidence.files.insert(touch.at.version.path.to_string_lossy().into_owned());
        evidence.hunks.extend(target.hunk.filter(|_| is_change));
        evidence
            .removing_hunks
            .extend(target.hunk.filter(|_| is_change && target.role == Role::Removed));
        let place = || (0, Reason::new("", String::new()).at(site.file, line));
        evidence.places.entry(target.role).or_insert_with(place).0 += 1;
    }
}
