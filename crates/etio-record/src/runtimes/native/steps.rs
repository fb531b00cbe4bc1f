//! From the blocks that a thread ran, in order, to calls and lines. `probe.h` declares the layout.
//!
//! No hook tells of a return in Rust. So a block ends all calls whose frames lie below its own.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::resolver::Resolver;
use super::sheet::Sheet;
use crate::assembly::Tables;
use crate::steps::MAX_STEPS;
use crate::{Step, SteppedFunction, Steps};

const BLOCK_BYTES: usize = 16;

struct Block {
    site: u32,
    /// The place in the caller's code that its function returns to.
    returns_to: u32,
    frame: u64,
}

struct Frame {
    address: u64,
    plan: Arc<Plan>,
    /// Its number among the functions of the runs.
    function: u32,
    /// The part of its current block whose lines are not yet among the steps.
    rest: Range<u32>,
}

/// The steps of one test, thread after thread.
#[derive(Default)]
pub(super) struct StepReader {
    steps: Vec<Step>,
    functions: Vec<SteppedFunction>,
    /// By a plan's first site and the index of an instance.
    numbers: FxHashMap<(u32, usize), u32>,
    is_cut: bool,
}

impl StepReader {
    /// `path` is that of the sheet.
    pub(super) fn add(
        &mut self,
        path: &Path,
        sheet: &Sheet,
        resolver: &mut Resolver,
        tables: &mut Tables,
    ) {
        let Ok((blocks, is_full)) = read(path).inspect_err(|_| self.is_cut = true) else { return };
        let mut frames: Vec<Frame> = Vec::new();
        for Block { site, returns_to, frame: address } in blocks {
            if self.is_cut || self.steps.len() >= MAX_STEPS {
                self.is_cut = true;
                return;
            }
            let Some((plan, range)) = resolver.code_of(site) else { continue };
            let instance = plan.instance_at(range.start);
            let Some((instance, host)) = instance.zip(resolver.host(&plan, range.start, tables))
            else {
                continue;
            };
            let start = plan.instances[instance].range.start;
            let earlier = plan.sites[..(site - plan.first_site) as usize].last();
            let is_entry = earlier.is_none_or(|it| it.start < start);
            let has_ended =
                |it: &mut Frame| it.address < address || it.address == address && is_entry;
            while let Some(mut ended) = frames.pop_if(has_ended) {
                self.run_up_to(u32::MAX, &mut ended, tables);
                self.steps.push(Step::Leave);
            }
            match frames.last_mut() {
                Some(own) if own.address == address => {
                    self.run_up_to(u32::MAX, own, tables);
                    own.rest = range;
                }
                caller => {
                    if let Some(caller) = caller {
                        // A call from a library's code is taken for one of the block's first line.
                        let is_direct = (caller.rest.start..=caller.rest.end).contains(&returns_to);
                        let end = if is_direct { returns_to } else { caller.rest.start + 1 };
                        self.run_up_to(end, caller, tables);
                    }
                    let next = self.functions.len() as u32;
                    let number = *self.numbers.entry((plan.first_site, instance)).or_insert(next);
                    if number == next {
                        let function = tables.runs.function(host.function);
                        let suffix = if host.is_closure { ".<closure>" } else { "" };
                        self.functions.push(SteppedFunction {
                            file: tables.runs.file_of(host.function).path.clone(),
                            name: format!("{}{suffix}", function.name),
                            line: function.span.first,
                            is_test: function.is_test,
                        });
                    }
                    self.steps.push(Step::Call(number));
                    frames.push(Frame { address, plan, function: host.function, rest: range });
                }
            }
        }
        self.is_cut |= is_full;
        if let (Some(_), Some(last), Some((_, address))) =
            (sheet.signal, frames.last_mut(), sheet.stack.first())
        {
            self.run_up_to(address + 1, last, tables);
            frames.iter_mut().for_each(|frame| frame.rest.end = 0);
        }
        while let Some(mut ended) = frames.pop().filter(|_| !self.is_cut) {
            self.run_up_to(u32::MAX, &mut ended, tables);
            self.steps.push(Step::Leave);
        }
    }

    /// A line from elsewhere came by a macro, and is left out.
    fn run_up_to(&mut self, end: u32, frame: &mut Frame, tables: &Tables) {
        let end = end.min(frame.rest.end);
        if frame.rest.start >= end {
            return;
        }
        let span = tables.runs.function(frame.function).span;
        let path = &tables.runs.file(span.file).path;
        for row in frame.plan.rows(&(frame.rest.start..end)) {
            let is_own =
                frame.plan.files[row.file] == *path && (span.first..=span.last).contains(&row.line);
            if is_own && self.steps.last() != Some(&Step::Line(row.line)) {
                self.steps.push(Step::Line(row.line));
            }
        }
        frame.rest.start = end;
    }

    pub(super) fn finish(self) -> Steps {
        let Self { steps, functions, is_cut, .. } = self;
        Steps { steps, functions, is_whole: !is_cut, ..Steps::default() }
    }
}

/// It also tells whether the probe ran out of room. The file is removed.
fn read(sheet: &Path) -> io::Result<(Vec<Block>, bool)> {
    let path = sheet.with_added_extension("steps");
    let mut file = File::open(&path)?;
    std::fs::remove_file(path)?;
    let mut header = [[0; 4]; 2];
    file.read_exact(header.as_flattened_mut())?;
    let [length, room] = header.map(u32::from_ne_bytes);
    let mut bytes = Vec::new();
    file.take(u64::from(length) * BLOCK_BYTES as u64).read_to_end(&mut bytes)?;
    let block = |&[a, b, c, d, e, f, g, h, frame @ ..]: &[u8; BLOCK_BYTES]| Block {
        site: u32::from_ne_bytes([a, b, c, d]),
        returns_to: u32::from_ne_bytes([e, f, g, h]),
        frame: u64::from_ne_bytes(frame),
    };
    Ok((bytes.as_chunks().0.iter().map(block).collect(), length == room))
}
