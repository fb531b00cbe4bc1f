//! The core of etio's Valgrind tool. The shim beside it holds all that knows Valgrind's headers.
//!
//! The [`server`] forks a process for each [`trial`]. That is either [`plain`], and may alter an
//! instruction, or under [`watch`] of the detectors, with tokens on its values. This file has the
//! functions that the shim calls.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![no_std]
#![allow(unsafe_code, reason = "it shares memory with Valgrind and the program")]

extern crate alloc;

mod buffer;
mod chance;
mod layout;
mod linux;
mod messages;
mod plain;
mod server;
mod statement;
mod trial;
mod valgrind;
mod watch;
mod wire;

use alloc::boxed::Box;
use core::ffi::{CStr, c_char};
use core::ptr::null_mut;

use buffer::Buffer;
use messages::Hook;
use server::Dir;
use statement::Block;
use trial::{STEPS_LEFT, Trial};
use valgrind::Global;
use watch::{Segment, Watch};

static TRIAL: Global<*mut Trial> = Global::new(null_mut());

/// Each function below holds it only until it returns, and none calls another meanwhile.
fn trial() -> &'static mut Trial {
    // SAFETY: `etio_start` has set it, and Valgrind runs one thread at a time.
    unsafe { &mut *TRIAL.get() }
}

fn if_watching(act: impl FnOnce(&mut Watch)) {
    // Valgrind maps and unmaps memory before it starts the tool.
    if !TRIAL.get().is_null()
        && let Some(watch) = &mut trial().watch
    {
        act(watch);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn etio_start(dir: *const c_char) {
    // SAFETY: it is a word of the command line.
    let dir = Dir(unsafe { CStr::from_ptr(dir) }.to_bytes().to_vec());
    TRIAL.set(Box::into_raw(Box::new(Trial::new(dir))));
}

#[unsafe(no_mangle)]
extern "C" fn etio_serve() {
    let dir = trial().dir.clone();
    let (order, milliseconds) = server::serve(&dir);
    trial().begin(order, milliseconds);
}

#[unsafe(no_mangle)]
extern "C" fn etio_plan(block: &mut Block) {
    trial().plan(block);
}

#[unsafe(no_mangle)]
extern "C" fn etio_run(segment: &'static Segment, first: u64, second: u64) {
    if let Some(watch) = &mut trial().watch {
        watch.run(segment, first, second);
    }
    STEPS_LEFT.set(STEPS_LEFT.get() - i64::from(segment.steps));
    if STEPS_LEFT.get() < 0 {
        trial().stop();
    }
}

#[unsafe(no_mangle)]
extern "C" fn etio_hook(hook: usize, first: u64, second: u64, third: u64) {
    if_watching(|watch| watch.entered(Hook::ALL[hook - 1], [first, second, third]));
}

#[unsafe(no_mangle)]
extern "C" fn etio_alter(is_taken: u64, is_equal: u64) -> u64 {
    trial().plain.alter(is_taken != 0, is_equal != 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn etio_out_of_steps() {
    trial().stop();
}

#[unsafe(no_mangle)]
extern "C" fn etio_undecoded(address: u64) {
    trial().note_undecoded(address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_resumed(thread: u32) {
    if_watching(|watch| watch.switch_to(thread));
}

#[unsafe(no_mangle)]
extern "C" fn etio_paused(address: u64) {
    trial().paused(address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_caught(signal: i32, address: u64) {
    trial().caught(signal as u8, address);
}

#[unsafe(no_mangle)]
extern "C" fn etio_before_syscall(number: u32, arguments: &[u64; 6]) {
    trial().before_syscall(number.into(), *arguments);
}

#[unsafe(no_mangle)]
extern "C" fn etio_after_syscall(number: u32, arguments: &[u64; 6], result: i64) {
    if let Ok(result) = result.try_into() {
        trial().after_syscall(number.into(), *arguments, result);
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
    trial().stdout = Some(Buffer { start, end });
}

#[unsafe(no_mangle)]
extern "C" fn etio_finish() {
    trial().finish();
}
