//! The core of etio's Valgrind tool. The code that needs Valgrind's headers is in the C shim, in
//! `../shim`.
//!
//! The [`server`] forks a process for each [`run`]. A [`plain`] run counts blocks, and may mutate
//! one instruction. A run under [`watch`] checks instructions for anomalies, and uses taint
//! tracking to find where values come from. This file has the functions that the shim calls.
//!
//! A *site* identifies an instruction across runs. A *step* is one executed instruction. Code is
//! the user's *own* if it was compiled from their sources, and otherwise belongs to a *library*.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![no_std]
#![allow(unsafe_code, reason = "it shares memory with Valgrind and the program")]

extern crate alloc;

mod buffer;
mod determinism;
mod layout;
mod linux;
mod messages;
mod plain;
mod run;
mod server;
mod statement;
mod steps;
mod valgrind;
mod watch;
mod wire;

use alloc::boxed::Box;
use core::ffi::{CStr, c_char};
use core::ptr::null_mut;

use buffer::Buffer;
use messages::Hook;
use run::Run;
use server::Dir;
use statement::Block;
use steps::STEPS_LEFT;
use valgrind::Global;
use watch::{Segment, Watch};

static RUN: Global<*mut Run> = Global::new(null_mut());

/// The state of this process's run. Each function below uses the reference only until it returns,
/// and none calls another meanwhile, so there are never two references.
fn current_run() -> &'static mut Run {
    // SAFETY: `etio_start` has set `RUN`, and Valgrind runs one thread at a time.
    unsafe { &mut *RUN.get() }
}

fn if_watching(act: impl FnOnce(&mut Watch)) {
    // `RUN` may still be null, because Valgrind maps and unmaps memory before it starts the tool.
    if !RUN.get().is_null()
        && let Some(watch) = &mut current_run().watch
    {
        act(watch);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn etio_start(dir: *const c_char) {
    // SAFETY: the shim passes an argument of the command line, which is a C string.
    let dir = Dir(unsafe { CStr::from_ptr(dir) }.to_bytes().to_vec());
    RUN.set(Box::into_raw(Box::new(Run::new(dir))));
}

#[unsafe(no_mangle)]
extern "C" fn etio_serve() {
    let dir = current_run().dir.clone();
    let (request, milliseconds) = server::serve(&dir);
    current_run().begin(request, milliseconds);
}

#[unsafe(no_mangle)]
extern "C" fn etio_plan(block: &mut Block) {
    current_run().plan(block);
}

#[unsafe(no_mangle)]
extern "C" fn etio_run(segment: &'static Segment, first: u64, second: u64) {
    if let Some(watch) = &mut current_run().watch {
        watch.run(segment, first, second);
    }
    STEPS_LEFT.set(STEPS_LEFT.get() - i64::from(segment.steps));
    if STEPS_LEFT.get() < 0 {
        current_run().stop();
    }
}

#[unsafe(no_mangle)]
extern "C" fn etio_hook(hook: usize, first: u64, second: u64, third: u64) {
    if_watching(|watch| watch.entered(Hook::ALL[hook - 1], [first, second, third]));
}

#[unsafe(no_mangle)]
extern "C" fn etio_alter(is_taken: u64, is_equal: u64) -> u64 {
    current_run().plain.mutate(is_taken != 0, is_equal != 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn etio_out_of_steps() {
    current_run().stop();
}

#[unsafe(no_mangle)]
extern "C" fn etio_undecoded(address: u64) {
    current_run().note_undecoded(address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_resumed(thread: u32) {
    if_watching(|watch| watch.switch_to(thread));
}

#[unsafe(no_mangle)]
extern "C" fn etio_paused(address: u64) {
    current_run().paused(address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_caught(signal: i32, address: u64) {
    current_run().caught(signal as u8, address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_before_syscall(number: u32, arguments: &[u64; 6]) {
    current_run().before_syscall(number.into(), *arguments);
}

#[unsafe(no_mangle)]
extern "C" fn etio_after_syscall(number: u32, arguments: &[u64; 6], result: i64) {
    if let Ok(result) = result.try_into() {
        current_run().after_syscall(number.into(), *arguments, result);
    }
}

#[unsafe(no_mangle)]
extern "C" fn etio_written(address: u64, size: u64) {
    if_watching(|watch| watch.kernel_wrote(address, size));
}

#[unsafe(no_mangle)]
extern "C" fn etio_unmapped(address: u64, size: u64) {
    if_watching(|watch| watch.unmapped(address, size));
}

#[unsafe(no_mangle)]
extern "C" fn etio_buffer_announced(start: u64, end: u64) {
    current_run().stdout = Some(Buffer { start, end });
}

#[unsafe(no_mangle)]
extern "C" fn etio_finish() {
    current_run().finish();
}
