//! A call graph, or an answer from it, for people.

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
    let mut page = Printer { graph, top, out };
    match question {
        None => page.overview()?,
        Some(Question::Callers { of, is_transitive }) => page.callers(of, *is_transitive)?,
        Some(Question::Callees { of, is_transitive }) => {
            let callees = counted(page.distinct(|edge| &edge.to), "method");
            page.title(&format!(
                "{of} can {} {callees}",
                if *is_transitive { "reach" } else { "call" }
            ))?;
            page.edges(&Vec::from_iter(&graph.edges))?;
            page.note_unreachable(of)?;
        }
        Some(Question::Path { from, to }) if graph.edges.is_empty() => {
            page.title(&format!("No path leads from {from} to {to}"))?;
            page.note_unreachable(from)?;
        }
        Some(Question::Path { from, to }) => {
            page.title(&format!("{from} reaches {to} in {}", counted(graph.edges.len(), "call")))?;
            Printer { top: usize::MAX, out: page.out, ..page }
                .edges(&Vec::from_iter(&graph.edges))?;
        }
        Some(Question::Unreachable) => {
            page.title(&format!("{} cannot be reached", counted(graph.methods.len(), "method")))?;
            page.methods(graph.methods.iter().collect())?;
            page.set_apart()?;
        }
        Some(Question::PossiblyReachable) => {
            let count = counted(graph.methods.len(), "method");
            page.title(&format!(
                "{count} may be reached or needed in ways that the graph does not show"
            ))?;
            page.methods(graph.methods.iter().collect())?;
        }
        Some(Question::Tests { of }) => {
            let tests =
                Vec::from_iter(graph.methods.iter().filter(|it| it.entry == Some(Entry::Test)));
            page.title(&format!("{} can reach {of}", counted(tests.len(), "test")))?;
            page.methods(tests)?;
        }
    }
    graph.check.as_ref().map_or(Ok(()), |check| page.check(check))
}

impl<'a> Printer<'a> {
    fn overview(&mut self) -> io::Result<()> {
        let graph = self.graph;
        let written = graph.methods.iter().filter(|it| !it.synthetic);
        let (all, reachable) =
            (counted(written.clone().count(), "method"), written.filter(|it| it.reachable).count());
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
        let direct = counted(graph.pairs(|kind| kind == EdgeKind::Direct), "direct pair");
        writeln!(
            self.out,
            "Callers and callees make {direct} and {}.",
            counted(graph.pairs(EdgeKind::is_callback), "callback pair")
        )?;
        if graph.check.is_none() {
            self.edges(&Vec::from_iter(graph.edges.iter().filter(|edge| edge.kind.is_callback())))?;
            writeln!(
                self.out,
                "\n{FAINT}Ask with --callers, --callees, --path, --tests or --unreachable.{FAINT:#}"
            )?;
        }
        Ok(())
    }

    fn callers(&mut self, of: &str, is_transitive: bool) -> io::Result<()> {
        let callers = counted(self.distinct(|edge| &edge.from), "method");
        self.title(&format!(
            "{callers} can {} {of}",
            if is_transitive { "reach" } else { "call" }
        ))?;
        self.edges(&Vec::from_iter(&self.graph.edges))?;
        for method in self.graph.find(of).filter(|it| it.entry.is_some()).take(self.top) {
            writeln!(self.out, "{} is an entry point.", shown(&method.name))?;
        }
        self.note_unreachable(of)
    }

    /// How many methods are at this end of an edge, bridges aside.
    fn distinct(&self, end: impl Fn(&'a Edge) -> &'a str) -> usize {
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
                    "No entry point leads to {name}, but the source needs it: {why}."
                )
            }
            Some(why) => {
                writeln!(self.out, "{name} is possibly reachable: {}.", escaped(&why.text))
            }
            None => {
                writeln!(self.out, "No entry point leads to {name}; --entry and --main add some.")
            }
        }
    }

    /// Only counts, so that each method that the answer names can be deleted.
    fn set_apart(&mut self) -> io::Result<()> {
        let mut counts = BTreeMap::<_, usize>::new();
        for method in &self.graph.possibly_reachable {
            *counts.entry(method.reason).or_default() += 1;
        }
        if counts.is_empty() {
            return Ok(());
        }
        let all = counted(self.graph.possibly_reachable.len(), "other method");
        writeln!(self.out, "\n{STRONG}Set apart as possibly reachable: {all}{STRONG:#}")?;
        for (reason, count) in counts {
            writeln!(self.out, "  {count:>5}  {}", way(reason))?;
        }
        writeln!(self.out, "{FAINT}--possibly-reachable lists them, each with its reason.{FAINT:#}")
    }

    fn check(&mut self, Check { calls, callbacks, missed }: &Check) -> io::Result<()> {
        let (color, missed_back) = (
            if missed.is_empty() { GOOD } else { BAD },
            missed.iter().filter(|it| it.callback).count(),
        );
        let (all, back) = (counted(*calls, "call"), counted(*callbacks, "callback"));
        let (found, found_back) = (calls - missed.len(), callbacks - missed_back);
        writeln!(
            self.out,
            "\n{color}The graph has {found} of the {all} seen at run time, and {found_back} of the {back}.{color:#}"
        )?;
        // The first misses on a path are the causes, and the rest only follow from them.
        let mut missed = Vec::from_iter(missed);
        missed.sort_by_key(|seen| {
            (self.graph.method(&seen.from).is_some_and(|it| !it.reachable), !seen.callback)
        });
        for seen in missed.iter().take(self.top) {
            let how = if seen.callback { ", through a library" } else { "" };
            writeln!(
                self.out,
                "  not predicted: {} -> {}{how}",
                shown(&seen.from),
                shown(&seen.to)
            )?;
        }
        self.rest(missed.len())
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
                    shown(&edge.from),
                    place.unwrap_or_default()
                )?;
            }
            writeln!(
                self.out,
                "  -> {}{FAINT}{}{FAINT:#}",
                shown(&edge.to),
                escaped(&manner(edge))
            )?;
        }
        self.rest(edges.len())
    }

    fn methods(&mut self, mut methods: Vec<&Method>) -> io::Result<()> {
        methods.sort_by_key(|method| (&method.file, method.line));
        for method in methods.iter().take(self.top) {
            writeln!(
                self.out,
                "  {}  {PLACE}{}{PLACE:#}",
                shown(&method.name),
                place(method, method.line)
            )?;
            if let Some(why) = self.graph.possibility(&method.name) {
                writeln!(self.out, "      {FAINT}{}{FAINT:#}", escaped(&why.text))?;
            }
        }
        self.rest(methods.len())
    }

    fn rest(&mut self, count: usize) -> io::Result<()> {
        match count.saturating_sub(self.top) {
            0 => Ok(()),
            hidden => {
                writeln!(self.out, "{FAINT}and {hidden} more; --top or -o FILE gives them{FAINT:#}")
            }
        }
    }
}

fn way(reason: Reason) -> &'static str {
    match reason {
        Reason::Observed => "in a recorded run",
        Reason::Convention => "by the java command or a test runner",
        Reason::Annotation => "by a framework that reads annotations",
        Reason::Configuration => "by a name in a configuration file or a string",
        Reason::Serialization => "by serialization",
        Reason::Reflection => "by reflection or bean introspection",
        Reason::UnseenCode => "by missing, unreadable or native code",
        Reason::Callback => "by a library or the JDK, whose methods they override",
        Reason::Dispatch => "by a call that fits their types",
        Reason::Caller => "from other possibly reachable methods",
        Reason::Compilation => "by the compiler alone: they cannot run, but the source needs them",
    }
}

fn shown(method: &str) -> String {
    escaped(&readable(method))
}

fn place(method: &Method, line: Option<u32>) -> String {
    let file = escaped(method.file.as_deref().unwrap_or(parts(&method.name).0));
    line.map_or(file.clone(), |line| format!("{file}:{line}"))
}

fn manner(edge: &Edge) -> String {
    if edge.kind == EdgeKind::Direct {
        return String::new();
    }
    let mut steps = Vec::from_iter(edge.via.iter().map(|method| {
        let (class, name, _) = parts(method);
        format!("{}.{name}", class.rsplit('/').next().unwrap_or(class))
    }));
    steps.dedup();
    let via = if steps.is_empty() { String::new() } else { format!(" via {}", steps.join(" > ")) };
    format!("  {}{}{via}", if edge.unrefined { "unrefined " } else { "" }, edge.kind.name())
}
