//! Receives events on CPython 3.8 to 3.11, where each thread has a single trace function slot.
//!
//! coverage.py, debuggers and doctest use that slot too. So the probe replaces the function in the
//! slot and forwards every event to it, without changing what `sys.gettrace()` returns. An audit
//! hook detects when another tool is about to take the slot, and installs a one-shot profile
//! function that takes the slot back.
//!
//! Any trace function halves the speed of these versions. So a thread can leave the slot empty
//! until the audit hook sees that a module of the project is about to be executed.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::events;
use crate::python::*;

const CALL: c_int = 0;
const LINE: c_int = 2;
const RETURN: c_int = 3;

/// In every version, the thread state is longer than this and has both slots within this range.
const SEARCHED_WORDS: usize = 16;

/// The word of the thread state that holds the profile function. The trace function is next.
static PROFILE_WORD: OnceLock<usize> = OnceLock::new();

thread_local! {
    static PREVIOUS_TRACE: Cell<Option<TraceFn>> = const { Cell::new(None) };
    static ATTACHING: Cell<bool> = const { Cell::new(false) };
    /// While tracing is suspended, the function that recognizes the project's code objects.
    static IS_OWN_CODE: Cell<Option<Object>> = const { Cell::new(None) };
}

/// Locates the slots by installing a profile function and searching the thread state for its
/// address. This avoids a table of the layouts of all versions.
pub(crate) unsafe fn install() -> Option<()> {
    // SAFETY: the search stays within the thread state.
    unsafe {
        PyEval_SetProfile(Some(reclaim_slot), null_mut());
        let state = PyThreadState_Get();
        let word = (0..SEARCHED_WORDS).find(|&word| *state.add(word) == address(reclaim_slot));
        PyEval_SetProfile(None, null_mut());
        PROFILE_WORD.set(word?).ok()?;
        PySys_AddAuditHook(audit, null_mut());
        attach();
    }
    Some(())
}

/// Puts the probe into this thread's trace slot, in front of any other trace function.
pub(crate) unsafe fn attach() {
    // SAFETY: `install` found the slots, and the GIL guards them.
    unsafe {
        let Some((profile, trace)) = slots() else { return };
        IS_OWN_CODE.set(None);
        if (*profile).map(address) == Some(address(reclaim_slot)) {
            PyEval_SetProfile(None, null_mut());
        }
        match *trace {
            Some(installed) if address(installed) == address(on_event) => {}
            Some(installed) => {
                PREVIOUS_TRACE.set(Some(installed));
                *trace = Some(on_event);
            }
            None => {
                PREVIOUS_TRACE.set(None);
                set_trace(Some(on_event));
            }
        }
    }
}

/// Stops tracing this thread until it is attached again or executes code that `is_own_code`
/// accepts. That function must never be freed. Does nothing if another tool is also tracing.
pub(crate) unsafe fn suspend(is_own_code: Object) {
    // SAFETY: `install` found the slots, and the GIL guards them.
    unsafe {
        let installed = slots().and_then(|(_, trace)| *trace);
        if installed.map(address) == Some(address(on_event)) && PREVIOUS_TRACE.get().is_none() {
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
    event_kind: c_int,
    value: Object,
) -> c_int {
    // SAFETY: CPython passes a live frame, and `argument` is still the displaced function's own.
    unsafe {
        if record(frame, event_kind) < 0 {
            return -1;
        }
        let Some(previous) = PREVIOUS_TRACE.get() else { return 0 };
        let status = previous(argument, frame, event_kind, value);
        if status == 0 {
            // The other function may have reinstalled itself. Attach now, or `reclaim_slot` would
            // record this event a second time.
            attach();
        }
        status
    }
}

unsafe extern "C" fn reclaim_slot(_: Object, frame: Object, event_kind: c_int, _: Object) -> c_int {
    // SAFETY: CPython passes a live frame.
    unsafe {
        attach();
        record(frame, event_kind)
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
            PyEval_SetProfile(Some(reclaim_slot), null_mut());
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

unsafe fn record(frame: Object, event_kind: c_int) -> c_int {
    let Some(slot) = events::SLOT.get() else { return 0 };
    // SAFETY: the caller passes a live frame.
    unsafe {
        match event_kind {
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
