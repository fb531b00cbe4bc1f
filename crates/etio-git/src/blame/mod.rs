//! Which commit wrote a line, as `git blame` tells it, and what the line was before that.

mod annals;
mod likeness;
mod moves;
mod renames;
mod restorations;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use etio_text::{Hunk, Spacing};

pub use self::annals::Annals;
use self::likeness::Extent;
use crate::{GitError, Id};

type Result<T> = std::result::Result<T, GitError>;

/// A file as it is at a commit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub commit: Id,
    pub path: Arc<Path>,
    pub content: Id,
}

/// A line of a file, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub version: Version,
    pub line: usize,
}

/// A commit's dealing with a line.
#[derive(Clone, Debug)]
pub struct Touch {
    /// The line as the commit left it.
    pub at: Spot,
    /// The line that it moved or rewrote, if that was looked for and found.
    pub from: Option<Spot>,
    pub is_move: bool,
    /// It is a move from the past. See [`Rules::follows_restorations`].
    pub is_restoration: bool,
    /// Only its white space changed. See [`Rules::notes_spacing`].
    pub is_respacing: bool,
    /// How many later versions of the file the line came through.
    pub age: usize,
}

/// Where moved and copied lines are looked for. Each takes in the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moves {
    #[default]
    Nowhere,
    /// As `-M`.
    InFile,
    /// As `-C`: in the files that the same commit changed.
    InCommit,
    /// As `-C -C`: in any file, when the commit creates this one.
    AtCreation,
    /// As `-C -C -C`.
    Anywhere,
}

#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    pub spacing: Spacing,
    /// Where spacing is ignored, a commit that changed only a line's white space is on its trail
    /// all the same. That uses up no depth and no patience.
    pub notes_spacing: bool,
    pub moves: Moves,
    /// Lines that a revert brings back, or that a file has from before its removal, are moved ones.
    pub follows_restorations: bool,
    /// A line is looked for with this many neighbours on each side, so that a short one is found too.
    pub margin: usize,
    /// Other files are not searched for moves when there are more of them than this.
    pub most_searched: Option<usize>,
    /// Commits to see through, as with `--ignore-rev`. A line with no likeness before one stays its.
    pub ignores: Option<&'a dyn Fn(Id) -> bool>,
    /// How many rewritings of a line to follow beyond its last.
    pub depth: usize,
    /// A line is given up after this many versions of its file. The second holds once it has a touch.
    pub patience: Option<[usize; 2]>,
}

/// A line on its way back.
#[derive(Clone, Copy)]
struct Traveller {
    /// Its place among the lines asked for.
    number: usize,
    /// Where it set out, and where it is now.
    start: usize,
    line: usize,
    rewritings: usize,
    age: usize,
}

/// Why a line that a commit seems to have written goes on to an older one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The commit is one to see through, so it stays out of the trail.
    Ignored,
    Respaced,
    Moved,
    Restored,
    Rewritten,
}

struct Walk<'a> {
    annals: &'a Annals,
    rules: Rules<'a>,
    /// By time, so that lines which parted at a merge meet again before they go on.
    pending: BTreeMap<(i64, Version), Vec<Traveller>>,
    trails: Vec<Vec<Touch>>,
}

impl Annals {
    /// For each line, the commits that touched it, the newest first. With a depth of 0 the last of
    /// them is the one that `git blame` names.
    pub fn blame(
        &self,
        version: &Version,
        lines: &[usize],
        rules: Rules,
    ) -> Result<Vec<Vec<Touch>>> {
        let trails = vec![Vec::new(); lines.len()];
        let mut walk = Walk { annals: self, rules, pending: BTreeMap::new(), trails };
        let traveller =
            |(number, &line)| Traveller { number, start: line, line, rewritings: 0, age: 0 };
        walk.send(version, lines.iter().enumerate().map(traveller).collect())?;
        while let Some(((_, version), mut travellers)) = walk.pending.pop_last() {
            travellers.sort_by_key(|traveller| traveller.line);
            walk.examine(&version, travellers)?;
        }
        Ok(walk.trails)
    }
}

impl Walk<'_> {
    fn send(&mut self, version: &Version, mut travellers: Vec<Traveller>) -> Result<()> {
        if let Some(patience) = self.rules.patience {
            let is_touched =
                |it: &Traveller| self.trails[it.number].iter().any(|touch| !touch.is_respacing);
            travellers.retain(|it| it.age < patience[usize::from(is_touched(it))]);
        }
        if !travellers.is_empty() {
            let changed = self.annals.last_change(version)?;
            let time = self.annals.time(changed.commit)?;
            self.pending.entry((time, changed)).or_default().extend(travellers);
        }
        Ok(())
    }

    /// Passes on to the parents what this commit did not write.
    fn examine(&mut self, version: &Version, mut travellers: Vec<Traveller>) -> Result<()> {
        let mut parents = Vec::new();
        for older in self.annals.before(version)? {
            let hunks = self.annals.hunks(older.content, version.content, self.rules.spacing)?;
            let respaced = match self.rules.notes_spacing {
                true => self.annals.respaced(older.content, version.content)?,
                false => Arc::default(),
            };
            let mut unchanged = Vec::new();
            travellers.retain(|&traveller| {
                let line = line_before(&hunks, traveller.line)
                    .filter(|_| respaced.binary_search(&traveller.line).is_err());
                unchanged.extend(line.map(|line| Traveller {
                    line,
                    age: traveller.age + 1,
                    ..traveller
                }));
                line.is_none()
            });
            self.send(&older, unchanged)?;
            parents.push((older, hunks));
        }
        let is_ignored = self.rules.ignores.is_some_and(|ignores| ignores(version.commit));
        // This waits for all parents, since one of them may have the line with its new spacing.
        if self.rules.notes_spacing {
            for (older, hunks) in &parents {
                let sources = spots_before(older, hunks, &travellers);
                let step = if is_ignored { Step::Ignored } else { Step::Respaced };
                self.pass_on(version, &mut travellers, sources, step)?;
            }
        }
        let annals = self.annals;
        let likenesses = |(older, hunks): &(Version, Arc<[Hunk]>), of: &[Traveller], extent| {
            let lines = Vec::from_iter(of.iter().map(|traveller| traveller.line));
            likeness::sources(annals, older, version, hunks, &lines, extent)
        };
        if !travellers.is_empty() && is_ignored {
            for parent in &parents {
                let sources = likenesses(parent, &travellers, Extent::File)?;
                self.pass_on(version, &mut travellers, sources, Step::Ignored)?;
            }
        }
        if !travellers.is_empty() && self.rules.moves > Moves::Nowhere {
            let olders: Vec<_> = parents.iter().map(|(older, _)| older).collect();
            let sources = moves::sources(annals, version, &olders, &travellers, self.rules)?;
            self.pass_on(version, &mut travellers, sources, Step::Moved)?;
        }
        let goes_deeper = |traveller: &Traveller| traveller.rewritings < self.rules.depth;
        let (mut deeper, mut arrived): (Vec<_>, Vec<_>) =
            travellers.into_iter().partition(goes_deeper);
        if let Some(parent) = parents.first().filter(|_| !deeper.is_empty()) {
            let sources = likenesses(parent, &deeper, Extent::Hunk)?;
            self.pass_on(version, &mut deeper, sources, Step::Rewritten)?;
        }
        arrived.append(&mut deeper);
        if !arrived.is_empty() && self.rules.follows_restorations {
            let older = parents.first().map(|(older, _)| older);
            for former in restorations::sources(annals, version, older)? {
                let hunks = annals.hunks(former.content, version.content, self.rules.spacing)?;
                let sources = spots_before(&former, &hunks, &arrived);
                self.pass_on(version, &mut arrived, sources, Step::Restored)?;
            }
        }
        for Traveller { number, line, age, .. } in arrived {
            let at = Spot { version: version.clone(), line };
            self.trails[number].push(Touch {
                at,
                from: None,
                is_move: false,
                is_restoration: false,
                is_respacing: false,
                age,
            });
        }
        Ok(())
    }

    /// Sends on the travellers that have a source, and leaves the others.
    fn pass_on(
        &mut self,
        version: &Version,
        travellers: &mut Vec<Traveller>,
        sources: Vec<Option<Spot>>,
        step: Step,
    ) -> Result<()> {
        let mut leaving: BTreeMap<Version, Vec<Traveller>> = BTreeMap::new();
        for (traveller, source) in std::mem::take(travellers).into_iter().zip(sources) {
            let Some(source) = source else {
                travellers.push(traveller);
                continue;
            };
            let rewritings = traveller.rewritings + usize::from(step == Step::Rewritten);
            let onward =
                Traveller { line: source.line, rewritings, age: traveller.age + 1, ..traveller };
            leaving.entry(source.version.clone()).or_default().push(onward);
            if step != Step::Ignored {
                let at = Spot { version: version.clone(), line: traveller.line };
                self.trails[traveller.number].push(Touch {
                    at,
                    from: Some(source),
                    is_move: matches!(step, Step::Moved | Step::Restored),
                    is_restoration: step == Step::Restored,
                    is_respacing: step == Step::Respaced,
                    age: traveller.age,
                });
            }
        }
        leaving.into_iter().try_for_each(|(older, travellers)| self.send(&older, travellers))
    }
}

fn spots_before(older: &Version, hunks: &[Hunk], travellers: &[Traveller]) -> Vec<Option<Spot>> {
    let spot = |traveller: &Traveller| {
        Some(Spot { line: line_before(hunks, traveller.line)?, version: older.clone() })
    };
    travellers.iter().map(spot).collect()
}

/// Where a new line stood in the old file, unless a hunk made it.
fn line_before(hunks: &[Hunk], line: usize) -> Option<usize> {
    match hunks[..hunks.partition_point(|hunk| hunk.new.start <= line)].last() {
        None => Some(line),
        Some(hunk) => line.checked_sub(hunk.new.end).map(|beyond| hunk.old.end + beyond),
    }
}
