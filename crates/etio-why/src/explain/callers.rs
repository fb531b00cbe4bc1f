//! The Java methods from which a culprit's change can be reached, and that no test ran.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use etio_callgraph::{CallGraph, Entries, Request, readable};
use etio_core::Watcher;
use etio_git::Scratch;
use etio_record::Recording;
use etio_runs::{Runs, TestCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Hunk;
use crate::atlas::Atlas;
use crate::error::Result;

const MAX_CALLERS: usize = 100;
/// The marks are a side dish, so the analysis soon settles for less precision.
const SHARE_OF_USUAL_BUDGET: u64 = 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UntestedCaller {
    /// As `C.name(int)`.
    pub function: String,
    pub file: String,
    /// Of its call that leads to the change.
    pub line: u32,
    /// The next method on the way.
    pub calls: String,
    /// The calls from it to a changed method.
    pub distance: usize,
}

/// Of the classes that the tests took from the project, and those that lie beside them.
pub(crate) fn graph(
    recording: &Recording,
    jdk: &Path,
    watcher: &dyn Watcher,
) -> std::result::Result<CallGraph, etio_callgraph::Error> {
    let inputs = recording.circumstances.class_path.iter().cloned().collect();
    let usual = Request::new(inputs, jdk.to_owned());
    let request = Request {
        entries: vec![Entries::Public],
        budget: usual.budget / SHARE_OF_USUAL_BUDGET,
        whole_budget: usual.whole_budget / SHARE_OF_USUAL_BUDGET,
        ..usual
    };
    etio_callgraph::analyse(&request, watcher)
}

/// The nearest first.
pub(crate) fn untested(
    hunks: &[Hunk],
    graph: &CallGraph,
    runs: &Runs,
    scratch: &Scratch,
) -> Result<Vec<UntestedCaller>> {
    let atlas = Atlas::new(graph, scratch.repository(), scratch.working_tree().tree)?;
    let mut into: HashMap<&str, Vec<_>> = HashMap::new();
    atlas.calls().for_each(|edge| into.entry(&edge.to).or_default().push(edge));

    let mut pending = VecDeque::new();
    for (hunk, at) in hunks.iter().filter_map(|hunk| Some((hunk, hunk.today.as_ref()?))) {
        // Removed lines may have been the first of their method, above all that has code now.
        let lines = runs
            .function_at(&at.file, at.line)
            .map_or(at.line..=at.line, |function| function.span.first..=function.span.last);
        let lines = *lines.start()
            ..=(*lines.end()).max(at.line + hunk.added.len().saturating_sub(1) as u32);
        pending.extend(atlas.methods_at(at.file.as_ref(), lines).iter().map(|it| (&*it.name, 0)));
    }
    let mut seen: HashSet<_> = pending.iter().map(|it| it.0).collect();
    let ran: HashSet<_> = runs.functions.iter().filter_map(|it| it.symbol.as_deref()).collect();
    let (test_code, mut callers) = (TestCode::of(runs), Vec::new());
    while let Some((callee, distance)) = pending.pop_front() {
        for edge in into.get(callee).into_iter().flatten().filter(|edge| seen.insert(&edge.from)) {
            let Some(method) = graph.method(&edge.from) else { continue };
            let distance = distance + usize::from(!method.synthetic);
            pending.push_back((&edge.from, distance));
            let Some((file, lines)) = atlas.place(method) else { continue };
            let file = file.to_string_lossy().into_owned();
            if !method.synthetic && !ran.contains(&*edge.from) && !test_code.contains(&file) {
                let (function, calls) = (written(&edge.from), written(callee));
                let line = edge.line.unwrap_or(*lines.start());
                callers.push(UntestedCaller { function, file, line, calls, distance });
            }
        }
    }
    callers.sort_by(|a, b| (a.distance, &a.file, a.line).cmp(&(b.distance, &b.file, b.line)));
    // A lambda and the call that it is handed to share a line.
    let mut places = HashSet::new();
    callers.retain(|it| places.insert((it.file.clone(), it.line)));
    callers.truncate(MAX_CALLERS);
    Ok(callers)
}

/// A lambda goes by the method that it is written in.
fn written(method: &str) -> String {
    let name = readable(method);
    match name.split_once(".lambda$") {
        Some((class, rest)) => {
            format!("{class}.{}.<lambda>", rest.split('$').next().unwrap_or(rest))
        }
        None => name,
    }
}
