//! Detects the moment of the failure, and collects the token that arrives there.

use super::machine::Machine;
use super::segment::{OPEN, OperationKind, Segment, kept};
use super::slots::RDI;
use super::tokens::{Token, Tokens};
use crate::linux::{self, PWRITE, STANDARD_OUTPUT, WRITE, WRITEV};
use crate::messages::{FailureKind, Site};

const MAX_STACK_DEPTH: usize = 32;

impl Machine {
    fn record_failure(&mut self, token: Token, innermost: Option<Site>) {
        self.failure.token = token;
        self.failure.stack =
            innermost.into_iter().chain(self.own_calls()).take(MAX_STACK_DEPTH).collect();
    }

    fn record_final_failure(&mut self, token: Token, innermost: Option<Site>) {
        self.record_failure(token, innermost);
        self.failure.is_final = true;
    }

    /// Records a fault at an instruction, or at a jump to where there is no code.
    pub(super) fn faulted<T: Tokens>(&mut self, tokens: &mut T, address: u64) {
        if !self.failure.awaits(FailureKind::Fault) {
            return;
        }
        if let Some(segment) = OPEN.get() {
            let offset = address.wrapping_sub(segment.address);
            let token = self.run_until(tokens, segment, offset);
            // A trap such as `ud2` has no inputs, so it is the check before it that counts.
            let token = if token == 0 { self.checks(tokens) } else { token };
            self.record_final_failure(token, segment.site.map(|site| site.wrapping_add(offset)));
        } else if crate::valgrind::file_at(address).is_some() {
            let token = self.checks(tokens);
            self.record_final_failure(token, None);
        } else if let Some((segment, token)) = self.last_jump {
            self.record_final_failure(
                token,
                segment.site.map(|site| site + u64::from(segment.last.offset)),
            );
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
            match operation.kind {
                OperationKind::LibraryStore => {
                    inputs = self.library_store(tokens, inputs, address, operation.size.into())
                }
                OperationKind::WatchedJoin
                | OperationKind::WatchedLoad
                | OperationKind::WatchedStore => {
                    let probe = self.detectors.probes.get(operation.probe);
                    probe.count();
                    let mut alarm = probe.standing_alarm;
                    if operation.kind != OperationKind::WatchedJoin {
                        alarm |= self.detectors.access(operation.probe, address);
                    }
                    inputs = tokens.mark(
                        inputs,
                        self.thread.current.control,
                        self.event(operation.probe, alarm),
                    );
                }
                _ => {}
            }
            if operation.kind.is_load() {
                inputs = self.load(tokens, inputs, address, operation.size);
            }
            if !operation.kind.is_store() {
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

    /// Joins the last branch of each function from here out to the user's. One of those branches
    /// decided to abort or exit.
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
        if self.failure.awaits(FailureKind::Abort) {
            let token = self.checks(tokens);
            self.record_final_failure(token, None);
        }
    }

    pub(super) fn panicked<T: Tokens>(&mut self, tokens: &mut T) {
        if self.failure.awaits(FailureKind::Abort) || self.failure.awaits(FailureKind::Exit) {
            let token = self.checks(tokens);
            self.failure.has_panicked = true;
            self.record_final_failure(token, None);
        }
    }

    /// Output that is missing at the end is blamed on whatever led to the exit.
    pub(super) fn exiting<T: Tokens>(&mut self, tokens: &mut T) {
        if self.failure.awaits(FailureKind::Exit) || self.failure.awaits(FailureKind::Output) {
            let checks = self.checks(tokens);
            let status = tokens.join(checks, *self.thread.token(RDI));
            let token = tokens.join(status, self.failure.token);
            self.record_failure(token, None);
        }
    }

    #[cold]
    pub(super) fn note_late_branch<T: Tokens>(&mut self, tokens: &mut T, probe: u32, token: Token) {
        let depth = self.thread.callers.len();
        if depth < self.failure.loop_depth {
            self.failure.loop_depth = depth;
            let site = self.detectors.probes.get(probe).site;
            self.record_failure(token, Some(site));
        } else if depth == self.failure.loop_depth {
            self.failure.token = tokens.join(self.failure.token, token);
        }
    }

    /// Handles a system call that may write output. Returns true once the first wrong byte is
    /// written and cannot be overwritten, so that the run can end.
    pub(super) fn wrote<T: Tokens>(
        &mut self,
        tokens: &mut T,
        number: u64,
        arguments: [u64; 6],
        written: u64,
    ) -> bool {
        let [file, data, count, position, ..] = arguments;
        let is_output = self.failure.failure_kind == Some(FailureKind::Output)
            && matches!(number, WRITE | PWRITE | WRITEV);
        if !is_output || !linux::is_same_file(file, &self.failure.output) {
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
            match self.failure.offset {
                Some(wrong) if place == wrong => self.record_final_failure(token, None),
                // Should the output end early, its last byte is the nearest there is.
                Some(wrong) if place + 1 != wrong || self.failure.is_final => {}
                _ => self.failure.token = tokens.join(self.failure.token, token),
            }
        }
        self.failure.is_final && file == STANDARD_OUTPUT
    }
}
