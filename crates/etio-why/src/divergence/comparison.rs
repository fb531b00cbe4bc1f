//! The two aligned runs, and what differs between them that is no noise.

use super::alignment::Alignment;
use super::run::{Access, Exit, FrameId, RUNNER, Run, Visit, VisitId, named};
use super::sources::{FileId, Sources};
use super::values::{Observed, Values};
use super::{Both, Side, Traces};

/// A visit of one of the runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub(super) side: Side,
    pub(super) visit: VisitId,
}

impl Spot {
    pub(super) fn after(visit: VisitId) -> Self {
        Self { side: Side::After, visit }
    }

    pub(super) fn at(self, visit: VisitId) -> Self {
        Self { visit, ..self }
    }
}

/// A difference at one statement, by what it does to the next on the way to the failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) spot: Spot,
    pub(super) effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// It ends its function.
    Exits,
    Raises,
    /// Another statement follows it on each side.
    Branches,
    /// It begins this frame of its own side.
    Calls(FrameId),
    /// `read` is what the next link found there.
    Writes {
        name: String,
        read: Both<Option<Observed>>,
    },
    /// It has a value that was there before the test began, or that leaves the project's code.
    Reads {
        name: String,
    },
}

/// From the divergence to the failure.
pub(super) struct Chain {
    pub(super) links: Vec<Link>,
    pub(super) follows_values: bool,
}

pub(super) struct Comparison {
    pub(super) runs: Both<Run>,
    pub(super) values: Values,
    alignment: Alignment,
}

impl Comparison {
    pub(super) fn new(traces: Both<Traces>, sources: &mut Sources) -> Self {
        let mut values = Values::default();
        let runs = Both::from_fn(|side| {
            let mut run = Run::new(traces[side].first, side, sources, &mut values);
            if let Some(again) = traces[side].again {
                note_noise(&mut run, &Run::new(again, side, sources, &mut values));
            }
            run
        });
        let alignment = Alignment::new(Both::from_fn(|side| &runs[side]));
        Self { runs, values, alignment }
    }

    pub(super) fn has_values(&self) -> bool {
        !self.values.all().is_empty()
    }

    pub(super) fn visit(&self, spot: Spot) -> &Visit {
        &self.runs[spot.side].visits[spot.visit]
    }

    pub(super) fn counterpart(&self, spot: Spot) -> Option<Spot> {
        let visit = self.alignment.visits[spot.side][spot.visit]?;
        Some(Spot { side: spot.side.other(), visit })
    }

    pub(super) fn counterpart_frame(&self, side: Side, frame: FrameId) -> Option<FrameId> {
        self.alignment.frames[side][frame]
    }

    /// A pair of visits goes by the one of the failing run.
    pub(super) fn usual(&self, spot: Spot) -> Spot {
        self.counterpart(spot).filter(|other| other.side == Side::After).unwrap_or(spot)
    }

    /// Whether its statement has other code on the other side, in a hunk that breaks the test.
    pub(super) fn is_changed(&self, spot: Spot) -> bool {
        let statement = self.visit(spot).statement;
        match self.counterpart(spot).map(|other| self.visit(other).statement) {
            Some(other) => [statement, other].iter().any(|it| it.is_blamed && it.is_edited),
            None => statement.is_blamed,
        }
    }

    /// Whether it is a matter of chance that the run gets there.
    pub(super) fn is_noise(&self, spot: Spot) -> bool {
        let is_noise = |spot: Spot| self.visit(spot).is_noise;
        is_noise(spot) || self.counterpart(spot).is_some_and(is_noise)
    }

    /// Of a read or a write of this visit, if its counterpart has another value for that name.
    pub(super) fn differing(
        &self,
        spot: Spot,
        access: &Access,
        among: fn(&Visit) -> &[Access],
    ) -> Option<Both<Observed>> {
        let other = named(among(self.visit(self.counterpart(spot)?)), &access.name)?;
        let pair = Both::seen_from(spot.side, access.value, other.value);
        self.values.differ(pair).then_some(pair)
    }

    /// Whether only one of the runs writes this name at this visit.
    pub(super) fn writes_alone(&self, spot: Spot, name: &str) -> bool {
        let writes = |spot: Spot| named(&self.visit(spot).writes, name).is_some();
        writes(spot) != self.counterpart(spot).is_some_and(writes)
    }

    /// Whether the other run writes the same there, be it in another statement.
    pub(super) fn is_shared_write(&self, spot: Spot, write: &Access) -> bool {
        let Some(shared) = self.last_shared(spot) else { return false };
        let Some(other) = self.counterpart(shared) else { return false };
        let write_at = |spot: Spot| named(&self.visit(spot).writes, &write.name);
        let others = match shared == spot {
            true => write_at(other),
            false => self.gap_after(other).filter_map(write_at).last(),
        };
        others.is_some_and(|it| {
            !self.values.differ(Both::seen_from(spot.side, write.value, it.value))
        })
    }

    /// Whether the frame has a counterpart that ends in another way.
    pub(super) fn ends_differently(&self, side: Side, frame: FrameId) -> bool {
        let Some(other) = self.counterpart_frame(side, frame) else { return false };
        let frames = Both::seen_from(side, frame, other);
        let exits = Both::from_fn(|side| self.runs[side].frames[frames[side]].exit);
        match (exits.before, exits.after) {
            (Exit::Returned(before), Exit::Returned(after))
            | (Exit::Raised(before), Exit::Raised(after)) => match (before, after) {
                (Some(before), Some(after)) => self.values.differ(Both { before, after }),
                _ => before.is_some() != after.is_some(),
            },
            (Exit::Unknown, _) | (_, Exit::Unknown) => false,
            _ => true,
        }
    }

    pub(super) fn raises_differently(&self, spot: Spot) -> bool {
        let other = self.counterpart(spot).and_then(|other| self.visit(other).raised);
        match (self.visit(spot).raised, other) {
            (Some(Some(own)), Some(Some(other))) => {
                self.values.differ(Both::seen_from(spot.side, own, other))
            }
            (own, other) => own.is_some() != other.is_some(),
        }
    }

    /// Whether the two runs go on to different statements from this pair of visits.
    pub(super) fn parts_after(&self, spot: Spot) -> bool {
        let Some(other) = self.counterpart(spot) else { return false };
        let next = |spot: Spot| self.runs[spot.side].next(spot.visit).map(|it| spot.at(it));
        let is_alone = |spot: Spot| {
            next(spot).is_some_and(|it| self.counterpart(it).is_none() && !self.is_noise(it))
        };
        let is_cut = |spot: Spot| {
            let run = &self.runs[spot.side];
            !run.is_whole && spot.visit + 1 == run.visits.len()
        };
        let is_chance = |spot: Spot| next(spot).is_some_and(|it| self.is_noise(it));
        [spot, other].into_iter().any(is_alone)
            && ![spot, other].into_iter().any(|it| is_cut(it) || is_chance(it))
    }

    /// The last visit of its frame up to this one that has a counterpart.
    pub(super) fn last_shared(&self, spot: Spot) -> Option<Spot> {
        let run = &self.runs[spot.side];
        self.counterpart_frame(spot.side, self.visit(spot).frame)?;
        run.back_from(spot.visit)
            .map(|visit| spot.at(visit))
            .find(|&it| self.counterpart(it).is_some())
    }

    /// The visits that follow this one in its frame until the runs meet again.
    pub(super) fn gap_after(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        let run = &self.runs[spot.side];
        let later = std::iter::successors(run.next(spot.visit), |&visit| run.next(visit));
        later.map(move |visit| spot.at(visit)).take_while(|&it| self.counterpart(it).is_none())
    }

    /// The visit of the failing run at which the test fails. `stack` has the file and the line of
    /// each statement that was under way then, the outermost first.
    pub(super) fn failure(&self, stack: &[(FileId, u32)]) -> Option<VisitId> {
        let run = &self.runs.after;
        let visits_at = |place: (FileId, u32)| {
            (RUNNER + 1..run.visits.len()).filter(move |&visit| {
                (run.frame_of(visit).function.file, run.visits[visit].statement.line) == place
                    && run.visits[visit].place > 0
            })
        };
        let has_failed = |&visit: &VisitId| {
            run.visits[visit].raised.is_some() && self.raises_differently(Spot::after(visit))
        };
        let is_new = |&visit: &VisitId| self.counterpart(Spot::after(visit)).is_none();
        // Some runners let a test go on after a failure, and then tell of the first.
        let raised = stack.iter().find_map(|&place| visits_at(place).find(has_failed));
        raised.or_else(|| {
            let mut places = stack.iter().rev();
            places.find_map(|&it| visits_at(it).find(is_new).or(visits_at(it).next_back()))
        })
    }
}

/// Tells each value and each visit of a run what another run of the same side did in its place.
fn note_noise(run: &mut Run, again: &Run) {
    let alignment = Alignment::new(Both { before: again, after: run });
    let note = |own: &mut Option<Observed>, other: Option<Observed>| {
        if let Some((own, other)) = own.as_mut().zip(other) {
            own.again = other.value;
        }
    };
    for (visit, other) in run.visits.iter_mut().zip(alignment.visits.after) {
        let Some(other) = other.map(|it| &again.visits[it]) else {
            visit.is_noise = true;
            continue;
        };
        for (own, others) in [(&mut visit.reads, &other.reads), (&mut visit.writes, &other.writes)]
        {
            for access in own {
                let again = named(others, &access.name).unwrap_or(access).value.value;
                access.value.again = again;
            }
        }
        if let Some(error) = &mut visit.raised {
            note(error, other.raised.flatten());
        }
    }
    for (frame, other) in run.frames.iter_mut().zip(alignment.frames.after) {
        if let (
            Exit::Returned(own) | Exit::Raised(own),
            Some(Exit::Returned(other) | Exit::Raised(other)),
        ) = (&mut frame.exit, other.map(|it| again.frames[it].exit))
        {
            note(own, other);
        }
    }
}
