//! Aggregates the events of all threads into segments. It does not depend on the interpreter.

use std::collections::BTreeMap;

use crate::contexts::{Limits, ROOT, Segment};
use crate::journal::Journal;

/// A code object, with the result of `Catalog.classify`: 0 for library code, and otherwise
/// `function << 2 | role`.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    pub(crate) address: usize,
    pub(crate) classification: u32,
}

const LIBRARY: u32 = 0;
/// A lambda or a comprehension, which is part of the function around it.
const INLINE: u32 = 2;
/// The body of a module as it is imported.
const LOAD: u32 = 3;

impl Code {
    fn function(self) -> u32 {
        self.classification >> 2
    }

    fn role(self) -> u32 {
        self.classification & 3
    }
}

/// An entry of one thread's shadow stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    address: usize,
    classification: u32,
    segment: u32,
    context: u32,
}

pub(crate) struct Recorder {
    /// The open segments. Events go to the last one, and are dropped if there is none.
    open: Vec<Segment>,
    last_id: u32,
    limits: Limits,
    loads: Vec<String>,
    pub(crate) journal: Option<Journal>,
    /// The execution count of each function and line, if counts were requested.
    line_counts: Option<BTreeMap<(u32, u32), u64>>,
}

impl Recorder {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { open: vec![], last_id: 0, limits, loads: vec![], journal: None, line_counts: None }
    }

    /// Returns the counts since the last call as JSON. The first call starts counting.
    pub(crate) fn take_line_counts(&mut self) -> String {
        let counts = self.line_counts.replace(BTreeMap::new()).unwrap_or_default();
        let entry = |((function, line), count)| format!("[{function},{line},{count}]");
        format!("[{}]", Vec::from_iter(counts.into_iter().map(entry)).join(","))
    }

    pub(crate) fn begin(&mut self) -> u32 {
        if let (Some(journal), []) = (&mut self.journal, &self.open[..]) {
            journal.clear();
        }
        self.last_id += 1;
        self.open.push(Segment::new(self.last_id, self.limits));
        self.last_id
    }

    pub(crate) fn end(&mut self, id: u32) -> String {
        match self.open.iter().rposition(|segment| segment.id == id) {
            Some(index) => self.open.remove(index).to_json(),
            None => Segment::new(id, self.limits).to_json(),
        }
    }

    pub(crate) fn take_loads(&mut self) -> String {
        format!("[{}]", std::mem::take(&mut self.loads).join(","))
    }

    /// Drops the data inherited from the parent process, which reports it.
    pub(crate) fn forked(&mut self) {
        let line_counts = self.line_counts.is_some().then(BTreeMap::new);
        *self = Self { last_id: self.last_id, line_counts, ..Self::new(self.limits) };
    }

    pub(crate) fn enter(&mut self, stack: &mut Vec<Frame>, code: Code) {
        let caller = stack.last().copied().unwrap_or_default();
        let mut frame =
            Frame { address: code.address, classification: code.classification, ..caller };
        if code.role() == LOAD {
            self.begin();
        }
        if code.classification != LIBRARY
            && let Some(segment) = self.open.last_mut()
        {
            let parent = if caller.segment == segment.id { caller.context } else { ROOT };
            frame.segment = segment.id;
            frame.context =
                if code.role() == INLINE && segment.function_at(parent) == code.function() {
                    parent
                } else {
                    segment.call(
                        parent,
                        code.function(),
                        caller.classification == LIBRARY && parent != ROOT,
                    )
                };
        }
        stack.push(frame);
    }

    /// Pops the frame of this code object and all frames above it. The frame is normally on top,
    /// but it is missing if it began before the probe, and deeper if greenlets switched stacks.
    pub(crate) fn leave(&mut self, stack: &mut Vec<Frame>, address: usize) {
        let Some(depth) = stack.iter().rposition(|frame| frame.address == address) else { return };
        for Frame { address, classification, segment, .. } in stack.drain(depth..) {
            let code = Code { address, classification };
            if code.role() == LOAD {
                let trace = self.end(segment);
                self.loads.push(format!("[{},{trace}]", code.function()));
            }
        }
    }

    pub(crate) fn line(&mut self, code: Code, line: u32) {
        let Some(segment) = self.open.last_mut() else { return };
        if code.classification == LIBRARY || line == 0 {
            return;
        }
        let function = code.function();
        if let Some(counts) = &mut self.line_counts {
            *counts.entry((function, line)).or_default() += 1;
        }
        if let Some(journal) = &mut self.journal {
            journal.set_last(function, line);
        }
        if segment.line(function, line)
            && let Some(journal) = &mut self.journal
        {
            journal.push(function, line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: u32 = 1;
    const LIMITS: Limits = Limits { contexts: 100, single_calls: 0 };

    fn code(function: u32, role: u32) -> Code {
        Code { address: (function * 4 + role) as usize, classification: function << 2 | role }
    }

    #[test]
    fn a_call_through_a_library_is_one_callback_edge() {
        let mut recorder = Recorder::new(LIMITS);
        let mut stack = vec![];
        let test = recorder.begin();
        let library = code(0, LIBRARY);
        for entered in [library, code(1, PLAIN), code(1, INLINE), library, library, code(2, PLAIN)]
        {
            recorder.enter(&mut stack, entered);
        }
        assert_eq!(recorder.end(test), r#"{"lines":[],"calls":[[0,1,1,0],[1,2,1,1]]}"#);
    }

    #[test]
    fn an_import_is_kept_apart_from_the_test_that_came_first() {
        let mut recorder = Recorder::new(LIMITS);
        let mut stack = vec![];
        let test = recorder.begin();
        recorder.enter(&mut stack, code(1, LOAD));
        recorder.line(code(1, LOAD), 7);
        recorder.leave(&mut stack, code(1, LOAD).address);
        assert_eq!(recorder.end(test), r#"{"lines":[],"calls":[]}"#);
        assert_eq!(recorder.take_loads(), r#"[[1,{"lines":[[1,7]],"calls":[[0,1,1,0]]}]]"#);
    }

    #[test]
    fn lines_are_counted_once_the_counts_were_asked_for() {
        let mut recorder = Recorder::new(LIMITS);
        recorder.begin();
        recorder.line(code(1, PLAIN), 4);
        assert_eq!(recorder.take_line_counts(), "[]");
        [5, 6, 5].into_iter().for_each(|line| recorder.line(code(1, PLAIN), line));
        assert_eq!(recorder.take_line_counts(), "[[1,5,2],[1,6,1]]");
    }

    #[test]
    fn the_journal_holds_each_line_once_and_the_last_one() {
        let path = std::env::temp_dir().join(format!("etio-journal-{}", std::process::id()));
        let mut recorder = Recorder::new(LIMITS);
        recorder.journal = Journal::create(&path);
        recorder.begin();
        [5, 6, 5].into_iter().for_each(|line| recorder.line(code(9, PLAIN), line));
        let bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        assert_eq!(words.take(8).collect::<Vec<_>>(), [2, 0, 9, 5, 9, 5, 9, 6]);
        recorder.forked();
        assert!(recorder.journal.is_none());
    }
}
