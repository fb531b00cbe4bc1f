//! The steps of one run as a tree: frames, the statements that each ran, and the calls that they
//! made.

use std::collections::HashMap;
use std::rc::Rc;

use etio_record::{Step, Steps};

use super::sources::{FileId, Sources, Statement};
use super::values::{Observed, Values};
use crate::side::Side;

pub(super) type FrameId = usize;
/// Visits are numbered in the order in which they begin.
pub(super) type VisitId = usize;

/// The frame and the visit that stand for the test runner.
pub(super) const RUNNER: usize = 0;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Function {
    pub(super) file: FileId,
    pub(super) name: String,
    /// Distinguishes anonymous functions.
    pub(super) key: Option<u32>,
    pub(super) is_test: bool,
}

#[derive(Default)]
pub(super) struct Frame {
    pub(super) function: Rc<Function>,
    pub(super) caller: VisitId,
    /// The first visit stands for the function's entry, and writes the parameters.
    pub(super) visits: Vec<VisitId>,
    pub(super) exit: Exit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Exit {
    /// The steps end before the function does.
    #[default]
    Unknown,
    Returned(Option<Observed>),
    Raised(Option<Observed>),
}

/// One execution of a statement.
#[derive(Default)]
pub(super) struct Visit {
    pub(super) frame: FrameId,
    /// The index among the visits of that frame.
    pub(super) index: usize,
    pub(super) statement: Statement,
    pub(super) reads: Vec<Access>,
    pub(super) writes: Vec<Access>,
    pub(super) calls: Vec<FrameId>,
    /// Set if the statement raised an error. The inner value is that error, if it is known.
    pub(super) raised: Option<Option<Observed>>,
    /// The numbers of its first step, and of its last.
    pub(super) began: usize,
    pub(super) ended: usize,
    /// The second run of this side did not get here.
    pub(super) is_noise: bool,
}

impl Visit {
    /// The parameters, if this visit is the entry of a frame.
    pub(super) fn parameters(&self) -> &[Access] {
        if self.writes.is_empty() { &self.reads } else { &self.writes }
    }
}

#[derive(Clone)]
pub(super) struct Access {
    pub(super) name: Rc<str>,
    pub(super) value: Observed,
    /// The number of its step.
    pub(super) time: usize,
}

impl Access {
    /// `items` for `self.items`. Other code may reach the same field by another path.
    pub(super) fn field(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

pub(super) fn named<'a>(accesses: &'a [Access], name: &str) -> Option<&'a Access> {
    accesses.iter().find(|access| *access.name == *name)
}

pub(super) struct Trace {
    pub(super) frames: Vec<Frame>,
    pub(super) visits: Vec<Visit>,
    pub(super) is_whole: bool,
}

impl Trace {
    pub(super) fn new(
        steps: &Steps,
        side: Side,
        sources: &mut Sources,
        values: &mut Values,
    ) -> Self {
        let ids = values.add(&steps.values);
        let names = Vec::from_iter(steps.names.iter().map(|name| Rc::<str>::from(&**name)));
        let mut functions = HashMap::new();
        let runner = Frame { visits: vec![RUNNER], ..Frame::default() };
        let mut run = Self {
            frames: vec![runner],
            visits: vec![Visit::default()],
            is_whole: steps.is_complete,
        };
        // The visit that is executing in the innermost frame.
        let mut current = RUNNER;
        for (time, &step) in steps.steps.iter().enumerate() {
            let observed = |value: u32| Observed::once(ids[value as usize]);
            let access = |name: u32, value| Access {
                name: names[name as usize].clone(),
                value: observed(value),
                time,
            };
            let visit = &mut run.visits[current];
            visit.ended = time.saturating_sub(1);
            match step {
                Step::Call(number) => {
                    let (function, entry) = functions.entry(number).or_insert_with(|| {
                        let written = &steps.functions[number as usize];
                        let file = sources.file(side, &written.file);
                        let entry = sources.statement(side, file, written.line);
                        let key = written.name.ends_with('>').then_some(entry.key);
                        let name = written.name.clone();
                        let is_test = written.is_test || sources.is_test_code(file);
                        (Rc::new(Function { file, name, key, is_test }), entry)
                    });
                    visit.calls.push(run.frames.len());
                    let function = function.clone();
                    run.frames.push(Frame { function, caller: current, ..Frame::default() });
                    current = run.begin_visit(run.frames.len() - 1, *entry, time);
                }
                _ if current == RUNNER => {}
                Step::Line(line) => {
                    let frame = visit.frame;
                    let statement = sources.statement(side, run.frames[frame].function.file, line);
                    if visit.index == 0 || statement.line != visit.statement.line {
                        current = run.begin_visit(frame, statement, time);
                    }
                }
                Step::Read { name, value } => {
                    if named(&visit.reads, &names[name as usize]).is_none() {
                        visit.reads.push(access(name, value));
                    }
                }
                Step::Write { name, value } => {
                    visit.writes.retain(|earlier| earlier.name != names[name as usize]);
                    visit.writes.push(access(name, value));
                }
                Step::Raise(error) => visit.raised = Some(Some(observed(error))),
                Step::Return(value) => {
                    current = run.end(current, Exit::Returned(Some(observed(value))))
                }
                Step::Leave => current = run.end(current, Exit::Returned(None)),
                Step::Unwind => current = run.unwind(current),
            }
        }
        run
    }

    fn begin_visit(&mut self, frame: FrameId, statement: Statement, began: usize) -> VisitId {
        let number = self.visits.len();
        let index = self.frames[frame].visits.len();
        self.frames[frame].visits.push(number);
        self.visits.push(Visit { frame, index, statement, began, ..Visit::default() });
        number
    }

    /// Ends a frame, and returns the caller's visit.
    fn end(&mut self, last: VisitId, exit: Exit) -> VisitId {
        let frame = &mut self.frames[self.visits[last].frame];
        frame.exit = exit;
        frame.caller
    }

    /// The error may come from the last call, or have passed through a `finally`.
    fn unwind(&mut self, last: VisitId) -> VisitId {
        let of_call = self.visits[last].calls.last().and_then(|&it| match self.frames[it].exit {
            Exit::Raised(error) => Some(error),
            _ => None,
        });
        let mut earlier = self.frame_of(last).visits.iter().rev();
        let own = earlier.find_map(|&visit| self.visits[visit].raised);
        let error = self.visits[last].raised.or(of_call).or(own).flatten();
        self.visits[last].raised = Some(error);
        self.end(last, Exit::Raised(error))
    }

    pub(super) fn frame_of(&self, visit: VisitId) -> &Frame {
        &self.frames[self.visits[visit].frame]
    }

    /// This visit, and those before it in its frame.
    pub(super) fn back_from(&self, visit: VisitId) -> impl Iterator<Item = VisitId> {
        self.frame_of(visit).visits[..=self.visits[visit].index].iter().rev().copied()
    }

    pub(super) fn next(&self, visit: VisitId) -> Option<VisitId> {
        self.frame_of(visit).visits.get(self.visits[visit].index + 1).copied()
    }

    pub(super) fn last_visit(&self, frame: FrameId) -> VisitId {
        *self.frames[frame].visits.last().expect("a frame has its entry")
    }

    /// The visits that are on the stack during this one, the innermost first, without the runner's.
    pub(super) fn callers(&self, visit: VisitId) -> impl Iterator<Item = VisitId> {
        let caller = |&visit: &VisitId| Some(self.frame_of(visit).caller);
        std::iter::successors(caller(&visit), caller).take_while(|&visit| visit != RUNNER)
    }
}
