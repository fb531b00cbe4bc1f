//! The point of failure, and the token that arrives there.

use alloc::vec::Vec;

use super::machine::Machine;
use super::segment::{OPEN, Segment, Verb, kept};
use super::slots::RDI;
use super::tokens::{Token, Tokens};
use crate::linux::{self, PWRITE, STANDARD_OUTPUT, WRITE, WRITEV};
use crate::messages::{Goal, Site};

const MAX_STACK_DEPTH: usize = 32;

pub(super) struct Chase {
    pub(super) goal: Option<Goal>,
    pub(super) output: Vec<u8>,
    pub(super) offset: Option<u64>,
    /// The step from which a hang is taken to be in its endless loop.
    pub(super) last_stretch: u64,
    /// The least depth of calls in that stretch, which is the depth of the loop.
    loop_depth: usize,
    /// Nothing later can be nearer to the failure.
    is_settled: bool,
    pub(super) token: Token,
    pub(super) stack: Vec<Site>,
    pub(super) has_panicked: bool,
}

impl Chase {
    pub(super) fn new() -> Self {
        Self {
            goal: None,
            output: Vec::new(),
            offset: None,
            last_stretch: u64::MAX,
            loop_depth: usize::MAX,
            is_settled: false,
            token: 0,
            stack: Vec::new(),
            has_panicked: false,
        }
    }

    fn awaits(&self, goal: Goal) -> bool {
        self.goal == Some(goal) && !self.is_settled
    }
}

impl Machine {
    fn arrive(&mut self, token: Token, innermost: Option<Site>) {
        self.chase.token = token;
        self.chase.stack =
            innermost.into_iter().chain(self.own_calls()).take(MAX_STACK_DEPTH).collect();
    }

    fn settle(&mut self, token: Token, innermost: Option<Site>) {
        self.arrive(token, innermost);
        self.chase.is_settled = true;
    }

    /// The faulting instruction, or the jump to where no code is.
    pub(super) fn faulted<T: Tokens>(&mut self, tokens: &mut T, address: u64) {
        if !self.chase.awaits(Goal::Fault) {
            return;
        }
        if let Some(segment) = OPEN.get() {
            let offset = address.wrapping_sub(segment.address);
            let token = self.run_until(tokens, segment, offset);
            // A trap such as `ud2` has no inputs, so it is the check before it that counts.
            let token = if token == 0 { self.checks(tokens) } else { token };
            self.settle(token, segment.site.map(|site| site.wrapping_add(offset)));
        } else if crate::valgrind::file_at(address).is_some() {
            let token = self.checks(tokens);
            self.settle(token, None);
        } else if let Some((segment, token)) = self.last_jump {
            self.settle(token, segment.site.map(|site| site + u64::from(segment.last.offset)));
        }
    }

    /// Runs what came before the instruction at `offset`, and joins the inputs of that one.
    fn run_until<T: Tokens>(&mut self, tokens: &mut T, segment: &Segment, offset: u64) -> Token {
        let mut token = 0;
        for operation in segment.operations.iter().take_while(|it| u64::from(it.offset) <= offset) {
            if u64::from(operation.offset) < offset {
                self.operate(tokens, operation);
                continue;
            }
            let mut inputs = self.inputs(tokens, operation);
            let address = kept(operation.address);
            match operation.verb {
                Verb::LibraryStore => {
                    inputs = self.library_store(tokens, inputs, address, operation.size.into())
                }
                Verb::WatchedJoin | Verb::WatchedLoad | Verb::WatchedStore => {
                    let probe = self.detectors.probes.get(operation.probe);
                    probe.count();
                    let mut alarm = probe.standing_alarm;
                    if operation.verb != Verb::WatchedJoin {
                        alarm |= self.detectors.access(operation.probe, address);
                    }
                    inputs = tokens.mark(
                        inputs,
                        self.thread.current.guide,
                        self.event(operation.probe, alarm),
                    );
                }
                _ => {}
            }
            if operation.verb.is_load() {
                inputs = self.load(tokens, inputs, address, operation.size);
            }
            if !operation.verb.is_store() {
                *self.thread.token(operation.target) = inputs;
            }
            token = tokens.join(token, inputs);
        }
        if segment.site.is_none() {
            tokens.join(token, self.thread.current.call_token)
        } else {
            token
        }
    }

    /// The last branch of each function from here out to the user's, one of which gave up.
    fn checks<T: Tokens>(&self, tokens: &mut T) -> Token {
        let mut token = self.thread.current.call_token;
        for activation in self.thread.activations() {
            token = tokens.join(token, activation.check);
            if activation.is_own {
                break;
            }
        }
        token
    }

    pub(super) fn aborted<T: Tokens>(&mut self, tokens: &mut T) {
        if self.chase.awaits(Goal::Abort) {
            let token = self.checks(tokens);
            self.settle(token, None);
        }
    }

    pub(super) fn panicked<T: Tokens>(&mut self, tokens: &mut T) {
        if self.chase.awaits(Goal::Abort) || self.chase.awaits(Goal::Exit) {
            let token = self.checks(tokens);
            self.chase.has_panicked = true;
            self.settle(token, None);
        }
    }

    /// Output that is missing at the end is blamed on whatever led to the exit.
    pub(super) fn exiting<T: Tokens>(&mut self, tokens: &mut T) {
        if self.chase.awaits(Goal::Exit) || self.chase.awaits(Goal::Output) {
            let checks = self.checks(tokens);
            let status = tokens.join(checks, *self.thread.token(RDI));
            let token = tokens.join(status, self.chase.token);
            self.arrive(token, None);
        }
    }

    #[cold]
    pub(super) fn note_late_branch<T: Tokens>(&mut self, tokens: &mut T, probe: u32, token: Token) {
        let depth = self.thread.callers.len();
        if depth < self.chase.loop_depth {
            self.chase.loop_depth = depth;
            let site = self.detectors.probes.get(probe).site;
            self.arrive(token, Some(site));
        } else if depth == self.chase.loop_depth {
            self.chase.token = tokens.join(self.chase.token, token);
        }
    }

    /// Whether the wrong byte is out for good, so that the rest of the run can tell nothing.
    pub(super) fn wrote<T: Tokens>(
        &mut self,
        tokens: &mut T,
        number: u64,
        arguments: [u64; 6],
        written: u64,
    ) -> bool {
        let [file, data, count, position, ..] = arguments;
        let is_output =
            self.chase.goal == Some(Goal::Output) && matches!(number, WRITE | PWRITE | WRITEV);
        if !is_output || !linux::is_same_file(file, &self.chase.output) {
            return false;
        }
        let pieces = match number {
            // SAFETY: the kernel has just read so many pairs of address and length there.
            WRITEV if count > 0 => unsafe {
                core::slice::from_raw_parts(data as *const [u64; 2], count as usize)
            },
            _ => &[[data, count]],
        };
        let bytes = pieces.iter().flat_map(|&[start, length]| start..start + length);
        let start =
            if number == PWRITE { position } else { linux::position(file).saturating_sub(written) };
        for (place, address) in (start..start + written).zip(bytes) {
            let token = self.memory.get(address);
            match self.chase.offset {
                Some(wrong) if place == wrong => self.settle(token, None),
                // Should the output end early, its last byte is the nearest there is.
                Some(wrong) if place + 1 != wrong || self.chase.is_settled => {}
                _ => self.chase.token = tokens.join(self.chase.token, token),
            }
        }
        self.chase.is_settled && file == STANDARD_OUTPUT
    }
}
