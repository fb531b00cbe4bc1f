//! Handles the interpreter's call, return and line events, from `sys.monitoring` or from a trace
//! function.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::python::*;
use crate::recorder::{Code, Frame, Recorder};

pub(crate) static SLOT: OnceLock<CodeSlot> = OnceLock::new();
pub(crate) static CLASSIFY: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
/// This lock is never contended: it is only taken while holding the GIL, and no Python code that
/// could release the GIL runs while it is held.
pub(crate) static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

thread_local! {
    static STACK: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

/// A Python exception is pending, and must be propagated to the program.
pub(crate) struct Raised;

pub(crate) fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    RECORDER.lock().ok()?.as_mut().map(action)
}

fn with_stack(action: impl FnOnce(&mut Recorder, &mut Vec<Frame>)) {
    // The thread-local stack is already gone in a thread that is being torn down.
    let _ =
        STACK.try_with(|stack| with_recorder(|recorder| action(recorder, &mut stack.borrow_mut())));
}

pub(crate) unsafe fn enter(code: Object) -> Result<(), Raised> {
    // SAFETY: the caller passes a code object.
    let classification = unsafe { classify_code(code)? };
    with_stack(|recorder, stack| {
        recorder.enter(stack, Code { address: code as usize, classification })
    });
    Ok(())
}

pub(crate) fn leave(code: Object) {
    with_stack(|recorder, stack| recorder.leave(stack, code as usize));
}

/// Calls `number` only for project code, because finding a line number can be slow.
pub(crate) unsafe fn line(code: Object, number: impl FnOnce() -> u32) {
    // SAFETY: the caller passes a code object.
    if let Some(classification @ 1..) = SLOT.get().and_then(|slot| unsafe { slot.get(code) }) {
        let number = number();
        with_recorder(|recorder| {
            recorder.line(Code { address: code as usize, classification }, number)
        });
    }
}

/// Calls `Catalog.classify` the first time, and caches the result in the code object.
unsafe fn classify_code(code: Object) -> Result<u32, Raised> {
    let Some(slot) = SLOT.get() else { return Ok(0) };
    let classify = CLASSIFY.load(Relaxed);
    // SAFETY: the caller passes a code object, and `start` took a reference to `classify`.
    unsafe {
        if let Some(classification) = slot.get(code) {
            return Ok(classification);
        }
        if classify.is_null() {
            return Ok(0);
        }
        let answer = PyObject_CallFunctionObjArgs(classify, code, null_mut::<Object>());
        if answer.is_null() {
            // Ignore a `RecursionError`, since the probe's own call must not make the program fail.
            // Any other exception comes from a signal handler that happened to run during the call,
            // and belongs to the program.
            if PyErr_ExceptionMatches(PyExc_RecursionError) == 0 {
                return Err(Raised);
            }
            PyErr_Clear();
            return Ok(0);
        }
        let classification = PyLong_AsLong(answer) as u32;
        Py_DecRef(answer);
        slot.set(code, classification);
        Ok(classification)
    }
}
