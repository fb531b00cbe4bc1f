//! One numbering of files and functions for all processes.

use etio_runs::{Function, Line, Runs, SourceFile, Span, Trace};
use etio_text::Purpose;
use rustc_hash::FxHashMap;

use crate::events::SourceRange;

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) runs: Runs,
    files: FxHashMap<String, u32>,
    functions: FxHashMap<Function, u32>,
    by_span: FxHashMap<Span, u32>,
}

impl Tables {
    /// Indexes existing runs, so that more can be added to them.
    pub(crate) fn of(runs: Runs) -> Self {
        let files = runs.files.iter().map(|file| file.path.clone()).zip(0..).collect();
        let functions = runs.functions.iter().cloned().zip(0..).collect();
        let mut by_span = FxHashMap::default();
        for (function, number) in runs.functions.iter().zip(0..) {
            by_span.entry(function.span).or_insert(number);
        }
        Self { runs, files, functions, by_span }
    }

    pub(crate) fn file(&mut self, path: String) -> u32 {
        *self.files.entry(path).or_insert_with_key(|path| {
            self.runs.files.push(SourceFile { path: path.clone(), holds_tests: false, text: None });
            self.runs.files.len() as u32 - 1
        })
    }

    pub(crate) fn span(&mut self, (path, first, last): SourceRange) -> Span {
        Span { file: self.file(path), first, last }
    }

    pub(crate) fn test_file(&mut self, path: String) -> u32 {
        let file = self.file(path);
        self.runs.files[file as usize].holds_tests = true;
        file
    }

    /// Adds a warning, unless the same text is already there.
    pub(crate) fn warn(&mut self, text: String) {
        if !self.runs.warnings.contains(&text) {
            self.runs.warnings.push(text);
        }
    }

    /// Marks test files by their paths, for runners that do not say which files hold tests.
    pub(crate) fn mark_tests_by_name(&mut self) {
        for file in &mut self.runs.files {
            file.holds_tests |= Purpose::of(&file.path) == Purpose::Test;
        }
    }

    pub(crate) fn function(&mut self, function: Function) -> u32 {
        *self.functions.entry(function).or_insert_with_key(|function| {
            self.by_span.entry(function.span).or_insert(self.runs.functions.len() as u32);
            self.runs.functions.push(function.clone());
            self.runs.functions.len() as u32 - 1
        })
    }

    /// Returns the first function that is known at this span, or else adds a new one.
    pub(crate) fn function_spanning(&mut self, span: Span, new: impl FnOnce() -> Function) -> u32 {
        self.by_span.get(&span).copied().unwrap_or_else(|| self.function(new()))
    }
}

/// Maps the function numbers of one process to the shared ones.
#[derive(Clone, Default)]
pub(super) struct Numbering(pub(super) FxHashMap<u32, u32>);

impl Numbering {
    pub(super) fn function(&self, local: u32) -> Option<u32> {
        self.0.get(&local).copied()
    }

    pub(super) fn lines(&self, lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
        let shared = |line: Line| Some(Line { function: self.function(line.function)?, ..line });
        lines.into_iter().filter_map(shared).collect()
    }

    /// Renumbers a trace. If the event for one of its functions was lost, the whole call tree is
    /// dropped.
    pub(super) fn trace(&self, local: Trace) -> Trace {
        let mut trace = Trace { lines: Vec::new(), calls: local.calls };
        trace.add_lines(self.lines(local.lines));
        let renumbered = (trace.calls.iter_mut())
            .try_for_each(|call| self.function(call.function).map(|shared| call.function = shared));
        if renumbered.is_none() {
            trace.calls.clear();
        }
        trace.calls.shrink_to_fit();
        trace
    }
}
