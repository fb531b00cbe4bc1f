//! Follows each line back, and credits the commits on its way by what they did to it.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::{Id, Moves, Rules, Touch};
use etio_text::Spacing;

use super::deeds::{Deed, Texts};
use super::digest::keeps_balance;
use super::dossier::Dossiers;
use super::sites::{Role, Site, Sites, Target};
use crate::{Method, Reason, Result, Tracer};

const MARGIN_OF_MOVES: usize = 2;
const MAX_VERSIONS: usize = 1000;
const MOST_FILES_FOR_MOVES: usize = 60;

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
struct Trail<'a> {
    site: &'a Site<'a>,
    line: usize,
    target: &'a Target,
    steps: Vec<(Touch, Deed)>,
}

/// Gives back the commits that did nothing but restyle, move and restore code, which get no credit.
pub(super) fn follow(
    tracer: &Tracer,
    sites: &Sites,
    method: &Method,
    dossiers: &mut Dossiers,
    warnings: &mut Vec<String>,
) -> Result<BTreeSet<Id>> {
    let mut trails = Vec::new();
    for site in &sites.files {
        let own = trails_of(tracer, site, method)?;
        if let Some(lost) =
            own.iter().find(|it| it.target.role == Role::Removed && it.steps.is_empty())
        {
            warnings.push(format!(
                "{}:{}: the line is older than the {MAX_VERSIONS} versions of its file that are searched",
                site.file.older.path.display(),
                lost.line + 1
            ));
        }
        trails.extend(own);
    }
    let (mut bystanders, mut actors) = (BTreeSet::new(), BTreeSet::new());
    for Trail { steps, target, .. } in &trails {
        for (touch, deed) in steps {
            // Where the fix moves a line, an earlier move of it may be the bug.
            let matters = !matches!(deed, Deed::Restyled) || (touch.is_move && target.is_moved);
            if matters { &mut actors } else { &mut bystanders }.insert(touch.at.version.commit);
        }
    }
    // If the fix only removes code, then to bring that code back may have been the bug.
    let touches = trails.iter().flat_map(|trail| &trail.steps).map(|(touch, _)| touch);
    let restorations = touches.filter(|touch| touch.is_restoration && sites.added_lines > 0);
    let restorers = BTreeSet::from_iter(restorations.map(|touch| touch.at.version.commit));
    bystanders.retain(|commit| {
        !actors.contains(commit) && (restorers.contains(commit) || keeps_balance(tracer, *commit))
    });
    for mut trail in trails {
        trail.steps.retain(|(touch, _)| !bystanders.contains(&touch.at.version.commit));
        credit(trail, dossiers);
    }
    Ok(bystanders)
}

fn trails_of<'a>(tracer: &Tracer, site: &'a Site, method: &Method) -> Result<Vec<Trail<'a>>> {
    let ignores = |commit| method.ignored.contains(&commit);
    let (mut texts, mut trails) = (Texts::new(tracer), Vec::new());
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
            most_searched: Some(MOST_FILES_FOR_MOVES),
            ignores: Some(&ignores),
            depth,
            patience: Some(patience),
        };
        let lines: Vec<_> = targets.iter().map(|&(line, _)| line).collect();
        for ((line, target), touches) in
            targets.into_iter().zip(tracer.annals.blame(&site.file.older, &lines, rules)?)
        {
            let mut steps: Vec<(Touch, Deed)> = Vec::new();
            for touch in touches {
                if !matches!(steps.last(), Some((_, Deed::Wrote))) {
                    let deed = texts.deed(&touch, target);
                    let is_layout = touch.is_respacing && matches!(deed, Deed::Restyled);
                    if !is_layout || target.repunctuation.is_some() {
                        steps.push((touch, deed));
                    }
                }
            }
            trails.push(Trail { site, line, target, steps });
        }
    }
    Ok(trails)
}

fn credit(Trail { site, line, target, steps }: Trail, dossiers: &mut Dossiers) {
    let (mut is_changed, mut is_faulted) = (false, false);
    for (step, (touch, deed)) in steps.into_iter().enumerate() {
        let dossier = dossiers.entry(touch.at.version.commit).or_default();
        let is_real = !matches!(deed, Deed::Restyled);
        let (is_change, is_fault) = match &deed {
            Deed::Restyled => (false, false),
            Deed::Edited(before) => {
                let is_new = |token| before.binary_search(token).is_err();
                (!is_changed, !is_faulted && target.faulty.iter().any(is_new))
            }
            Deed::Wrote => (!is_changed, !is_faulted),
        };
        (is_changed, is_faulted) = (is_changed || is_change, is_faulted || is_fault);
        // The search for restored lines ignores white space, so it misses these.
        if let (Deed::Edited(before), Some(fix)) = (&deed, &target.repunctuation)
            && touch.is_respacing
            && is_fault
            && fix.added.iter().all(|separator| before.binary_search(separator).is_ok())
        {
            dossier.restored_lines += 1;
        }
        if !site.is_side {
            dossier.file_age =
                Some(dossier.file_age.map_or(touch.age, |known| known.min(touch.age)));
        }
        for (votes, weight) in dossier.votes.iter_mut().zip(target.weights) {
            let vote = |is_due: bool| if is_due { weight } else { 0.0 };
            votes.touched += weight;
            votes.last += vote(step == 0);
            votes.restyled += vote(!is_real);
            votes.changed += vote(is_change);
            votes.faulted += vote(is_fault);
            votes.wrote += vote(matches!(deed, Deed::Wrote));
        }
        dossier.files.insert(touch.at.version.path.to_string_lossy().into_owned());
        dossier.hunks.extend(target.hunk.filter(|_| is_change));
        dossier
            .removing_hunks
            .extend(target.hunk.filter(|_| is_change && target.role == Role::Removed));
        let place = || (0, Reason::new("", String::new()).at(site.file, line));
        dossier.places.entry(target.role).or_insert_with(place).0 += 1;
    }
}
