//! The three events that the interpreter reports, by either of its mechanisms.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::python::*;
use crate::recorder::{Code, Frame, Recorder};

pub(crate) static SLOT: OnceLock<CodeSlot> = OnceLock::new();
pub(crate) static CLASSIFY: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
/// Locked only under the GIL and never around Python code, so nobody ever waits for it.
pub(crate) static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

thread_local! {
    static STACK: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

/// A Python exception is set, and must reach the program.
pub(crate) struct Raised;

pub(crate) fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    RECORDER.lock().ok()?.as_mut().map(action)
}

fn with_stack(action: impl FnOnce(&mut Recorder, &mut Vec<Frame>)) {
    // A thread that is being torn down has no stack any more.
    let _ =
        STACK.try_with(|stack| with_recorder(|recorder| action(recorder, &mut stack.borrow_mut())));
}

pub(crate) unsafe fn enter(code: Object) -> Result<(), Raised> {
    // SAFETY: the caller passes a code object.
    let class = unsafe { class_of(code)? };
    with_stack(|recorder, stack| recorder.enter(stack, Code { address: code as usize, class }));
    Ok(())
}

pub(crate) fn leave(code: Object) {
    with_stack(|recorder, stack| recorder.leave(stack, code as usize));
}

/// Asks for the line's number only in the project's code, since that can take a search.
pub(crate) unsafe fn line(code: Object, number: impl FnOnce() -> u32) {
    // SAFETY: the caller passes a code object.
    if let Some(class @ 1..) = SLOT.get().and_then(|slot| unsafe { slot.get(code) }) {
        let number = number();
        with_recorder(|recorder| recorder.line(Code { address: code as usize, class }, number));
    }
}

/// Asks the Python half, once for each code object.
unsafe fn class_of(code: Object) -> Result<u32, Raised> {
    let (Some(slot), classify) = (SLOT.get(), CLASSIFY.load(Relaxed)) else { return Ok(0) };
    // SAFETY: the caller passes a code object, and `start` took a reference to `classify`.
    unsafe {
        if let Some(class) = slot.get(code) {
            return Ok(class);
        }
        if classify.is_null() {
            return Ok(0);
        }
        let answer = PyObject_CallFunctionObjArgs(classify, code, null_mut::<Object>());
        if answer.is_null() {
            // Our own call must not be what exhausts the program's recursion limit. Anything else
            // comes from a signal handler that happened to run just now.
            if PyErr_ExceptionMatches(PyExc_RecursionError) == 0 {
                return Err(Raised);
            }
            PyErr_Clear();
            return Ok(0);
        }
        let class = PyLong_AsLong(answer) as u32;
        Py_DecRef(answer);
        slot.set(code, class);
        Ok(class)
    }
}
