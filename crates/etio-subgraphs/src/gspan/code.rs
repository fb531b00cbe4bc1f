//! DFS codes, which write a pattern as the steps of a depth-first walk. Of all codes of a pattern,
//! the minimal one is its canonical form.

use std::cmp::Reverse;

use super::adjacency::{Adjacency, Kind};
use crate::search::{Job, Stopped};
use crate::{Edge, Graph};

/// One edge of a code. Vertices are numbered in the order of the walk. The derived order of steps
/// is that of gSpan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Step {
    /// A backward edge, from a vertex to one that the walk met earlier.
    Backward { to: u32, kind: Kind, from: u32 },
    /// A forward edge, to a new vertex.
    Forward { from: Reverse<u32>, kind: Kind, label: u32 },
}

impl Step {
    pub(super) fn from(self) -> u32 {
        match self {
            Self::Backward { from, .. } | Self::Forward { from: Reverse(from), .. } => from,
        }
    }
}

#[derive(Clone)]
pub(super) struct Code {
    pub(super) labels: Vec<u32>,
    pub(super) steps: Vec<Step>,
    /// The rightmost path, from the first vertex to the last. The pattern may grow only from these
    /// vertices.
    pub(super) path: Vec<u32>,
}

impl Code {
    pub(super) fn vertex(label: u32) -> Self {
        Self { labels: vec![label], steps: vec![], path: vec![0] }
    }

    pub(super) fn push(&mut self, step: Step) {
        self.steps.push(step);
        if let Step::Forward { from: Reverse(from), label, .. } = step {
            self.path.retain(|&vertex| vertex <= from);
            self.path.push(self.labels.len() as u32);
            self.labels.push(label);
        }
    }

    /// The source, the target and the kind of each step.
    pub(super) fn edges(&self) -> impl Iterator<Item = (u32, u32, Kind)> {
        let mut newest = 0;
        self.steps.iter().map(move |&step| match step {
            Step::Backward { from, to, kind } => (from, to, kind),
            Step::Forward { from: Reverse(from), kind, .. } => {
                newest += 1;
                (from, newest, kind)
            }
        })
    }

    pub(super) fn graph(&self, label_of: impl Fn(u32) -> u32) -> Graph {
        let edge = |(from, to, kind): (u32, u32, Kind)| {
            let (from, to) = if kind.is_incoming() { (to, from) } else { (from, to) };
            Edge { from, to, label: kind.label(), weight: 1.0 }
        };
        let labels = self.labels.iter().map(|&label| label_of(label)).collect();
        Graph { labels, edges: self.edges().map(edge).collect() }
    }

    /// Whether the walk can take this step next.
    fn allows(&self, step: Step) -> bool {
        match (step, self.steps.last()) {
            (Step::Backward { .. }, Some(&last @ Step::Backward { .. })) if step <= last => false,
            (Step::Backward { from, to, .. }, _) => {
                self.path.last() == Some(&from) && self.path.binary_search(&to).is_ok()
            }
            (Step::Forward { .. }, _) => self.path.binary_search(&step.from()).is_ok(),
        }
    }

    /// Whether the walk can take the step, and the step does not retrace the last forward edge.
    fn is_new(&self, step: Step, is_directed: bool) -> bool {
        let is_way_back = |to, kind: Kind| {
            let last_forward = self.steps.iter().rfind(|step| matches!(step, Step::Forward { .. }));
            matches!(last_forward, Some(&Step::Forward { from, kind: own, .. })
                if from.0 == to && own == kind.reversed(is_directed))
        };
        self.allows(step)
            && !matches!(step, Step::Backward { to, kind, .. } if is_way_back(to, kind))
    }
}

/// A code, with the tables that are needed to check its next steps.
pub(super) struct Frontier<'a> {
    pub(super) code: &'a Code,
    pub(super) shape: Adjacency,
    /// The step by which the rightmost path leaves each of its vertices, except the last.
    exits: Vec<Option<Step>>,
    is_directed: bool,
}

impl<'a> Frontier<'a> {
    pub(super) fn new(code: &'a Code, is_directed: bool) -> Self {
        let shape = Adjacency::new(&code.graph(|label| label), code.labels.clone(), is_directed);
        let mut exits = vec![None; code.labels.len()];
        for &step in code.steps.iter().filter(|step| matches!(step, Step::Forward { .. })) {
            exits[step.from() as usize] = Some(step);
        }
        Self { code, shape, exits, is_directed }
    }

    /// Returns false if no minimal code that begins with this one can have the step, now or later.
    pub(super) fn is_open(&self, step: Step) -> bool {
        let Step::Forward { from: Reverse(from), kind, label } = step else {
            return self.code.allows(step);
        };
        let root = self.code.labels[0];
        let own = self.code.labels[from as usize];
        let starts_better = |start, kind, label| {
            let as_first = Step::Forward { from: Reverse(0), kind, label };
            start == root && self.code.steps.first().is_some_and(|&first| as_first < first)
        };
        label >= root
            && self.exits[from as usize].is_none_or(|exit| exit <= step)
            && !starts_better(own, kind, label)
            && !starts_better(label, kind.reversed(self.is_directed), own)
            && self.code.allows(step)
    }

    /// Whether the code is minimal. This follows every walk of the pattern that agrees with the
    /// code so far, and looks for a step that is smaller than the code's next one.
    pub(super) fn is_minimal(&self, job: &Job) -> Result<bool, Stopped> {
        let Self { code, shape, .. } = self;
        let mut so_far = Code::vertex(code.labels[0]);
        let starts = (0..).zip(&code.labels).filter(|&(_, &label)| label == code.labels[0]);
        let mut walks: Vec<u32> = starts.map(|(vertex, _)| vertex).collect();
        let mut kept = Vec::new();
        let mut steps = 0;
        for &wanted in &code.steps {
            let size = so_far.labels.len();
            for walk in walks.chunks(size) {
                // Vertices higher up the path are skipped, because a step from there is always
                // greater than the wanted one.
                for &from in so_far.path.iter().rev().take_while(|&&from| from >= wanted.from()) {
                    for link in shape.links(walk[from as usize]) {
                        steps += 1 + size / 8;
                        let kind = link.kind;
                        let step = match walk.iter().position(|&vertex| vertex == link.to) {
                            Some(to) => Step::Backward { to: to as u32, kind, from },
                            None => {
                                let label = shape.labels[link.to as usize];
                                Step::Forward { from: Reverse(from), kind, label }
                            }
                        };
                        if step == wanted {
                            kept.extend(walk);
                            kept.extend(matches!(step, Step::Forward { .. }).then_some(link.to));
                        } else if step < wanted && so_far.is_new(step, self.is_directed) {
                            return job.spend(steps).map(|()| false);
                        }
                    }
                }
                job.check_memory(kept.len())?;
            }
            std::mem::swap(&mut walks, &mut kept);
            kept.clear();
            so_far.push(wanted);
        }
        job.spend(steps).map(|()| true)
    }
}
