//! The result of `etio callgraph` as text, CSV, DOT, and the JSON of the JCG benchmark suite.

mod text;

use std::collections::BTreeSet;
use std::io::{self, Write};

use etio_callgraph::{CallGraph, EdgeKind, Entry, Question, descriptor, parts, readable};
use serde_json::{Value, json};

pub(crate) use self::text::pair_counts;
pub use self::text::text;
use crate::csv_writer::CsvWriter;
use crate::dot::quoted;

/// A row for each edge, or for each method where the question asks for methods.
pub fn csv(graph: &CallGraph, question: Option<&Question>, out: &mut dyn Write) -> io::Result<()> {
    let number = |number: Option<u32>| number.map(|it| it.to_string()).unwrap_or_default();
    if question == Some(&Question::PossiblyReachable) {
        let mut table = CsvWriter::new(&["method", "file", "line", "reason", "text"], out)?;
        for method in &graph.methods {
            let Some(possibility) = graph.possibility(&method.name) else { continue };
            let file = method.file.as_deref().unwrap_or_default();
            table.row(&[
                &method.name,
                file,
                &number(method.line),
                possibility.reason.name(),
                &possibility.text,
            ])?;
        }
        return table.finish();
    }
    if let Some(question @ (Question::Unreachable | Question::Tests { .. })) = question {
        let mut table = CsvWriter::new(&["method", "file", "line"], out)?;
        for method in graph
            .methods
            .iter()
            .filter(|it| *question == Question::Unreachable || it.entry == Some(Entry::Test))
        {
            table.row(&[
                &method.name,
                method.file.as_deref().unwrap_or_default(),
                &number(method.line),
            ])?;
        }
        return table.finish();
    }
    let mut table =
        CsvWriter::new(&["from", "to", "kind", "file", "line", "pc", "via", "unrefined"], out)?;
    for edge in &graph.edges {
        let file = graph.method(&edge.from).and_then(|it| it.file.as_deref()).unwrap_or_default();
        let [line, pc] = [edge.line, edge.pc].map(number);
        let via = edge.via.join(" ");
        let unrefined = edge.unrefined.to_string();
        table.row(&[&edge.from, &edge.to, edge.kind.name(), file, &line, &pc, &via, &unrefined])?;
    }
    table.finish()
}

/// Draws one arrow for each caller, callee and kind of call. Only direct calls get a solid line.
pub fn dot(graph: &CallGraph, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph calls {{\n  rankdir=LR\n  node [shape=box]")?;
    for method in graph.methods.iter().filter(|it| it.reachable || graph.edges.is_empty()) {
        writeln!(out, "  {} [label={}]", quoted(&method.name), quoted(&readable(&method.name)))?;
    }
    for (from, to, kind) in
        BTreeSet::from_iter(graph.edges.iter().map(|it| (&it.from, &it.to, it.kind)))
    {
        let style = if kind == EdgeKind::Direct {
            String::new()
        } else {
            format!(" [style=dashed, label={}]", kind.name())
        };
        writeln!(out, "  {} -> {}{style}", quoted(from), quoted(to))?;
    }
    writeln!(out, "}}")
}

/// The whole program's graph, as the JCG suite reads it. Each method is on a line of its own.
pub fn jcg(graph: &CallGraph, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"reachableMethods\":[")?;
    for (index, caller) in graph.whole.iter().enumerate() {
        let sites = caller.sites.iter().map(|site| {
            json!({
                "declaredTarget": jcg_method(&site.declared),
                "line": site.line.map_or(-1, i64::from),
                "pc": site.pc,
                "targets": Vec::from_iter(site.targets.iter().map(|target| jcg_method(target))),
            })
        });
        let method =
            json!({ "method": jcg_method(&caller.method), "callSites": Vec::from_iter(sites) });
        write!(out, "{}\n{method}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out, "\n]}}")
}

fn jcg_method(method: &str) -> Value {
    let (class, name, signature) = parts(method);
    let (parameters, result) = descriptor::split(signature).unwrap_or_default();
    json!({
        "name": name,
        "declaringClass": format!("L{class};"),
        "returnType": result,
        "parameterTypes": parameters,
    })
}
