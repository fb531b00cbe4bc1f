//! Events on CPython 3.8 to 3.11, where a thread has room for one trace function only.
//!
//! coverage.py, debuggers and doctest want that slot too. So the probe steps in front of whoever
//! holds it and passes every event on, leaving `sys.gettrace()` as it was. An audit hook tells when
//! the slot is about to be taken, and a profile function that fires once takes it back.
//!
//! Any trace function makes these versions run at half their speed. So a thread can leave the slot
//! empty until the same hook tells that it is about to execute a module of the project.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::events;
use crate::python::*;

const CALL: c_int = 0;
const LINE: c_int = 2;
const RETURN: c_int = 3;

/// Every version's thread state is longer than this, and has both slots within it.
const SEARCHED_WORDS: usize = 16;

/// The word of the thread state that holds the profile function. The trace function is next.
static PROFILE_WORD: OnceLock<usize> = OnceLock::new();

thread_local! {
    static DISPLACED: Cell<Option<TraceFn>> = const { Cell::new(None) };
    static ATTACHING: Cell<bool> = const { Cell::new(false) };
    /// While the thread is suspended: the function that tells whether a code object is the project's.
    static IS_OWN_CODE: Cell<Option<Object>> = const { Cell::new(None) };
}

/// Finds the slots by looking for a function just put there, which needs no table of layouts.
pub(crate) unsafe fn install() -> Option<()> {
    // SAFETY: the search stays within the thread state.
    unsafe {
        PyEval_SetProfile(Some(take_back), null_mut());
        let state = PyThreadState_Get();
        let word = (0..SEARCHED_WORDS).find(|&word| *state.add(word) == address(take_back));
        PyEval_SetProfile(None, null_mut());
        PROFILE_WORD.set(word?).ok()?;
        PySys_AddAuditHook(audit, null_mut());
        attach();
    }
    Some(())
}

/// Puts the probe in front on this thread.
pub(crate) unsafe fn attach() {
    // SAFETY: `install` found the slots, and the GIL guards them.
    unsafe {
        let Some((profile, trace)) = slots() else { return };
        IS_OWN_CODE.set(None);
        if (*profile).map(address) == Some(address(take_back)) {
            PyEval_SetProfile(None, null_mut());
        }
        match *trace {
            Some(holder) if address(holder) == address(on_event) => {}
            Some(holder) => {
                DISPLACED.set(Some(holder));
                *trace = Some(on_event);
            }
            None => {
                DISPLACED.set(None);
                set_trace(Some(on_event));
            }
        }
    }
}

/// Stops tracing this thread until it is attached again, or executes code that `is_own_code` accepts.
/// That function must live for ever. A slot that another tool uses too stays as it is.
pub(crate) unsafe fn suspend(is_own_code: Object) {
    // SAFETY: `install` found the slots, and the GIL guards them.
    unsafe {
        let holder = slots().and_then(|(_, trace)| *trace);
        if holder.map(address) == Some(address(on_event)) && DISPLACED.get().is_none() {
            set_trace(None);
            IS_OWN_CODE.set(Some(is_own_code));
        }
    }
}

unsafe fn set_trace(function: Option<TraceFn>) {
    ATTACHING.set(true);
    // SAFETY: the caller holds the GIL.
    unsafe { PyEval_SetTrace(function, null_mut()) };
    ATTACHING.set(false);
}

fn address(function: TraceFn) -> usize {
    function as usize
}

unsafe fn slots() -> Option<(*mut Option<TraceFn>, *mut Option<TraceFn>)> {
    // SAFETY: both words lie within the thread state.
    unsafe {
        let profile = PyThreadState_Get().add(*PROFILE_WORD.get()?);
        Some((profile.cast(), profile.add(1).cast()))
    }
}

unsafe extern "C" fn on_event(
    argument: Object,
    frame: Object,
    what: c_int,
    value: Object,
) -> c_int {
    // SAFETY: CPython passes a live frame, and `argument` is still the displaced function's own.
    unsafe {
        if record(frame, what) < 0 {
            return -1;
        }
        let Some(displaced) = DISPLACED.get() else { return 0 };
        let status = displaced(argument, frame, what, value);
        if status == 0 {
            // It may have reinstalled itself, and `take_back` would then count this event again.
            attach();
        }
        status
    }
}

unsafe extern "C" fn take_back(_: Object, frame: Object, what: c_int, _: Object) -> c_int {
    // SAFETY: CPython passes a live frame.
    unsafe {
        attach();
        record(frame, what)
    }
}

unsafe extern "C" fn audit(event: *const c_char, arguments: Object, _: *mut c_void) -> c_int {
    // SAFETY: CPython passes a C string and holds the GIL. The one argument of `exec` is the code.
    unsafe {
        let event = CStr::from_ptr(event);
        if event == c"sys.settrace"
            && !ATTACHING.get()
            && slots().is_some_and(|(profile, _)| (*profile).is_none())
        {
            PyEval_SetProfile(Some(take_back), null_mut());
        } else if let Some(is_own_code) = IS_OWN_CODE.get().filter(|_| event == c"exec") {
            let code = PyTuple_GetItem(arguments, 0);
            let answer = PyObject_CallFunctionObjArgs(is_own_code, code, null_mut::<Object>());
            if answer.is_null() {
                return -1;
            }
            if PyLong_AsLong(answer) != 0 {
                attach();
            }
            Py_DecRef(answer);
        }
    }
    0
}

unsafe fn record(frame: Object, what: c_int) -> c_int {
    let Some(slot) = events::SLOT.get() else { return 0 };
    // SAFETY: the caller passes a live frame.
    unsafe {
        match what {
            CALL => return events::enter(slot.code_of(frame)).map_or(-1, |()| 0),
            RETURN => events::leave(slot.code_of(frame)),
            LINE => {
                events::line(slot.code_of(frame), || PyFrame_GetLineNumber(frame).max(0) as u32)
            }
            _ => {}
        }
    }
    0
}
