//! One run as another tool recorded it, and its translation to the project's files and functions.

use std::path::{Path, PathBuf};

use etio_runs::{Call, Function, Line, Outcome, Runs, TestRun, Trace};
use percent_encoding::percent_decode_str;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aggregator::Tables;
use crate::call_tree::CallTreeBuilder;
use crate::outline::Outlines;
use crate::runtimes::registry;
use crate::sources::{Owner, Roots};
use crate::symbol_names::source_name;

/// The file name for a function whose source is unknown.
const NO_FILE: &str = "(no file)";

#[derive(Debug, Default)]
pub(super) struct Profile {
    pub(super) name: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) message: String,
    pub(super) functions: Vec<ProfileFunction>,
    /// The index of a function, and one of its lines that ran.
    pub(super) lines: Vec<(usize, u32)>,
    /// The covered lines of files whose functions the tool may not know.
    pub(super) unattributed_lines: Vec<(String, Vec<u32>)>,
    /// The call tree. A caller comes before its callees.
    pub(super) calls: Vec<CallNode>,
    known: FxHashMap<(String, Option<String>, u32), usize>,
}

#[derive(Debug, Default)]
pub(super) struct ProfileFunction {
    pub(super) name: String,
    pub(super) file: Option<String>,
    /// The first and the last line are 0 if they are unknown.
    pub(super) first: u32,
    pub(super) last: u32,
}

#[derive(Debug)]
pub(super) struct CallNode {
    pub(super) caller: Option<usize>,
    pub(super) function: usize,
    pub(super) count: u64,
}

impl Profile {
    pub(super) fn function(&mut self, name: &str, file: Option<&str>, first: u32) -> usize {
        let key = (name.to_owned(), file.map(str::to_owned), first);
        *self.known.entry(key).or_insert_with_key(|(name, file, _)| {
            self.functions.push(ProfileFunction {
                name: name.clone(),
                file: file.clone(),
                first,
                last: 0,
            });
            self.functions.len() - 1
        })
    }

    /// Adds a call, and returns the index of its node.
    pub(super) fn call(&mut self, caller: Option<usize>, function: usize, count: u64) -> usize {
        self.calls.push(CallNode { caller, function, count });
        self.calls.len() - 1
    }
}

pub(super) struct ProfileMerger {
    roots: Roots,
    outlines: Outlines,
    tables: Tables,
    paths: FxHashMap<String, Option<String>>,
    /// Function numbers by file, name and first line. Runs must agree on a function even if they
    /// covered different parts of it.
    functions: FxHashMap<(u32, String, u32), u32>,
}

impl ProfileMerger {
    pub(super) fn new(root: &Path) -> Self {
        let roots = Roots::at(root, registry());
        Self {
            outlines: Outlines::new(roots.clone()),
            roots,
            tables: Tables::default(),
            paths: FxHashMap::default(),
            functions: FxHashMap::default(),
        }
    }

    /// Translates a profile. If any of its files are in the project, all other files count as
    /// libraries.
    pub(super) fn trace(&mut self, profile: Profile) -> Trace {
        let named = profile.functions.iter().filter_map(|it| it.file.as_deref());
        let mut named = named.chain(profile.unattributed_lines.iter().map(|it| &*it.0));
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
        for (path, imported) in &profile.unattributed_lines {
            let Some(project_path) = file(self, path) else { continue };
            let in_file = profile
                .functions
                .iter()
                .zip(&functions)
                .filter(|it| it.0.file.as_ref() == Some(path));
            let known: Vec<_> = in_file.filter_map(|it| *it.1).collect();
            lines.extend(imported.iter().map(|&line| Line {
                function: self.enclosing_function(&project_path, line, &known),
                line,
            }));
        }
        let calls = contexts_of(&profile.calls, &functions);
        // A called function without covered lines gets its first line, so that it can still be
        // ranked.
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
        crate::sources::embed_sources(&mut runs, &self.roots);
        runs
    }

    /// Returns the function's number. `inside` is any line of the function, or 0.
    fn function(&mut self, named: &ProfileFunction, path: &str, inside: u32) -> u32 {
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

    /// The innermost function around a line. If neither the source nor the ends of functions are
    /// known, it is the last function that begins before the line.
    fn enclosing_function(&mut self, path: &str, line: u32, known: &[u32]) -> u32 {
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

    /// Finds the project file that a recorded path means. The tool may have run in another
    /// directory or on another machine, so the longest suffix of the path that exists here is
    /// taken.
    fn in_project(&mut self, path: &str) -> Option<String> {
        let find = |path: &String| {
            let decoded =
                path.strip_prefix("file://").map(|it| percent_decode_str(it).decode_utf8_lossy());
            let normalized = decoded.as_deref().unwrap_or(path).replace('\\', "/");
            let parts: Vec<_> = Path::new(&normalized).iter().collect();
            let is_here = Path::new(&normalized).is_absolute() && Path::new(&normalized).exists();
            let is_installed =
                parts.iter().any(|it| *it == "node_modules" || *it == "site-packages");
            let suffixes = if is_here || is_installed { 1 } else { parts.len() };
            (0..suffixes).find_map(|skipped| {
                match self.roots.owner_of(&PathBuf::from_iter(&parts[skipped..])) {
                    Owner::Project(file) => is_source(&self.roots.root.join(&file)).then_some(file),
                    _ => None,
                }
            })
        };
        self.paths.entry(path.to_owned()).or_insert_with_key(find).clone()
    }
}

/// Builds the calling contexts. `functions` has `None` for library functions, which are left out.
/// Calls from them into the project are marked as callbacks.
fn contexts_of(nodes: &[CallNode], functions: &[Option<u32>]) -> Vec<Call> {
    let mut tree = CallTreeBuilder::default();
    // For each node: the context in which its calls belong, and whether it is in a library.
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

/// Callgrind gives the executable as the file of code without line tables, so binary files are
/// rejected.
fn is_source(path: &Path) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|bytes| !etio_text::is_binary(&bytes))
}
