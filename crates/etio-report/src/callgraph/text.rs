//! A call graph as text: an overview, or the answer to a question such as `--callers`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use etio_callgraph::{
    CallGraph, Check, Edge, EdgeKind, Entry, Method, Question, Reason, parts, readable,
};
use etio_core::counted;

use crate::terminal::{BAD, FAINT, GOOD, PLACE, STRONG, escaped};

struct Printer<'a> {
    graph: &'a CallGraph,
    top: usize,
    out: &'a mut dyn Write,
}

/// Each list is cut after `top` items.
pub fn text(
    graph: &CallGraph,
    question: Option<&Question>,
    top: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut printer = Printer { graph, top, out };
    match question {
        None => printer.overview()?,
        Some(Question::Callers { of, is_transitive }) => printer.callers(of, *is_transitive)?,
        Some(Question::Callees { of, is_transitive }) => {
            let callees = counted(printer.count_methods(|edge| &edge.to), "method");
            printer.title(&format!(
                "{of} can {} {callees}",
                if *is_transitive { "reach" } else { "call" }
            ))?;
            printer.edges(&Vec::from_iter(&graph.edges))?;
            printer.note_unreachable(of)?;
        }
        Some(Question::Path { from, to }) if graph.edges.is_empty() => {
            printer.title(&format!("No path leads from {from} to {to}"))?;
            printer.note_unreachable(from)?;
        }
        Some(Question::Path { from, to }) => {
            printer
                .title(&format!("{from} reaches {to} in {}", counted(graph.edges.len(), "call")))?;
            // A path is shown whole, whatever `top` is.
            Printer { top: usize::MAX, out: printer.out, ..printer }
                .edges(&Vec::from_iter(&graph.edges))?;
        }
        Some(Question::Unreachable) => {
            printer
                .title(&format!("{} cannot be reached", counted(graph.methods.len(), "method")))?;
            printer.methods(graph.methods.iter().collect())?;
            printer.count_possibly_reachable()?;
        }
        Some(Question::PossiblyReachable) => {
            let count = counted(graph.methods.len(), "method");
            printer.title(&format!(
                "{count} may be reached or needed in ways that the graph does not show"
            ))?;
            printer.methods(graph.methods.iter().collect())?;
        }
        Some(Question::Tests { of }) => {
            let tests =
                Vec::from_iter(graph.methods.iter().filter(|it| it.entry == Some(Entry::Test)));
            printer.title(&format!("{} can reach {of}", counted(tests.len(), "test")))?;
            printer.methods(tests)?;
        }
    }
    graph.check.as_ref().map_or(Ok(()), |check| printer.check(check))
}

impl<'a> Printer<'a> {
    fn overview(&mut self) -> io::Result<()> {
        let graph = self.graph;
        let written = graph.methods.iter().filter(|it| !it.synthetic);
        let all = counted(written.clone().count(), "method");
        let reachable = written.filter(|it| it.reachable).count();
        let entries = Vec::from_iter(
            graph.methods.iter().filter(|it| it.entry.is_some_and(|it| it != Entry::Implied)),
        );
        let start = match entries[..] {
            [only] => readable(&only.name),
            _ => counted(entries.len(), "entry point"),
        };
        self.title(&format!(
            "{reachable} of {all} can be reached from {start}, on JDK {}",
            graph.jdk
        ))?;
        writeln!(self.out, "{}.", pair_counts(graph))?;
        if graph.check.is_none() {
            self.edges(&Vec::from_iter(graph.edges.iter().filter(|edge| edge.kind.is_callback())))?;
            writeln!(
                self.out,
                "\n{FAINT}For details, use --callers, --callees, --path, --tests or \
                 --unreachable.{FAINT:#}"
            )?;
        }
        Ok(())
    }

    fn callers(&mut self, of: &str, is_transitive: bool) -> io::Result<()> {
        let callers = counted(self.count_methods(|edge| &edge.from), "method");
        self.title(&format!(
            "{callers} can {} {of}",
            if is_transitive { "reach" } else { "call" }
        ))?;
        self.edges(&Vec::from_iter(&self.graph.edges))?;
        for method in self.graph.find(of).filter(|it| it.entry.is_some()).take(self.top) {
            writeln!(self.out, "{} is an entry point.", method_name(&method.name))?;
        }
        self.note_unreachable(of)
    }

    /// How many methods are at the given end of an edge, not counting those that the compiler made.
    fn count_methods(&self, end: impl Fn(&'a Edge) -> &'a str) -> usize {
        let names = BTreeSet::from_iter(self.graph.edges.iter().map(end));
        names
            .into_iter()
            .filter(|name| self.graph.method(name).is_some_and(|it| !it.synthetic))
            .count()
    }

    fn note_unreachable(&mut self, name: &str) -> io::Result<()> {
        if self.graph.find(name).any(|method| method.reachable) {
            return Ok(());
        }
        let possibility = self.graph.find(name).find_map(|it| self.graph.possibility(&it.name));
        let name = escaped(name);
        match possibility {
            Some(why) if why.reason == Reason::Compilation => {
                let why = escaped(&why.text);
                writeln!(
                    self.out,
                    "No entry point leads to {name}, but the source needs it to compile: {why}."
                )
            }
            Some(why) => {
                writeln!(self.out, "{name} is possibly reachable: {}.", escaped(&why.text))
            }
            None => {
                writeln!(
                    self.out,
                    "No entry point leads to {name}. Add entry points with --entry or --main."
                )
            }
        }
    }

    /// The possibly reachable methods are only counted, so that every method that `--unreachable`
    /// names is safe to delete.
    fn count_possibly_reachable(&mut self) -> io::Result<()> {
        let mut counts = BTreeMap::<_, usize>::new();
        for method in &self.graph.possibly_reachable {
            *counts.entry(method.reason).or_default() += 1;
        }
        if counts.is_empty() {
            return Ok(());
        }
        let all = counted(self.graph.possibly_reachable.len(), "other method");
        writeln!(self.out, "\n{STRONG}Not listed, since possibly reachable: {all}{STRONG:#}")?;
        for (reason, count) in counts {
            writeln!(self.out, "  {count:>5}  {}", how_reached(reason))?;
        }
        writeln!(self.out, "{FAINT}--possibly-reachable lists them, each with its reason.{FAINT:#}")
    }

    /// Compares the graph with the calls of recorded runs.
    fn check(&mut self, Check { calls, callbacks, missed }: &Check) -> io::Result<()> {
        let color = if missed.is_empty() { GOOD } else { BAD };
        let predicted_calls = calls - missed.len();
        let predicted_callbacks = callbacks - missed.iter().filter(|it| it.callback).count();
        writeln!(
            self.out,
            "\n{color}The graph has {predicted_calls} of the {} seen at run time, and \
             {predicted_callbacks} of the {}.{color:#}",
            counted(*calls, "call"),
            counted(*callbacks, "callback")
        )?;
        // Missed calls from reachable methods come first, since the others follow from them.
        let mut missed = Vec::from_iter(missed);
        missed.sort_by_key(|seen| {
            (self.graph.method(&seen.from).is_some_and(|it| !it.reachable), !seen.callback)
        });
        for seen in missed.iter().take(self.top) {
            let how = if seen.callback { ", through a library" } else { "" };
            writeln!(
                self.out,
                "  not predicted: {} -> {}{how}",
                method_name(&seen.from),
                method_name(&seen.to)
            )?;
        }
        self.count_hidden(missed.len())
    }

    fn title(&mut self, title: &str) -> io::Result<()> {
        writeln!(self.out, "{STRONG}{}{STRONG:#}", escaped(title))
    }

    fn edges(&mut self, edges: &[&Edge]) -> io::Result<()> {
        let mut last = None;
        for edge in edges.iter().take(self.top) {
            if last.replace((&edge.from, edge.line)) != Some((&edge.from, edge.line)) {
                let place =
                    self.graph.method(&edge.from).map(|it| place(it, edge.line.or(it.line)));
                writeln!(
                    self.out,
                    "\n{}  {PLACE}{}{PLACE:#}",
                    method_name(&edge.from),
                    place.unwrap_or_default()
                )?;
            }
            writeln!(
                self.out,
                "  -> {}{FAINT}{}{FAINT:#}",
                method_name(&edge.to),
                escaped(&call_kind(edge))
            )?;
        }
        self.count_hidden(edges.len())
    }

    fn methods(&mut self, mut methods: Vec<&Method>) -> io::Result<()> {
        methods.sort_by_key(|method| (&method.file, method.line));
        for method in methods.iter().take(self.top) {
            writeln!(
                self.out,
                "  {}  {PLACE}{}{PLACE:#}",
                method_name(&method.name),
                place(method, method.line)
            )?;
            if let Some(why) = self.graph.possibility(&method.name) {
                writeln!(self.out, "      {FAINT}{}{FAINT:#}", escaped(&why.text))?;
            }
        }
        self.count_hidden(methods.len())
    }

    fn count_hidden(&mut self, count: usize) -> io::Result<()> {
        match count.saturating_sub(self.top) {
            0 => Ok(()),
            hidden => {
                writeln!(self.out, "{FAINT}and {hidden} more; --top or -o FILE shows them{FAINT:#}")
            }
        }
    }
}

/// How many pairs of methods the graph joins, as a sentence without a full stop.
pub(crate) fn pair_counts(graph: &CallGraph) -> String {
    let direct = counted(graph.pairs(|kind| kind == EdgeKind::Direct), "pair");
    let callbacks = graph.pairs(EdgeKind::is_callback);
    format!("Direct calls join {direct} of methods, and callbacks join {callbacks}")
}

fn how_reached(reason: Reason) -> &'static str {
    match reason {
        Reason::Observed => "in a recorded run",
        Reason::Convention => "by the java command or a test runner",
        Reason::Annotation => "by a framework that reads annotations",
        Reason::Configuration => "by a name in a configuration file or a string",
        Reason::Serialization => "by serialization",
        Reason::Reflection => "by reflection or bean introspection",
        Reason::UnseenCode => "by missing, unreadable or native code",
        Reason::Callback => "by a library or the JDK, whose methods they override",
        Reason::Dispatch => "by a virtual call that matches their types",
        Reason::Caller => "from other possibly reachable methods",
        Reason::Compilation => "by the compiler alone: they cannot run, but the source needs them",
    }
}

fn method_name(method: &str) -> String {
    escaped(&readable(method))
}

fn place(method: &Method, line: Option<u32>) -> String {
    let file = escaped(method.file.as_deref().unwrap_or(parts(&method.name).0));
    line.map_or(file.clone(), |line| format!("{file}:{line}"))
}

/// What follows the callee: nothing for a direct call, and otherwise its kind and the library
/// methods on the way.
fn call_kind(edge: &Edge) -> String {
    if edge.kind == EdgeKind::Direct {
        return String::new();
    }
    let mut steps = Vec::from_iter(edge.via.iter().map(|method| {
        let (class, name, _) = parts(method);
        format!("{}.{name}", class.rsplit('/').next().unwrap_or(class))
    }));
    steps.dedup();
    let via = if steps.is_empty() { String::new() } else { format!(" via {}", steps.join(" > ")) };
    let caveat = if edge.unrefined { " (approximate, since --budget ran out)" } else { "" };
    format!("  {}{via}{caveat}", edge.kind.name())
}
