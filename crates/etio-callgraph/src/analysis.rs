//! The steps of the analysis, in order: read the classes, solve points-to, find callbacks, build
//! the graph, find what else may run, and check the graph against recorded runs.

use etio_core::{Watcher, counted};

use crate::callbacks::CallbackSearch;
use crate::entries::EntryPoints;
use crate::graph_builder::GraphBuilder;
use crate::points_to::{self, Hints};
use crate::program::{ClassPath, Program};
use crate::{Algorithm, CallGraph, Entry, Error, Request, baselines, possible};

const SHOWN_MISSING: usize = 5;
const OVER_BUDGET_WARNING: &str = "the points-to analysis ran over the --whole-budget, so calls \
    are resolved by types alone, as with --algorithm rta (rapid type analysis); raise that budget, \
    or give fewer entry points";

pub fn analyse(request: &Request, watcher: &dyn Watcher) -> Result<CallGraph, Error> {
    watcher.stage("Reading classes");
    let mut program = Program::new(ClassPath::open(request, watcher)?, request.is_plain);
    let mut entries = program
        .choose_entries(&request.entries)
        .map_err(|it| program.class_path.with_read_failure(it))?;
    let trusted = request.observed.as_ref().filter(|_| request.trusts_observed);
    let hints = trusted.map(|observed| observed.hints(&mut program)).unwrap_or_default();
    let mut graph = build(&mut program, entries.clone(), &hints, request, watcher)?;
    if trusted.is_some() {
        // A method that a library called through its own reflection becomes an entry point.
        let missed = graph
            .check
            .iter()
            .flat_map(|check| &check.missed)
            .flat_map(|seen| [&seen.from, &seen.to]);
        let unreached = missed.filter(|name| graph.method(name).is_some_and(|it| !it.reachable));
        let known = entries.len();
        entries.extend(
            unreached.filter_map(|name| program.by_symbol(name)).map(|it| (it, Entry::Observed)),
        );
        if entries.len() > known {
            graph = build(&mut program, entries, &hints, request, watcher)?;
        }
        graph.adopt_missed();
    }
    Ok(graph)
}

fn build(
    program: &mut Program,
    entries: EntryPoints,
    hints: &Hints,
    request: &Request,
    watcher: &dyn Watcher,
) -> Result<CallGraph, Error> {
    let Request { mut algorithm, budget, .. } = *request;
    watcher.stage("Following objects");
    let root = program.root(&entries);
    let follows_objects = !matches!(algorithm, Algorithm::Rta | Algorithm::Cha);
    let by_objects = points_to::solve(program, root, hints, request.whole_budget, watcher)?;
    let solution = Some(&by_objects).filter(|it| follows_objects && it.is_complete);
    let by_types;
    let whole = match solution {
        Some(solution) => &solution.whole,
        None => {
            if follows_objects {
                algorithm = Algorithm::Rta;
                program.warnings.push(OVER_BUDGET_WARNING.to_owned());
            }
            let takes_all_classes = algorithm == Algorithm::Cha;
            by_types = baselines::solve(program, root, &by_objects, takes_all_classes, watcher)?;
            &by_types
        }
    };
    watcher.stage("Finding callbacks");
    let found = CallbackSearch { program, whole, solution, algorithm, budget }.run(watcher)?;
    let unrefined = found.iter().filter(|it| it.is_unrefined).map(|it| it.starts.len()).sum();
    let analysed = whole.instances.iter().map(|it| it.method);
    let mut builder = GraphBuilder::new(program, whole, entries, found);
    let whole = if request.keeps_whole { builder.callers() } else { Vec::new() };
    let (methods, edges) = builder.finish();
    watcher.stage("Finding what else may run");
    let possibly_reachable = possible::find(program, &methods, analysed, request, watcher)?;
    let jdk = program.class_path.jdk.release;
    let is_complete = program.class_path.is_complete();
    let warnings = warnings(program, unrefined);
    let mut graph = CallGraph {
        algorithm,
        jdk,
        methods,
        edges,
        possibly_reachable,
        check: None,
        whole,
        is_complete,
        warnings,
    };
    graph.check = request.observed.as_ref().map(|observed| observed.check(&graph)).transpose()?;
    Ok(graph)
}

fn warnings(program: &Program, unrefined: usize) -> Vec<String> {
    let mut warnings = [&program.class_path.warnings[..], &program.warnings].concat();
    if let count @ 1.. = program.missing.len() {
        let shown = Vec::from_iter(
            program.missing.iter().take(SHOWN_MISSING).map(|it| it.replace('/', ".")),
        );
        let more = if count > SHOWN_MISSING {
            format!(" and {} more", count - SHOWN_MISSING)
        } else {
            String::new()
        };
        let shown = shown.join(", ");
        warnings.push(format!(
            "calls through missing classes are guessed from their signatures; \
             --lib can add {shown}{more}"
        ));
    }
    if unrefined > 0 {
        let calls = counted(unrefined, "call");
        warnings.push(format!(
            "{calls} ran over the --budget; their callbacks are marked as unrefined"
        ));
    }
    warnings
}
