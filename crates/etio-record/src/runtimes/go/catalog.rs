//! The project's Go files as the probe has described them, and the translation of counters to
//! traces.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_runs::{Call, Function, Line, Span, Trace};
use rustc_hash::FxHashMap;

use super::events::{Block, Counts, GoSource};
use super::traceback;
use crate::aggregator::{Aggregator, Tables};

/// The name of the function that stands for a file's constants, variables and types.
const INITIALIZER: &str = "<package>";

#[derive(Default)]
pub(super) struct SourceCatalog {
    by_path: BTreeMap<String, GoSource>,
    /// The project path for each file name that a traceback may use.
    paths: FxHashMap<String, String>,
    /// The file and the index of each test function, by its directory and its name.
    test_functions: FxHashMap<(String, String), (String, usize)>,
}

/// Covered lines and call counts. Go's counters tell how often a function was called, but not by
/// whom.
#[derive(Clone, Default)]
pub(super) struct Coverage {
    lines: BTreeSet<Line>,
    calls: BTreeMap<u32, u64>,
}

impl Coverage {
    pub(super) fn add(&mut self, other: &Self) {
        self.lines.extend(&other.lines);
        for (&function, count) in &other.calls {
            *self.calls.entry(function).or_default() += count;
        }
    }

    pub(super) fn trace(&self) -> Trace {
        let call =
            |(&function, &count)| Call { caller_offset: 0, function, count, is_callback: false };
        Trace {
            lines: self.lines.iter().copied().collect(),
            calls: self.calls.iter().map(call).collect(),
        }
    }

    fn add_lines(&mut self, function: u32, pairs: &[u32]) {
        let lines = pairs.as_chunks().0.iter().flat_map(|&[first, last]| first..=last);
        self.lines.extend(lines.map(|line| Line { function, line }));
    }
}

impl GoSource {
    fn function(&self, index: usize, tables: &mut Tables) -> Option<u32> {
        let (name, first, last) = self.functions.get(index)?;
        let span = tables.span((self.path.clone(), *first, *last));
        Some(tables.function(Function::new(name.clone(), span)))
    }

    fn initializer(&self, tables: &mut Tables) -> u32 {
        let span = tables.span((self.path.clone(), 1, self.last_line));
        let function = Function::new(INITIALIZER.to_owned(), span);
        tables.function(Function { is_initializer: true, ..function })
    }

    fn line(&self, line: u32, tables: &mut Tables) -> Option<Line> {
        let holds = |(_, first, last): &(String, u32, u32)| (*first..=*last).contains(&line);
        let function = match self.functions.iter().position(holds) {
            Some(index) => self.function(index, tables)?,
            None if line <= self.last_line => self.initializer(tables),
            None => return None,
        };
        Some(Line { function, line })
    }

    fn coverage(&self, blocks: &[Block], coverage: &mut Coverage, tables: &mut Tables) {
        for blocks in blocks.chunk_by(|one, next| one.1 == next.1) {
            let Some(function) = self.function(blocks[0].1, tables) else { continue };
            for (count, _, is_entry, lines) in blocks {
                coverage.add_lines(function, lines);
                if *is_entry {
                    *coverage.calls.entry(function).or_default() += count;
                }
            }
        }
    }

    fn add_load(&self, mut coverage: Coverage, aggregator: &mut Aggregator) {
        let initializer = self.initializer(&mut aggregator.tables);
        coverage.calls.insert(initializer, 1);
        coverage.add_lines(initializer, &self.declarations);
        aggregator.add_load(initializer, coverage.trace());
    }
}

impl SourceCatalog {
    pub(super) fn add(&mut self, source: GoSource) {
        self.paths.extend(source.names.iter().map(|name| (name.clone(), source.path.clone())));
        if source.path.ends_with("_test.go") {
            let dir = Path::new(&source.path).parent().unwrap_or("".as_ref());
            for (index, (name, ..)) in source.functions.iter().enumerate() {
                let key = (dir.to_string_lossy().into_owned(), name.clone());
                self.test_functions.insert(key, (source.path.clone(), index));
            }
        }
        self.by_path.insert(source.path.clone(), source);
    }

    pub(super) fn coverage(&self, counts: &Counts, tables: &mut Tables) -> Coverage {
        let mut coverage = Coverage::default();
        for (path, blocks) in counts {
            if let Some(source) = self.by_path.get(path) {
                source.coverage(blocks, &mut coverage, tables);
            }
        }
        coverage
    }

    /// Records the code that initializers ran as the loading of the file that contains it.
    pub(super) fn add_loads(&self, counts: &Counts, aggregator: &mut Aggregator) {
        for (path, blocks) in counts {
            if let Some(source) = self.by_path.get(path) {
                let mut coverage = Coverage::default();
                source.coverage(blocks, &mut coverage, &mut aggregator.tables);
                source.add_load(coverage, aggregator);
            }
        }
    }

    /// Marks declarations as loaded. They have no counters, but affect all code that uses their
    /// file.
    pub(super) fn add_declarations(&self, aggregator: &mut Aggregator) {
        for source in self.by_path.values().filter(|source| !source.declarations.is_empty()) {
            source.add_load(Coverage::default(), aggregator);
        }
    }

    pub(super) fn definition(&self, dir: &str, name: &str, tables: &mut Tables) -> Option<Span> {
        let (path, index) = self.test_functions.get(&(dir.to_owned(), name.to_owned()))?;
        let function = self.by_path[path].function(*index, tables)?;
        Some(tables.runs.function(function).span)
    }

    /// The project's frames in the traceback of one goroutine, outermost first.
    pub(super) fn stack(&self, traceback: &str, tables: &mut Tables) -> Vec<Line> {
        let frame =
            |(name, line): (String, u32)| self.by_path[self.paths.get(&name)?].line(line, tables);
        traceback::frames(traceback).into_iter().rev().filter_map(frame).collect()
    }

    /// The lines that a message of the compiler or of vet names. Its paths are relative to an
    /// unknown directory, so among the matching files one in the package's own directory is
    /// preferred.
    pub(super) fn lines_named(&self, message: &str, dir: &str, tables: &mut Tables) -> Trace {
        let line = |complaint: &str| {
            let mut parts = complaint.trim_start_matches("vet: ").split(':');
            let path = parts.next()?.trim_start_matches(['.', '/']);
            let fitting = self.by_path.values().filter(|it| Path::new(&it.path).ends_with(path));
            let is_in_package =
                |source: &&GoSource| Path::new(&source.path).parent() == Some(dir.as_ref());
            fitting.max_by_key(is_in_package)?.line(parts.next()?.parse().ok()?, tables)
        };
        let mut trace = Trace::default();
        trace.add_lines(message.lines().filter_map(line));
        trace
    }
}
