//! Turns the sequence of blocks that a thread ran into calls and lines. The probe's header file
//! declares the layout.
//!
//! In Rust, no hook reports a return. So a block ends all calls whose frames lie below its own.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::coverage_buffer::CoverageBuffer;
use super::plan::Plan;
use super::resolver::Resolver;
use crate::aggregator::Tables;
use crate::steps::{MAX_STEPS, Step, SteppedFunction, Steps};

const BLOCK_BYTES: usize = 16;

struct Block {
    site: u32,
    /// The address in the caller to which the block's function returns.
    returns_to: u32,
    frame: u64,
}

struct Frame {
    address: u64,
    plan: Arc<Plan>,
    /// The function's number in the runs.
    function: u32,
    /// The part of the current block whose lines are not yet among the steps.
    rest: Range<u32>,
}

/// The steps of one test, thread after thread.
#[derive(Default)]
pub(super) struct StepReader {
    steps: Vec<Step>,
    functions: Vec<SteppedFunction>,
    /// Indices into `functions`, by a plan's first site and the index of an instance.
    numbers: FxHashMap<(u32, usize), u32>,
    is_truncated: bool,
}

impl StepReader {
    /// `path` is the path of the coverage buffer.
    pub(super) fn add(
        &mut self,
        path: &Path,
        buffer: &CoverageBuffer,
        resolver: &mut Resolver,
        tables: &mut Tables,
    ) {
        let Ok((blocks, is_full)) = read(path).inspect_err(|_| self.is_truncated = true) else {
            return;
        };
        let mut frames: Vec<Frame> = Vec::new();
        for Block { site, returns_to, frame: address } in blocks {
            if self.is_truncated || self.steps.len() >= MAX_STEPS {
                self.is_truncated = true;
                return;
            }
            let Some((plan, range)) = resolver.code_of(site) else { continue };
            let instance = plan.instance_at(range.start);
            let Some((instance, source_function)) =
                instance.zip(resolver.source_function(&plan, range.start, tables))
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
                Some(current) if current.address == address => {
                    self.run_up_to(u32::MAX, current, tables);
                    current.rest = range;
                }
                caller => {
                    if let Some(caller) = caller {
                        // A call from library code is attributed to the first line of the caller's
                        // block.
                        let is_direct = (caller.rest.start..=caller.rest.end).contains(&returns_to);
                        let end = if is_direct { returns_to } else { caller.rest.start + 1 };
                        self.run_up_to(end, caller, tables);
                    }
                    let next = self.functions.len() as u32;
                    let number = *self.numbers.entry((plan.first_site, instance)).or_insert(next);
                    if number == next {
                        let function = tables.runs.function(source_function.function);
                        let suffix = if source_function.is_closure { ".<closure>" } else { "" };
                        self.functions.push(SteppedFunction {
                            file: tables.runs.file_of(source_function.function).path.clone(),
                            name: format!("{}{suffix}", function.name),
                            line: function.span.first,
                            is_test: function.is_test,
                        });
                    }
                    self.steps.push(Step::Call(number));
                    frames.push(Frame {
                        address,
                        plan,
                        function: source_function.function,
                        rest: range,
                    });
                }
            }
        }
        self.is_truncated |= is_full;
        if let (Some(_), Some(last), Some((_, address))) =
            (buffer.signal, frames.last_mut(), buffer.stack.first())
        {
            self.run_up_to(address + 1, last, tables);
            frames.iter_mut().for_each(|frame| frame.rest.end = 0);
        }
        while let Some(mut ended) = frames.pop().filter(|_| !self.is_truncated) {
            self.run_up_to(u32::MAX, &mut ended, tables);
            self.steps.push(Step::Leave);
        }
    }

    /// Adds the frame's lines up to an address. Lines outside the function come from macros, and
    /// are left out.
    fn run_up_to(&mut self, end: u32, frame: &mut Frame, tables: &Tables) {
        let end = end.min(frame.rest.end);
        if frame.rest.start >= end {
            return;
        }
        let span = tables.runs.function(frame.function).span;
        let path = &tables.runs.file(span.file).path;
        for row in frame.plan.rows(&(frame.rest.start..end)) {
            let is_in_function =
                frame.plan.files[row.file] == *path && (span.first..=span.last).contains(&row.line);
            if is_in_function && self.steps.last() != Some(&Step::Line(row.line)) {
                self.steps.push(Step::Line(row.line));
            }
        }
        frame.rest.start = end;
    }

    pub(super) fn finish(self) -> Steps {
        let Self { steps, functions, is_truncated, .. } = self;
        Steps { steps, functions, is_complete: !is_truncated, ..Steps::default() }
    }
}

/// Reads and removes the file of blocks. The second value says whether the probe ran out of room.
fn read(buffer: &Path) -> io::Result<(Vec<Block>, bool)> {
    let path = buffer.with_added_extension("steps");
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
