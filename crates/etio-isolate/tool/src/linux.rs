//! The tool's own system calls, which bypass Valgrind and are invisible to the program.

use alloc::vec::Vec;
use core::arch::asm;

pub(crate) const READ: u64 = 0;
pub(crate) const WRITE: u64 = 1;
const OPEN: u64 = 2;
const CLOSE: u64 = 3;
const STAT: u64 = 4;
const FSTAT: u64 = 5;
const LSEEK: u64 = 8;
const SIGPROCMASK: u64 = 14;
pub(crate) const PWRITE: u64 = 18;
pub(crate) const WRITEV: u64 = 20;
const DUP2: u64 = 33;
const GETPID: u64 = 39;
pub(crate) const CLONE: u64 = 56;
pub(crate) const FORK: u64 = 57;
pub(crate) const VFORK: u64 = 58;
pub(crate) const EXECVE: u64 = 59;
const WAIT4: u64 = 61;
pub(crate) const KILL: u64 = 62;
const CHDIR: u64 = 80;
pub(crate) const GETTIMEOFDAY: u64 = 96;
const PRCTL: u64 = 157;
const SETRLIMIT: u64 = 160;
pub(crate) const TIME: u64 = 201;
pub(crate) const CLOCK_GETTIME: u64 = 228;
const EXIT_GROUP: u64 = 231;
pub(crate) const TGKILL: u64 = 234;
pub(crate) const GETRANDOM: u64 = 318;

pub(crate) const STANDARD_OUTPUT: u64 = 1;

pub(crate) const FOR_READING: u64 = 0;
pub(crate) const FOR_WRITING: u64 = 0o1101;
pub(crate) const FOR_APPENDING: u64 = 0o2101;

pub(crate) enum Resource {
    FileSize = 1,
    CoreSize = 4,
}

/// Makes a system call. It is private, because its callers must pass only valid pointers.
fn call(number: u64, [a, b, c, d]: [u64; 4]) -> i64 {
    let result;
    // SAFETY: the kernel touches only the buffers that the arguments name, and these registers.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

fn terminated(text: &[u8]) -> Vec<u8> {
    [text, b"\0"].concat()
}

pub(crate) struct File(u64);

impl File {
    pub(crate) fn open(path: &[u8], flags: u64) -> Option<Self> {
        let path = terminated(path);
        call(OPEN, [path.as_ptr() as u64, flags, 0o600, 0]).try_into().ok().map(Self)
    }

    pub(crate) fn read(&self, buffer: &mut [u8]) -> usize {
        call(READ, [self.0, buffer.as_mut_ptr() as u64, buffer.len() as u64, 0]).max(0) as usize
    }

    pub(crate) fn write(&self, mut bytes: &[u8]) {
        while let count @ 1.. = call(WRITE, [self.0, bytes.as_ptr() as u64, bytes.len() as u64, 0])
        {
            bytes = &bytes[count as usize..];
        }
    }

    pub(crate) fn become_stream(self, stream: u64) {
        call(DUP2, [self.0, stream, 0, 0]);
    }
}

impl Drop for File {
    fn drop(&mut self) {
        call(CLOSE, [self.0, 0, 0, 0]);
    }
}

/// The content of a file. Empty if it cannot be read.
pub(crate) fn read(path: &[u8]) -> Vec<u8> {
    let mut all = Vec::new();
    let mut buffer = [0; 4096];
    if let Some(file) = File::open(path, FOR_READING) {
        while let count @ 1.. = file.read(&mut buffer) {
            all.extend_from_slice(&buffer[..count]);
        }
    }
    all
}

pub(crate) fn write(path: &[u8], bytes: &[u8]) {
    File::open(path, FOR_WRITING).inspect(|file| file.write(bytes));
}

pub(crate) fn is_same_file(descriptor: u64, path: &[u8]) -> bool {
    let identity = |number, subject| {
        let mut status = [0_u64; 18];
        (call(number, [subject, status.as_mut_ptr() as u64, 0, 0]) == 0)
            .then(|| (status[0], status[1]))
    };
    let path = terminated(path);
    identity(FSTAT, descriptor).is_some_and(|it| Some(it) == identity(STAT, path.as_ptr() as u64))
}

pub(crate) fn position(descriptor: u64) -> u64 {
    call(LSEEK, [descriptor, 0, 1, 0]).max(0) as u64
}

pub(crate) fn enter(dir: &[u8]) {
    let dir = terminated(dir);
    call(CHDIR, [dir.as_ptr() as u64, 0, 0, 0]);
}

pub(crate) fn limit(resource: Resource, max: u64) {
    let limits = [max, max];
    call(SETRLIMIT, [resource as u64, limits.as_ptr() as u64, 0, 0]);
}

/// Returns the CPU time that this process has used.
pub(crate) fn milliseconds() -> u64 {
    const PROCESS_CLOCK: u64 = 2;
    let mut time = [0_u64; 2];
    call(CLOCK_GETTIME, [PROCESS_CLOCK, time.as_mut_ptr() as u64, 0, 0]);
    time[0] * 1000 + time[1] / 1_000_000
}

pub(crate) fn process_id() -> u64 {
    call(GETPID, [0; 4]) as u64
}

/// Makes this process a subreaper, so that orphaned descendants become its children.
pub(crate) fn adopt_orphans() {
    const SET_CHILD_SUBREAPER: u64 = 36;
    call(PRCTL, [SET_CHILD_SUBREAPER, 1, 0, 0]);
}

pub(crate) fn wait(child: u64) -> u32 {
    let mut status = 0_u32;
    call(WAIT4, [child, &raw mut status as u64, 0, 0]);
    status
}

pub(crate) fn kill(process: u64) {
    call(KILL, [process, 9, 0, 0]);
}

pub(crate) fn execute(program: &[u8], argv: &[Vec<u8>], environment: &[Vec<u8>]) -> ! {
    let list = |texts: &[Vec<u8>]| -> Vec<u64> {
        texts.iter().map(|text| terminated(text).leak().as_ptr() as u64).chain([0]).collect()
    };
    let program = terminated(program);
    let argv = list(argv);
    let environment = list(environment);
    // Valgrind blocks nearly every signal, and the new program would inherit that mask through
    // `execve`, so it is cleared first.
    const SET_MASK: u64 = 2;
    let no_signals = 0_u64;
    call(SIGPROCMASK, [SET_MASK, &raw const no_signals as u64, 0, 8]);
    call(EXECVE, [program.as_ptr() as u64, argv.as_ptr() as u64, environment.as_ptr() as u64, 0]);
    exit(127)
}

pub(crate) fn exit(status: u64) -> ! {
    loop {
        call(EXIT_GROUP, [status, 0, 0, 0]);
    }
}
