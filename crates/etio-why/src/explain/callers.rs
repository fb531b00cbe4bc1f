//! Finds the Java methods that can call a culprit's changed code, and that no test ran.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use etio_callgraph::{CallGraph, Entries, Request, readable};
use etio_core::Watcher;
use etio_git::Scratch;
use etio_record::Recording;
use etio_runs::{Runs, TestCode};

use crate::answer::{Hunk, UntestedCaller};
use crate::call_graph_index::CallGraphIndex;
use crate::error::Result;

const MAX_CALLERS: usize = 100;
/// The callers are only a minor part of the answer, so the analysis gets a fraction of its usual
/// budget.
const SHARE_OF_USUAL_BUDGET: u64 = 20;

/// Analyses the project's classes that the tests loaded, and those next to them on the class path.
pub(crate) fn build_call_graph(
    recording: &Recording,
    jdk: &Path,
    watcher: &dyn Watcher,
) -> std::result::Result<CallGraph, etio_callgraph::Error> {
    let inputs = recording.metadata.class_path.iter().cloned().collect();
    let usual = Request::new(inputs, jdk.to_owned());
    let request = Request {
        entries: vec![Entries::Public],
        budget: usual.budget / SHARE_OF_USUAL_BUDGET,
        whole_budget: usual.whole_budget / SHARE_OF_USUAL_BUDGET,
        ..usual
    };
    etio_callgraph::analyse(&request, watcher)
}

/// The untested callers of the changed methods, the nearest first.
pub(crate) fn untested_callers(
    hunks: &[Hunk],
    graph: &CallGraph,
    runs: &Runs,
    scratch: &Scratch,
) -> Result<Vec<UntestedCaller>> {
    let index = CallGraphIndex::new(graph, scratch.repository(), scratch.working_tree().tree)?;
    let mut into: HashMap<&str, Vec<_>> = HashMap::new();
    index.calls().for_each(|edge| into.entry(&edge.to).or_default().push(edge));

    let mut pending = VecDeque::new();
    for (hunk, at) in hunks.iter().filter_map(|hunk| Some((hunk, hunk.working_tree.as_ref()?))) {
        // Use the whole function, since removed lines may have stood above its first remaining
        // statement.
        let lines = runs
            .function_at(&at.file, at.line)
            .map_or(at.line..=at.line, |function| function.span.first..=function.span.last);
        let lines = *lines.start()
            ..=(*lines.end()).max(at.line + hunk.added.len().saturating_sub(1) as u32);
        pending.extend(index.methods_at(at.file.as_ref(), lines).iter().map(|it| (&*it.name, 0)));
    }
    let mut seen: HashSet<_> = pending.iter().map(|it| it.0).collect();
    let ran: HashSet<_> = runs.functions.iter().filter_map(|it| it.symbol.as_deref()).collect();
    let test_code = TestCode::of(runs);
    let mut callers = Vec::new();
    while let Some((callee, distance)) = pending.pop_front() {
        for edge in into.get(callee).into_iter().flatten().filter(|edge| seen.insert(&edge.from)) {
            let Some(method) = graph.method(&edge.from) else { continue };
            let distance = distance + usize::from(!method.synthetic);
            pending.push_back((&edge.from, distance));
            let Some((file, lines)) = index.place(method) else { continue };
            let file = file.to_string_lossy().into_owned();
            if !method.synthetic && !ran.contains(&*edge.from) && !test_code.contains(&file) {
                let function = display_name(&edge.from);
                let calls = display_name(callee);
                let line = edge.line.unwrap_or(*lines.start());
                callers.push(UntestedCaller { function, file, line, calls, distance });
            }
        }
    }
    callers.sort_by(|a, b| (a.distance, &a.file, a.line).cmp(&(b.distance, &b.file, b.line)));
    // A lambda and the call that it is passed to share a line, which is listed once.
    let mut places = HashSet::new();
    callers.retain(|it| places.insert((it.file.clone(), it.line)));
    callers.truncate(MAX_CALLERS);
    Ok(callers)
}

/// The name to show for a method. A lambda is named after the method that contains it.
fn display_name(method: &str) -> String {
    let name = readable(method);
    match name.split_once(".lambda$") {
        Some((class, rest)) => {
            format!("{class}.{}.<lambda>", rest.split('$').next().unwrap_or(rest))
        }
        None => name,
    }
}
