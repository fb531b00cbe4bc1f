//! One run as another tool saw it, and its way into the project's terms.

use std::path::{Path, PathBuf};

use etio_runs::{Call, Function, Line, Outcome, Runs, TestRun, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembly::Tables;
use crate::contexts::Tree;
use crate::outline::Outlines;
use crate::runtimes::source_name;
use crate::sources::{Roots, Whose};

/// The file of a function that has only a name.
const NO_FILE: &str = "(no file)";

#[derive(Debug, Default)]
pub(super) struct Profile {
    pub(super) name: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) message: String,
    pub(super) functions: Vec<Named>,
    /// The index of a function, and one of its lines that ran.
    pub(super) lines: Vec<(usize, u32)>,
    /// For files whose functions the tool may not know, the lines that ran.
    pub(super) loose_lines: Vec<(String, Vec<u32>)>,
    /// Callers first.
    pub(super) calls: Vec<Node>,
    known: FxHashMap<(String, Option<String>, u32), usize>,
}

#[derive(Debug, Default)]
pub(super) struct Named {
    pub(super) name: String,
    pub(super) file: Option<String>,
    /// 0 where it is not known.
    pub(super) first: u32,
    pub(super) last: u32,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) caller: Option<usize>,
    pub(super) function: usize,
    pub(super) count: u64,
}

impl Profile {
    pub(super) fn function(&mut self, name: &str, file: Option<&str>, first: u32) -> usize {
        let key = (name.to_owned(), file.map(str::to_owned), first);
        *self.known.entry(key).or_insert_with_key(|(name, file, _)| {
            self.functions.push(Named { name: name.clone(), file: file.clone(), first, last: 0 });
            self.functions.len() - 1
        })
    }

    /// Gives the new node.
    pub(super) fn call(&mut self, caller: Option<usize>, function: usize, count: u64) -> usize {
        self.calls.push(Node { caller, function, count });
        self.calls.len() - 1
    }
}

pub(super) struct Merger {
    roots: Roots,
    outlines: Outlines,
    tables: Tables,
    paths: FxHashMap<String, Option<String>>,
    /// By file, name and first line. Runs must agree on a function, whatever part of it they ran.
    functions: FxHashMap<(u32, String, u32), u32>,
}

impl Merger {
    pub(super) fn new(root: &Path) -> Self {
        let (tables, paths, functions) = Default::default();
        let roots = Roots::at(root);
        Self { outlines: Outlines::new(roots.clone()), roots, tables, paths, functions }
    }

    /// Where the project's sources are at hand, code from any other file is a library's.
    pub(super) fn trace(&mut self, profile: Profile) -> Trace {
        let named = profile.functions.iter().filter_map(|it| it.file.as_deref());
        let mut named = named.chain(profile.loose_lines.iter().map(|it| &*it.0));
        let has_sources = named.any(|path| self.in_project(path).is_some());
        let file = |merger: &mut Self, path: &str| {
            merger.in_project(path).or((!has_sources).then(|| path.to_owned()))
        };
        let mut lines = Vec::new();
        let mut lowest = vec![0; profile.functions.len()];
        for &(function, line) in &profile.lines {
            lowest[function] =
                if lowest[function] == 0 { line } else { line.min(lowest[function]) };
        }
        let mut functions = Vec::new();
        for (named, lowest) in profile.functions.iter().zip(lowest) {
            let path =
                named.file.as_deref().map_or(Some(NO_FILE.to_owned()), |path| file(self, path));
            functions.push(path.map(|path| self.function(named, &path, lowest)));
        }
        lines.extend(
            profile
                .lines
                .iter()
                .filter_map(|&(at, line)| Some(Line { function: functions[at]?, line })),
        );
        for (path, loose) in &profile.loose_lines {
            let Some(own_path) = file(self, path) else { continue };
            let in_file = profile
                .functions
                .iter()
                .zip(&functions)
                .filter(|it| it.0.file.as_ref() == Some(path));
            let known: Vec<_> = in_file.filter_map(|it| *it.1).collect();
            lines.extend(
                loose
                    .iter()
                    .map(|&line| Line { function: self.holder(&own_path, line, &known), line }),
            );
        }
        let calls = contexts_of(&profile.calls, &functions);
        // A function with no lines of its own is ranked by whether it ran at all.
        let with_lines: FxHashSet<_> = lines.iter().map(|line| line.function).collect();
        let bare = calls.iter().map(|call| call.function).filter(|it| !with_lines.contains(it));
        lines.extend(bare.map(|function| Line {
            function,
            line: self.tables.runs.function(function).span.first,
        }));
        let mut trace = Trace { calls, ..Trace::default() };
        trace.add_lines(lines);
        trace
    }

    pub(super) fn finish(mut self, tests: Vec<TestRun>) -> Runs {
        self.tables.mark_tests_by_name();
        let mut runs = Runs { tests, ..self.tables.runs };
        crate::sources::keep_texts(&mut runs, &self.roots);
        runs
    }

    /// `inside` is a line of it, or 0.
    fn function(&mut self, named: &Named, path: &str, inside: u32) -> u32 {
        let outline = self.outlines.of(path);
        let line = if named.first > 0 { named.first } else { inside };
        let is_compiled = named.name.starts_with("_Z")
            || named.name.starts_with("_R")
            || named.name.contains("::");
        let name = if is_compiled {
            source_name(&etio_symbols::demangle(&named.name)).0
        } else {
            named.name.clone()
        };
        let written = outline.functions_at(line).next().filter(|it| {
            named.first == 0 || is_compiled || it.first + 3 > line || name.ends_with(&it.name)
        });
        let (first, last) =
            written.map_or((line.max(1), named.last.max(line).max(1)), |it| (it.first, it.last));
        let span = self.tables.span((path.to_owned(), first, last));
        let key = (span.file, name.clone(), if written.is_some() { first } else { named.first });
        let function = || {
            self.tables
                .function(Function { is_test: outline.is_test(line), ..Function::new(name, span) })
        };
        *self.functions.entry(key).or_insert_with(function)
    }

    /// The innermost function around a line. With no source and no known ends, the last before it.
    fn holder(&mut self, path: &str, line: u32, known: &[u32]) -> u32 {
        let outline = self.outlines.of(path);
        let span = |function: &&u32| self.tables.runs.function(**function).span;
        let is_open = |it: &&u32| span(it).first == span(it).last && outline.is_empty();
        let around = known
            .iter()
            .filter(|it| span(it).first <= line && (line <= span(it).last || is_open(it)));
        if let Some(&function) = around.max_by_key(|it| span(it).first) {
            return function;
        }
        let written = outline.functions_at(line).next();
        let (name, first, last) =
            written.map_or(("<module>", 1, 1), |it| (&it.name, it.first, it.last));
        let span = self.tables.span((path.to_owned(), first, last));
        self.tables.function(Function {
            is_initializer: written.is_none(),
            ..Function::new(name.to_owned(), span)
        })
    }

    /// The tool may have run in another directory or on another machine, so the longest ending of the
    /// path that is a file here will do.
    fn in_project(&mut self, path: &str) -> Option<String> {
        let find = |path: &String| {
            let plain = path.trim_start_matches("file://").replace('\\', "/");
            let parts: Vec<_> = Path::new(&plain).iter().collect();
            let is_here = Path::new(&plain).is_absolute() && Path::new(&plain).exists();
            let is_installed =
                parts.iter().any(|it| *it == "node_modules" || *it == "site-packages");
            let endings = if is_here || is_installed { 1 } else { parts.len() };
            (0..endings).find_map(|skipped| {
                match self.roots.whose(&PathBuf::from_iter(&parts[skipped..])) {
                    Whose::Project(file) => is_source(&self.roots.root.join(&file)).then_some(file),
                    _ => None,
                }
            })
        };
        self.paths.entry(path.to_owned()).or_insert_with_key(find).clone()
    }
}

/// `functions` has `None` for a library's. Its calls are left out, and those it makes are callbacks.
fn contexts_of(nodes: &[Node], functions: &[Option<u32>]) -> Vec<Call> {
    let mut tree = Tree::default();
    // For each node, the context of its own calls, and whether it is a library's.
    let mut contexts = Vec::<(Option<usize>, bool)>::new();
    for node in nodes {
        let (caller, is_library) = node.caller.map_or((None, false), |caller| contexts[caller]);
        let is_callback = is_library && caller.is_some();
        contexts.push(match functions[node.function] {
            Some(function) => {
                (Some(tree.add(caller, function, false, is_callback, node.count)), false)
            }
            None => (caller, true),
        });
    }
    tree.calls
}

/// Callgrind names the program itself for code that has no lines.
fn is_source(path: &Path) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|bytes| !etio_text::is_binary(&bytes))
}
