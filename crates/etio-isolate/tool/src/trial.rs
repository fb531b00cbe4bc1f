//! One run of the program, from the order to the report.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::mem::take;

use crate::buffer::Buffer;
use crate::chance::Chance;
use crate::layout::Layout;
use crate::linux::{self, CLONE, EXECVE, FORK, KILL, STANDARD_OUTPUT, TGKILL, VFORK};
use crate::messages::{Mode, Order, Plan, Report};
use crate::plain::Plain;
use crate::server::Dir;
use crate::statement::Block;
use crate::valgrind::{Global, file_at, is_readable, shim_discard};
use crate::watch::Watch;

const CLONE_THREAD: u64 = 0x10000;
const SIGABRT: u64 = 6;
/// SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FATAL_SIGNALS: [u8; 5] = [4, 6, 7, 8, 11];

#[unsafe(export_name = "etio_steps_left")]
pub(crate) static STEPS_LEFT: Global<i64> = Global::new(i64::MAX);
static MAX_STEPS: Global<i64> = Global::new(i64::MAX);

/// The instructions executed since the program's entry.
pub(crate) fn steps() -> u64 {
    step_at(STEPS_LEFT.get())
}

pub(crate) fn step_at(steps_left: i64) -> u64 {
    (MAX_STEPS.get() - steps_left) as u64
}

pub(crate) struct Trial {
    pub(crate) dir: Dir,
    pub(crate) plain: Plain,
    pub(crate) watch: Option<Box<Watch>>,
    pub(crate) stdout: Option<Buffer>,
    layout: Layout,
    chance: Chance,
    report: Report,
    /// The process that the order was for, unless this is the server or a child of the program.
    is_subject: bool,
    translated: Vec<u64>,
    undecoded: Vec<u64>,
    stopped_at: u64,
}

impl Trial {
    pub(crate) fn new(dir: Dir) -> Self {
        let Plan { mode, epoch, modules, invariants } =
            dir.read("plan").expect("etio wrote a plan");
        Self {
            dir,
            plain: Plain::new(),
            watch: (mode != Mode::Plain).then(|| Box::new(Watch::new(mode, invariants))),
            stdout: None,
            layout: Layout::new(modules),
            chance: Chance::new(epoch),
            report: Report::default(),
            is_subject: false,
            translated: Vec::new(),
            undecoded: Vec::new(),
            stopped_at: 0,
        }
    }

    pub(crate) fn begin(&mut self, order: Order, milliseconds: u64) {
        (self.is_subject, self.report.milliseconds) = (true, milliseconds);
        MAX_STEPS.set(order.max_steps.min(i64::MAX as u64 / 2) as i64);
        STEPS_LEFT.set(MAX_STEPS.get());
        self.plain.alteration = order.alteration;
        if let Some(address) = order.alteration.and_then(|it| self.layout.address_of(it.site)) {
            shim_discard(address);
        }
        if let (Some(watch), Some(pursuit)) = (&mut self.watch, order.pursuit) {
            watch.pursue(pursuit, order.max_steps);
        }
    }

    pub(crate) fn plan(&mut self, block: &mut Block) {
        let address = block.address();
        if self.is_subject {
            self.translated.push(address);
            self.report.last_discovery = steps();
        }
        let place = self.layout.meet(address);
        (block.site, block.is_own) = (place.site.unwrap_or(0), place.site.is_some());
        match &mut self.watch {
            Some(watch) => watch.plan(block, &place, &self.layout),
            None => self.plain.plan(block),
        }
    }

    pub(crate) fn note_undecoded(&mut self, address: u64) {
        const UD2: [u8; 2] = [0x0f, 0x0b];
        // SAFETY: it is readable.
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
            (self.report.caught, self.stopped_at) = (Some(signal), address);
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
            // Nothing of the tool is left after it, unless it fails.
            EXECVE if is_readable(first, 1) => {
                // SAFETY: the program passes it to the kernel as a string.
                let path = unsafe { CStr::from_ptr(first as *const _) }.to_bytes().to_vec();
                self.send(Report { executed: Some(path), ..Report::default() });
            }
            KILL | TGKILL if first == linux::process_id() => {
                let signal = if number == KILL { second } else { third };
                if let Some(watch) = self.watch.as_mut().filter(|_| signal == SIGABRT) {
                    watch.aborted();
                }
            }
            // An altered program may have any number in place of its child's.
            KILL | TGKILL if self.plain.has_altered() => self.stop(),
            _ => {}
        }
    }

    pub(crate) fn after_syscall(&mut self, number: u64, arguments: [u64; 6], result: u64) {
        self.chance.pin(number, arguments, result);
        if matches!(number, CLONE | FORK | VFORK) && result == 0 {
            (self.is_subject, self.plain.alteration) = (false, None);
            STEPS_LEFT.set(i64::MAX / 2);
        }
        let watch = self.watch.as_mut().filter(|_| self.is_subject);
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
        if !self.is_subject {
            return;
        }
        let mut report = take(&mut self.report);
        report.steps = steps();
        report.stop = file_at(self.stopped_at).map(|(path, offset)| (path.to_vec(), offset));
        report.is_undecoded = self.undecoded.contains(&self.stopped_at);
        report.unflushed = self.unflushed();
        report.files = take(&mut self.layout.files);
        match &mut self.watch {
            Some(watch) => report.findings = watch.conclude(self.stopped_at),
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
        if self.is_subject {
            self.dir.write("report", &report);
        }
    }
}
