//! One run of the program, from the request to the report.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::mem::take;

use crate::buffer::Buffer;
use crate::determinism::Determinism;
use crate::layout::Layout;
use crate::linux::{self, CLONE, EXECVE, FORK, KILL, STANDARD_OUTPUT, TGKILL, VFORK};
use crate::messages::{Mode, Plan, Report, RunRequest};
use crate::plain::Plain;
use crate::server::Dir;
use crate::statement::Block;
use crate::steps::{MAX_STEPS, STEPS_LEFT, steps};
use crate::valgrind::{file_at, is_readable, shim_discard};
use crate::watch::Watch;

const CLONE_THREAD: u64 = 0x10000;
const SIGABRT: u64 = 6;
/// These are SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FATAL_SIGNALS: [u8; 5] = [4, 6, 7, 8, 11];

pub(crate) struct Run {
    pub(crate) dir: Dir,
    pub(crate) plain: Plain,
    pub(crate) watch: Option<Box<Watch>>,
    pub(crate) stdout: Option<Buffer>,
    layout: Layout,
    determinism: Determinism,
    report: Report,
    /// Whether this is the process that the request was for, and not the server or a child of the
    /// program.
    is_requested_process: bool,
    translated: Vec<u64>,
    undecoded: Vec<u64>,
    stopped_at: u64,
}

impl Run {
    pub(crate) fn new(dir: Dir) -> Self {
        let Plan { mode, epoch, modules, invariants } =
            dir.read("plan").expect("etio wrote a plan");
        Self {
            dir,
            plain: Plain::new(),
            watch: (mode != Mode::Plain).then(|| Box::new(Watch::new(mode, invariants))),
            stdout: None,
            layout: Layout::new(modules),
            determinism: Determinism::new(epoch),
            report: Report::default(),
            is_requested_process: false,
            translated: Vec::new(),
            undecoded: Vec::new(),
            stopped_at: 0,
        }
    }

    pub(crate) fn begin(&mut self, request: RunRequest, milliseconds: u64) {
        self.is_requested_process = true;
        self.report.milliseconds = milliseconds;
        MAX_STEPS.set(request.max_steps.min(i64::MAX as u64 / 2) as i64);
        STEPS_LEFT.set(MAX_STEPS.get());
        self.plain.mutation = request.mutation;
        if let Some(address) = request.mutation.and_then(|it| self.layout.address_of(it.site)) {
            shim_discard(address);
        }
        if let (Some(watch), Some(trace)) = (&mut self.watch, request.trace) {
            watch.start_trace(trace, request.max_steps);
        }
    }

    pub(crate) fn plan(&mut self, block: &mut Block) {
        let address = block.address();
        if self.is_requested_process {
            self.translated.push(address);
            self.report.last_discovery = steps();
        }
        let place = self.layout.look_up(address);
        block.site = place.site.unwrap_or(0);
        block.is_own = place.site.is_some();
        match &mut self.watch {
            Some(watch) => watch.plan(block, &place, &self.layout),
            None => self.plain.plan(block),
        }
    }

    pub(crate) fn note_undecoded(&mut self, address: u64) {
        const UD2: [u8; 2] = [0x0f, 0x0b];
        // SAFETY: the two bytes are read only if `is_readable` accepts them.
        if !is_readable(address, 2) || unsafe { *(address as *const [u8; 2]) } != UD2 {
            self.undecoded.push(address);
        }
    }

    pub(crate) fn paused(&mut self, address: u64) {
        if self.report.caught.is_none() {
            self.stopped_at = address;
        }
    }

    pub(crate) fn caught(&mut self, signal: u8, address: u64) {
        if FATAL_SIGNALS.contains(&signal) && self.report.caught.is_none() {
            self.report.caught = Some(signal);
            self.stopped_at = address;
            let printed = linux::position(STANDARD_OUTPUT) + self.unflushed().len() as u64;
            self.report.before_handler = Some((self.plain.counts(), printed));
            if let Some(watch) = &mut self.watch {
                watch.faulted(address);
            }
        }
    }

    pub(crate) fn before_syscall(&mut self, number: u64, [first, second, third, ..]: [u64; 6]) {
        match number {
            CLONE if first & CLONE_THREAD != 0 => self.report.has_threads = true,
            CLONE | FORK | VFORK => self.report.has_forked = true,
            // A successful `execve` replaces the tool too, so the report must be sent before it.
            EXECVE if is_readable(first, 1) => {
                // SAFETY: the program is passing this pointer to `execve`, so it points to a C
                // string.
                let path = unsafe { CStr::from_ptr(first as *const _) }.to_bytes().to_vec();
                self.send(Report { executed: Some(path), ..Report::default() });
            }
            KILL | TGKILL if first == linux::process_id() => {
                let signal = if number == KILL { second } else { third };
                if let Some(watch) = self.watch.as_mut().filter(|_| signal == SIGABRT) {
                    watch.aborted();
                }
            }
            // A mutation can turn a child's process id into any number, so a mutated program is
            // stopped before it can signal another process.
            KILL | TGKILL if self.plain.has_mutated() => self.stop(),
            _ => {}
        }
    }

    pub(crate) fn after_syscall(&mut self, number: u64, arguments: [u64; 6], result: u64) {
        self.determinism.replace_result(number, arguments, result);
        if matches!(number, CLONE | FORK | VFORK) && result == 0 {
            self.is_requested_process = false;
            self.plain.mutation = None;
            STEPS_LEFT.set(i64::MAX / 2);
        }
        let watch = self.watch.as_mut().filter(|_| self.is_requested_process);
        if watch.is_some_and(|watch| watch.is_done_after_syscall(number, arguments, result)) {
            self.finish();
            linux::exit(0);
        }
    }

    pub(crate) fn stop(&mut self) -> ! {
        self.report.is_out_of_steps = true;
        self.finish();
        linux::exit(0)
    }

    pub(crate) fn finish(&mut self) {
        if !self.is_requested_process {
            return;
        }
        let mut report = take(&mut self.report);
        report.steps = steps();
        report.stop = file_at(self.stopped_at).map(|(path, offset)| (path.to_vec(), offset));
        report.is_undecoded = self.undecoded.contains(&self.stopped_at);
        report.unflushed = self.unflushed();
        report.files = take(&mut self.layout.files);
        match &mut self.watch {
            Some(watch) => report.observations = watch.conclude(self.stopped_at),
            None => self.plain.report(&mut report),
        }
        report.milliseconds += linux::milliseconds();
        self.dir.write("translated", &self.translated);
        self.send(report);
    }

    fn unflushed(&self) -> Vec<u8> {
        self.stdout.as_ref().and_then(Buffer::content).unwrap_or_default()
    }

    fn send(&self, report: Report) {
        if self.is_requested_process {
            self.dir.write("report", &report);
        }
    }
}
