//! Source snippets of the top suspect functions, and the calls around them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use etio_core::Suspect;
use etio_locate::{CallEdge, CallGraph, Counts, Locator};
use etio_runs::{Runs, TestRun};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const LISTED_SUSPECTS: usize = 5;
/// For a longer function, only this many lines around the most suspicious one are listed.
const LISTED_LINES: u32 = 60;
const MAX_EDGES: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceSnippets {
    pub listings: Vec<Listing>,
    /// The calls in the first failing test that lead to the top suspects, and the calls that they
    /// make.
    pub graph: CallGraph,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub function: String,
    pub file: String,
    pub lines: Vec<ListedLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedLine {
    pub line: u32,
    pub text: String,
    /// The line's suspiciousness by the Ochiai formula, if a failing test ran it.
    pub score: Option<f64>,
}

impl SourceSnippets {
    pub(crate) fn none() -> Self {
        Self { listings: Vec::new(), graph: CallGraph { functions: Vec::new(), edges: Vec::new() } }
    }

    pub(crate) fn of(
        suspects: &[Suspect],
        failing: &[&TestRun],
        runs: &Runs,
        locator: &Locator,
    ) -> Self {
        let top = Vec::from_iter(suspects.iter().take(LISTED_SUSPECTS).filter_map(|suspect| {
            let is_it = |&number: &u32| {
                let function = runs.function(number);
                function.name == suspect.function
                    && (function.span.first..=function.span.last).contains(&suspect.line)
                    && runs.file_of(number).path == suspect.file
            };
            Some(((0..runs.functions.len() as u32).find(is_it)?, suspect.line))
        }));
        let scores = if top.is_empty() { Vec::new() } else { locator.line_scores(failing) };
        let scores = scores
            .into_iter()
            .map(|(it, score)| ((runs.function(it.function).span.file, it.line), score));
        let scores = HashMap::from_iter(scores);
        Self {
            listings: top
                .iter()
                .filter_map(|&(function, line)| listing(runs, function, line, &scores))
                .collect(),
            graph: graph(&Vec::from_iter(top.iter().map(|it| it.0)), failing, runs),
        }
    }
}

fn listing(
    runs: &Runs,
    function: u32,
    around: u32,
    scores: &HashMap<(u32, u32), f64>,
) -> Option<Listing> {
    let file = runs.file_of(function);
    let function = runs.function(function);
    let first = function.span.first.max(around.saturating_sub(LISTED_LINES / 2));
    let shown = first..=function.span.last.min(first.saturating_add(LISTED_LINES));
    let lines = (1..).zip(file.text.as_ref()?.lines()).filter(|(line, _)| shown.contains(line));
    let lines = lines.map(|(line, text)| {
        let score = scores.get(&(function.span.file, line)).map(|it| (it * 1e3).round() / 1e3);
        ListedLine { line, text: text.to_owned(), score }
    });
    Some(Listing {
        function: function.name.clone(),
        file: file.path.clone(),
        lines: lines.collect(),
    })
}

/// The calls that lead to the `top` functions, and those that the first of them makes.
fn graph(top: &[u32], failing: &[&TestRun], runs: &Runs) -> CallGraph {
    let calls = failing.first().map_or(&[][..], |test| &test.trace.calls);
    let edge_to = |node: usize| {
        let caller = node - Some(calls[node].caller_offset as usize).filter(|&back| back > 0)?;
        Some((caller, (calls[caller].function, calls[node].function)))
    };
    let places = top.iter().filter_map(|&it| calls.iter().position(|call| call.function == it));
    let upwards = places.flat_map(|node| std::iter::successors(edge_to(node), |it| edge_to(it.0)));
    let downwards =
        (0..calls.len()).filter_map(edge_to).filter(|(_, edge)| top.first() == Some(&edge.0));
    let mut seen = BTreeSet::new();
    let edges = upwards.chain(downwards).map(|it| it.1).filter(|&edge| seen.insert(edge));
    let edges = Vec::from_iter(edges.take(MAX_EDGES));

    let counts = |tests: &mut dyn Iterator<Item = &TestRun>| {
        let mut all = vec![Vec::new(); edges.len()];
        for test in tests.filter(|_| !edges.is_empty()) {
            let mut own = BTreeMap::<usize, f64>::new();
            for (caller, call) in test.trace.edges() {
                if let Some(at) =
                    edges.iter().position(|it| (Some(it.0), it.1) == (caller, call.function))
                {
                    *own.entry(at).or_default() += call.count as f64;
                }
            }
            own.into_iter().for_each(|(at, count)| all[at].push(count));
        }
        all.into_iter().map(Counts::of)
    };
    let both = counts(&mut failing.iter().copied()).zip(counts(&mut runs.passing()));
    let functions = Vec::from_iter(BTreeSet::from_iter(edges.iter().flat_map(|it| [it.0, it.1])));
    let vertex = |function| functions.partition_point(|&it| it < function) as u32;
    let edge = |(&(from, to), (failing, passing))| CallEdge {
        from: vertex(from),
        to: vertex(to),
        failing,
        passing,
    };
    CallGraph {
        edges: edges.iter().zip(both).map(edge).collect(),
        functions: functions.iter().map(|&it| runs.function(it).name.clone()).collect(),
    }
}
