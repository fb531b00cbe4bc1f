//! Two aligned runs, and the differences between them that are not noise.

use etio_record::Steps;

use super::alignment::Alignment;
use super::sources::{FileId, Sources};
use super::trace::{Access, Exit, FrameId, RUNNER, Trace, Visit, VisitId, named};
use super::values::{Observed, Values};
use crate::side::{Both, Side};

/// A visit in one of the two runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TracePoint {
    pub(super) side: Side,
    pub(super) visit: VisitId,
}

impl TracePoint {
    pub(super) fn after(visit: VisitId) -> Self {
        Self { side: Side::After, visit }
    }

    pub(super) fn at(self, visit: VisitId) -> Self {
        Self { visit, ..self }
    }
}

/// A difference at one statement, and how it affects the next link on the way to the failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) point: TracePoint,
    pub(super) effect: LinkEffect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum LinkEffect {
    /// The statement ends its function.
    Exits,
    Raises,
    /// A different statement follows on each side.
    Branches,
    /// The statement starts this frame, on its own side.
    Calls(FrameId),
    /// `read` is the value that the next link read from the variable.
    Writes {
        name: String,
        read: Both<Option<Observed>>,
    },
    /// The statement reads a value that existed before the test began, or passes one to library
    /// code.
    Reads {
        name: String,
    },
}

/// The links from the divergence to the failure.
pub(super) struct CausalChain {
    pub(super) links: Vec<Link>,
    pub(super) follows_values: bool,
}

/// The steps of one side, and of a second run of that side. What differs between the two is noise.
#[derive(Clone, Copy)]
pub(super) struct SideSteps<'t> {
    pub(super) first: &'t Steps,
    pub(super) again: Option<&'t Steps>,
}

pub(super) struct TraceComparison {
    pub(super) runs: Both<Trace>,
    pub(super) values: Values,
    alignment: Alignment,
}

impl TraceComparison {
    pub(super) fn new(traces: Both<SideSteps>, sources: &mut Sources) -> Self {
        let mut values = Values::default();
        let runs = Both::from_fn(|side| {
            let mut run = Trace::new(traces[side].first, side, sources, &mut values);
            if let Some(again) = traces[side].again {
                note_noise(&mut run, &Trace::new(again, side, sources, &mut values));
            }
            run
        });
        let alignment = Alignment::new(Both::from_fn(|side| &runs[side]));
        Self { runs, values, alignment }
    }

    pub(super) fn has_values(&self) -> bool {
        !self.values.all().is_empty()
    }

    pub(super) fn visit(&self, point: TracePoint) -> &Visit {
        &self.runs[point.side].visits[point.visit]
    }

    pub(super) fn counterpart(&self, point: TracePoint) -> Option<TracePoint> {
        let visit = self.alignment.visits[point.side][point.visit]?;
        Some(TracePoint { side: point.side.other(), visit })
    }

    pub(super) fn counterpart_frame(&self, side: Side, frame: FrameId) -> Option<FrameId> {
        self.alignment.frames[side][frame]
    }

    /// A matched pair of visits is represented by the visit of the failing run.
    pub(super) fn canonical(&self, point: TracePoint) -> TracePoint {
        self.counterpart(point).filter(|other| other.side == Side::After).unwrap_or(point)
    }

    /// Whether the statement has different code on the other side, within a hunk that breaks the
    /// test.
    pub(super) fn is_changed(&self, point: TracePoint) -> bool {
        let statement = self.visit(point).statement;
        match self.counterpart(point).map(|other| self.visit(other).statement) {
            Some(other) => [statement, other].iter().any(|it| it.is_blamed && it.is_edited),
            None => statement.is_blamed,
        }
    }

    /// Whether the run only gets here by chance.
    pub(super) fn is_noise(&self, point: TracePoint) -> bool {
        let is_noise = |point: TracePoint| self.visit(point).is_noise;
        is_noise(point) || self.counterpart(point).is_some_and(is_noise)
    }

    /// Both values of a read or a write, if the counterpart of this visit has another value for
    /// that name.
    pub(super) fn differing(
        &self,
        point: TracePoint,
        access: &Access,
        among: fn(&Visit) -> &[Access],
    ) -> Option<Both<Observed>> {
        let other = named(among(self.visit(self.counterpart(point)?)), &access.name)?;
        let pair = Both::from_side(point.side, access.value, other.value);
        self.values.differ(pair).then_some(pair)
    }

    /// Whether only one of the runs writes this name at this visit.
    pub(super) fn writes_alone(&self, point: TracePoint, name: &str) -> bool {
        let writes = |point: TracePoint| named(&self.visit(point).writes, name).is_some();
        writes(point) != self.counterpart(point).is_some_and(writes)
    }

    /// Whether the other run writes the same value at this point, possibly in another statement.
    pub(super) fn is_shared_write(&self, point: TracePoint, write: &Access) -> bool {
        let Some(shared) = self.last_shared(point) else { return false };
        let Some(other) = self.counterpart(shared) else { return false };
        let write_at = |point: TracePoint| named(&self.visit(point).writes, &write.name);
        let others = match shared == point {
            true => write_at(other),
            false => self.gap_after(other).filter_map(write_at).last(),
        };
        others.is_some_and(|it| {
            !self.values.differ(Both::from_side(point.side, write.value, it.value))
        })
    }

    /// Whether the frame has a counterpart that ends in another way.
    pub(super) fn ends_differently(&self, side: Side, frame: FrameId) -> bool {
        let Some(other) = self.counterpart_frame(side, frame) else { return false };
        let frames = Both::from_side(side, frame, other);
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

    pub(super) fn raises_differently(&self, point: TracePoint) -> bool {
        let other = self.counterpart(point).and_then(|other| self.visit(other).raised);
        match (self.visit(point).raised, other) {
            (Some(Some(own)), Some(Some(other))) => {
                self.values.differ(Both::from_side(point.side, own, other))
            }
            (own, other) => own.is_some() != other.is_some(),
        }
    }

    /// Whether the two runs continue with different statements after this pair of visits.
    pub(super) fn diverges_after(&self, point: TracePoint) -> bool {
        let Some(other) = self.counterpart(point) else { return false };
        let next =
            |point: TracePoint| self.runs[point.side].next(point.visit).map(|it| point.at(it));
        let is_alone = |point: TracePoint| {
            next(point).is_some_and(|it| self.counterpart(it).is_none() && !self.is_noise(it))
        };
        let is_cut = |point: TracePoint| {
            let run = &self.runs[point.side];
            !run.is_whole && point.visit + 1 == run.visits.len()
        };
        let is_chance = |point: TracePoint| next(point).is_some_and(|it| self.is_noise(it));
        [point, other].into_iter().any(is_alone)
            && ![point, other].into_iter().any(|it| is_cut(it) || is_chance(it))
    }

    /// The last visit of the same frame, up to this one, that has a counterpart.
    pub(super) fn last_shared(&self, point: TracePoint) -> Option<TracePoint> {
        let run = &self.runs[point.side];
        self.counterpart_frame(point.side, self.visit(point).frame)?;
        run.back_from(point.visit)
            .map(|visit| point.at(visit))
            .find(|&it| self.counterpart(it).is_some())
    }

    /// The visits that follow this one in its frame until the runs meet again.
    pub(super) fn gap_after(&self, point: TracePoint) -> impl Iterator<Item = TracePoint> {
        let run = &self.runs[point.side];
        let later = std::iter::successors(run.next(point.visit), |&visit| run.next(visit));
        later.map(move |visit| point.at(visit)).take_while(|&it| self.counterpart(it).is_none())
    }

    /// The visit of the failing run at which the test fails. `stack` has the file and line of each
    /// statement that was executing then, the outermost first.
    pub(super) fn failure(&self, stack: &[(FileId, u32)]) -> Option<VisitId> {
        let run = &self.runs.after;
        let visits_at = |place: (FileId, u32)| {
            (RUNNER + 1..run.visits.len()).filter(move |&visit| {
                (run.frame_of(visit).function.file, run.visits[visit].statement.line) == place
                    && run.visits[visit].index > 0
            })
        };
        let has_failed = |&visit: &VisitId| {
            run.visits[visit].raised.is_some() && self.raises_differently(TracePoint::after(visit))
        };
        let is_new = |&visit: &VisitId| self.counterpart(TracePoint::after(visit)).is_none();
        // Some runners let a test continue after a failure, and then report the first one.
        let raised = stack.iter().find_map(|&place| visits_at(place).find(has_failed));
        raised.or_else(|| {
            let mut places = stack.iter().rev();
            places.find_map(|&it| visits_at(it).find(is_new).or(visits_at(it).next_back()))
        })
    }
}

/// Marks each value and each visit of a run with what a second run of the same side did there.
fn note_noise(run: &mut Trace, again: &Trace) {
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
