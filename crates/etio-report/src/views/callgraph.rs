//! A call graph, to be opened one method at a time.

use std::collections::HashMap;

use etio_callgraph::{CallGraph, Edge, EdgeKind, Method, readable};
use etio_core::counted;

use crate::page::{Block, Explorer, Page, Span, Tone, code, phrase, place};

pub(crate) fn callgraph(graph: &CallGraph, page: &mut Page) {
    let written = Vec::from_iter(graph.methods.iter().filter(|it| !it.synthetic));
    let reached = written.iter().filter(|it| it.reachable).count();
    let unreached = Vec::from_iter(written.iter().filter(|it| graph.is_unreachable(it)));
    let answer = format!("{reached} of {} can be reached", counted(written.len(), "method"));
    let direct = counted(graph.pairs(|kind| kind == EdgeKind::Direct), "direct pair");
    let callbacks = counted(graph.pairs(EdgeKind::is_callback), "callback pair");
    let pairs = format!("Callers and callees make {direct} and {callbacks}, on JDK {}.", graph.jdk);
    page.add(Block::Verdict(Tone::Neutral, phrase![answer], vec![phrase![pairs]]));
    if !graph.edges.is_empty() {
        page.add(Block::Explorer(explorer(graph)));
    }
    let name = |method: &str| code(readable(method));
    if graph.edges.iter().any(|edge| edge.kind.is_callback()) {
        page.section("Callbacks");
        let edges = graph.edges.iter().filter(|edge| edge.kind.is_callback());
        let rows =
            edges.map(|it| phrase![name(&it.from), site(graph, it), name(&it.to), it.kind.name()]);
        page.table(&["Caller", "Place", "Callee", "Kind"], rows);
    }
    if let Some(check) = graph.check.as_ref().filter(|check| !check.missed.is_empty()) {
        page.section("Seen at run time, but not predicted");
        let rows = check.missed.iter().map(|it| phrase![name(&it.from), name(&it.to)]);
        page.table(&["Caller", "Callee"], rows);
    }
    if !unreached.is_empty() {
        page.section("Unreachable methods");
        let rows = unreached.iter().map(|it| phrase![name(&it.name), within(it, it.line)]);
        page.table(&["Method", "Place"], rows);
    }
    if !graph.possibly_reachable.is_empty() {
        page.section("Possibly reachable methods");
        let rows = graph.possibly_reachable.iter().map(|it| {
            let place = graph.method(&it.method).map_or(code(""), |own| within(own, own.line));
            phrase![name(&it.method), place, it.text.to_string()]
        });
        page.table(&["Method", "Place", "Reason"], rows);
    }
}

fn within(method: &Method, line: Option<u32>) -> Span {
    place(method.file.as_deref().unwrap_or_default(), line.unwrap_or(0))
}

fn site(graph: &CallGraph, edge: &Edge) -> Span {
    graph.method(&edge.from).map_or(code(""), |caller| within(caller, edge.line))
}

fn explorer<'a>(graph: &'a CallGraph) -> Explorer {
    let (mut names, mut numbers) = (Vec::new(), HashMap::new());
    let mut number = |method: &'a str| {
        *numbers.entry(method).or_insert_with(|| {
            names.push(readable(method));
            names.len() - 1
        })
    };
    let edges = Vec::from_iter(graph.edges.iter().map(|edge| {
        let caption = format!("{}, at {}", edge.kind.name(), site(graph, edge).text());
        let witness = edge.via.iter().map(|step| number(step)).collect();
        (number(&edge.from), number(&edge.to), caption, witness)
    }));
    Explorer { names, edges }
}
