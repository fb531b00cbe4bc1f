//! The functions of the module `_etio_hook`. They do not check the number or types of their
//! arguments, because only the probe's Python code and `sys.monitoring` call them.

use std::ffi::{CStr, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use crate::contexts::Limits;
use crate::events::{self, CLASSIFY, RECORDER, SLOT, with_recorder};
use crate::journal::Journal;
use crate::python::*;
use crate::recorder::Recorder;
use crate::trace_slot;

const METH_FASTCALL: c_int = 0x80;
const STABLE_ABI: c_int = 3;

unsafe fn first_arguments<const N: usize>(arguments: *const Object) -> [Object; N] {
    // SAFETY: the caller guarantees that there are at least `N` arguments.
    std::array::from_fn(|index| unsafe { *arguments.add(index) })
}

/// Defines each function, and `methods()`, the table that CPython reads.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident),*) $body:block)*) => {
        $(unsafe extern "C" fn $name(_: Object, arguments: *const Object, _: isize) -> Object {
            // SAFETY: CPython holds the GIL, and passes at least the arguments named.
            unsafe {
                let [$($argument),*] = first_arguments(arguments);
                $body
            }
        })*

        fn methods() -> Vec<MethodDef> {
            let method = |name: &'static str, function| MethodDef {
                name: name.as_ptr().cast(),
                function: Some(function),
                flags: METH_FASTCALL,
                doc: null(),
            };
            vec![
                $(method(concat!(stringify!($name), "\0"), $name),)*
                MethodDef { name: null(), function: None, flags: 0, doc: null() },
            ]
        }
    };
}

functions! {
    fn start(classify, contexts, single_calls) {
        let Some(slot) = CodeSlot::request() else { return PyLong_FromLong(0) };
        let _ = SLOT.set(slot);
        Py_IncRef(classify);
        CLASSIFY.store(classify, Relaxed);
        let contexts = PyLong_AsLong(contexts) as usize;
        let single_calls = PyLong_AsLong(single_calls) as usize;
        let recorder = Recorder::new(Limits { contexts, single_calls });
        PyLong_FromLong(RECORDER.lock().map(|mut guard| *guard = Some(recorder)).is_ok().into())
    }

    fn stop() {
        CLASSIFY.store(null_mut(), Relaxed);
        none()
    }

    fn take_trace_slot() {
        PyLong_FromLong(trace_slot::install().is_some().into())
    }

    fn attach_thread() {
        trace_slot::attach();
        none()
    }

    fn suspend_thread(is_own_code) {
        // Leak a reference, so that the function outlives the interpreter's last event.
        Py_IncRef(is_own_code);
        trace_slot::suspend(is_own_code);
        none()
    }

    fn keep_journal(path) {
        let path = OsStr::from_bytes(CStr::from_ptr(PyBytes_AsString(path)).to_bytes());
        with_recorder(|recorder| recorder.journal = Journal::create(path.as_ref()));
        none()
    }

    fn forked() {
        with_recorder(Recorder::forked);
        none()
    }

    fn begin() {
        PyLong_FromLong(with_recorder(Recorder::begin).unwrap_or_default() as _)
    }

    fn end(segment) {
        let segment = PyLong_AsLong(segment) as u32;
        string(&with_recorder(|recorder| recorder.end(segment)).unwrap_or_default())
    }

    fn take_loads() {
        string(&with_recorder(Recorder::take_loads).unwrap_or_default())
    }

    fn take_line_counts() {
        string(&with_recorder(Recorder::take_line_counts).unwrap_or_default())
    }

    fn on_enter(code) {
        events::enter(code).map_or(null_mut(), |()| none())
    }

    fn on_leave(code) {
        events::leave(code);
        none()
    }

    fn on_line(code, line) {
        events::line(code, || PyLong_AsLong(line).max(0) as u32);
        none()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PyInit__etio_hook() -> Object {
    let definition = Box::new(ModuleDef {
        base: [1 << 29, 0, 0, 0, 0],
        name: c"_etio_hook".as_ptr(),
        doc: null(),
        size: -1,
        methods: methods().leak().as_ptr(),
        slots_and_hooks: [0; 4],
    });
    // SAFETY: the definition has the stable layout, and is never freed.
    unsafe { PyModule_Create2(Box::leak(definition), STABLE_ABI) }
}
