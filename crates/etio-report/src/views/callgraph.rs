//! The page of `etio callgraph`, on which the user opens one method at a time.

use std::collections::HashMap;

use etio_callgraph::{CallGraph, Edge, Method, readable};
use etio_core::counted;

use crate::callgraph::pair_counts;
use crate::page::{Block, ExploredMethod, Explorer, Page, Span, Tone, code, phrase, place};

pub(crate) fn callgraph(graph: &CallGraph, page: &mut Page) {
    let written = Vec::from_iter(graph.methods.iter().filter(|it| !it.synthetic));
    let reached = written.iter().filter(|it| it.reachable).count();
    let unreached = Vec::from_iter(written.iter().filter(|it| graph.is_unreachable(it)));
    let answer = format!("{reached} of {} can be reached", counted(written.len(), "method"));
    let pairs = format!("{}, on JDK {}.", pair_counts(graph), graph.jdk);
    page.add(Block::Verdict(Tone::Neutral, phrase![answer], vec![phrase![pairs]]));
    if !written.is_empty() {
        page.add(Block::Explorer(explorer(graph)));
    }
    let name = |method: &str| code(readable(method));
    if graph.edges.iter().any(|edge| edge.kind.is_callback()) {
        page.section("Callbacks");
        let edges = graph.edges.iter().filter(|edge| edge.kind.is_callback());
        let rows = edges
            .map(|it| phrase![name(&it.from), call_site(graph, it), name(&it.to), it.kind.name()]);
        page.table(&["Caller", "Place", "Callee", "Kind"], rows);
    }
    if let Some(check) = graph.check.as_ref().filter(|check| !check.missed.is_empty()) {
        page.section("Seen at run time, but not predicted");
        let rows = check.missed.iter().map(|it| phrase![name(&it.from), name(&it.to)]);
        page.table(&["Caller", "Callee"], rows);
    }
    if !unreached.is_empty() {
        page.section("Unreachable methods");
        let rows = unreached.iter().map(|it| phrase![name(&it.name), source_place(it, it.line)]);
        page.table(&["Method", "Place"], rows);
    }
    if !graph.possibly_reachable.is_empty() {
        page.section("Possibly reachable methods");
        let rows = graph.possibly_reachable.iter().map(|it| {
            let place =
                graph.method(&it.method).map_or(code(""), |own| source_place(own, own.line));
            phrase![name(&it.method), place, it.text.to_string()]
        });
        page.table(&["Method", "Place", "Reason"], rows);
    }
}

/// The place is not a link, because a class file does not record the directories above its package.
fn source_place(method: &Method, line: Option<u32>) -> Span {
    code(place(method.file.as_deref().unwrap_or_default(), line.unwrap_or(0)).text())
}

fn call_site(graph: &CallGraph, edge: &Edge) -> Span {
    graph.method(&edge.from).map_or(code(""), |caller| source_place(caller, edge.line))
}

fn explorer<'a>(graph: &'a CallGraph) -> Explorer {
    let reasons: HashMap<&str, String> =
        graph.possibly_reachable.iter().map(|it| (&*it.method, it.text.to_string())).collect();
    let note = |method: &Method| match reasons.get(&*method.name) {
        Some(reason) => format!("It is possibly reachable: {reason}."),
        None if graph.is_unreachable(method) => "It is unreachable.".to_owned(),
        None => String::new(),
    };
    let mut methods = Vec::new();
    let mut numbers = HashMap::new();
    let mut number = |method: &'a str, can_be_opened: bool| {
        *numbers.entry(method).or_insert_with(|| {
            let name = readable(method);
            let qualified = if can_be_opened { package_of(method) + &name } else { String::new() };
            let note = graph.method(method).map(note).unwrap_or_default();
            methods.push(ExploredMethod { name, qualified, note });
            methods.len() - 1
        })
    };
    let written = graph.methods.iter().filter(|it| !it.synthetic).map(|it| &it.name);
    for method in written.chain(graph.edges.iter().flat_map(|edge| [&edge.from, &edge.to])) {
        number(method, true);
    }
    let edges = Vec::from_iter(graph.edges.iter().map(|edge| {
        let caption = match call_site(graph, edge).text() {
            "" => edge.kind.name().to_owned(),
            site => format!("{}, at {site}", edge.kind.name()),
        };
        let via = edge.via.iter().map(|step| number(step, false)).collect();
        (number(&edge.from, true), number(&edge.to, true), caption, via)
    }));
    Explorer { methods, edges }
}

/// `java.util.` for `java/util/List.size()I`.
fn package_of(method: &str) -> String {
    let class = method.split('.').next().unwrap_or_default();
    class[..class.rfind('/').map_or(0, |end| end + 1)].replace('/', ".")
}
