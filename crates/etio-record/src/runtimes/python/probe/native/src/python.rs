//! The part of CPython's C interface that the probe uses. Every call needs the GIL.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::ptr::null_mut;

pub(crate) type Object = *mut c_void;
pub(crate) type TraceFn = unsafe extern "C" fn(Object, Object, c_int, Object) -> c_int;
pub(crate) type AuditFn = unsafe extern "C" fn(*const c_char, Object, *mut c_void) -> c_int;
pub(crate) type FastFn = unsafe extern "C" fn(Object, *const Object, isize) -> Object;

#[repr(C)]
pub(crate) struct MethodDef {
    pub(crate) name: *const c_char,
    pub(crate) function: Option<FastFn>,
    pub(crate) flags: c_int,
    pub(crate) doc: *const c_char,
}

#[repr(C)]
pub(crate) struct ModuleDef {
    /// `PyModuleDef_HEAD_INIT`: a reference count, then four words that CPython fills in.
    pub(crate) base: [usize; 5],
    pub(crate) name: *const c_char,
    pub(crate) doc: *const c_char,
    pub(crate) size: isize,
    pub(crate) methods: *const MethodDef,
    pub(crate) slots_and_hooks: [usize; 4],
}

// All of these exist in every version from 3.8 on.
unsafe extern "C" {
    static mut _Py_NoneStruct: c_void;
    pub(crate) static PyExc_RecursionError: Object;
    pub(crate) fn Py_IncRef(object: Object);
    pub(crate) fn Py_DecRef(object: Object);
    pub(crate) fn PyBytes_AsString(bytes: Object) -> *const c_char;
    pub(crate) fn PyErr_Clear();
    pub(crate) fn PyErr_ExceptionMatches(exception: Object) -> c_int;
    pub(crate) fn PyEval_SetProfile(function: Option<TraceFn>, argument: Object);
    pub(crate) fn PyEval_SetTrace(function: Option<TraceFn>, argument: Object);
    pub(crate) fn PyFrame_GetLineNumber(frame: Object) -> c_int;
    pub(crate) fn PyLong_AsLong(number: Object) -> c_long;
    pub(crate) fn PyLong_FromLong(number: c_long) -> Object;
    pub(crate) fn PyModule_Create2(definition: *mut ModuleDef, api_version: c_int) -> Object;
    pub(crate) fn PyObject_CallFunctionObjArgs(callable: Object, ...) -> Object;
    pub(crate) fn PySys_AddAuditHook(hook: AuditFn, data: *mut c_void) -> c_int;
    pub(crate) fn PyThreadState_Get() -> *mut usize;
    pub(crate) fn PyTuple_GetItem(tuple: Object, index: isize) -> Object;
    pub(crate) fn PyUnicode_FromStringAndSize(text: *const c_char, size: isize) -> Object;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

const RTLD_DEFAULT: *mut c_void = if cfg!(target_os = "linux") { null_mut() } else { -2isize as _ };

/// Looks up the first of these functions that the running interpreter exports.
///
/// # Safety `F` must be the type of a pointer to each of them.
unsafe fn lookup<F>(names: &[&CStr]) -> Option<F> {
    // SAFETY: the names end in NUL, and the caller guarantees that `F` is the right type.
    unsafe {
        let mut addresses = names.iter().map(|name| dlsym(RTLD_DEFAULT, name.as_ptr()));
        addresses
            .find(|address| !address.is_null())
            .map(|address| std::mem::transmute_copy(&address))
    }
}

/// A word of extra data that CPython stores for the probe in each code object (PEP 523).
pub(crate) struct CodeSlot {
    index: isize,
    get: unsafe extern "C" fn(Object, isize, *mut usize) -> c_int,
    set: unsafe extern "C" fn(Object, isize, usize) -> c_int,
    frame_code: Option<unsafe extern "C" fn(Object) -> Object>,
}

impl CodeSlot {
    pub(crate) unsafe fn request() -> Option<Self> {
        // SAFETY: the types are those of CPython's headers. 3.12 renamed the first three.
        unsafe {
            let request: unsafe extern "C" fn(*mut c_void) -> isize = lookup(&[
                c"PyUnstable_Eval_RequestCodeExtraIndex",
                c"_PyEval_RequestCodeExtraIndex",
            ])?;
            Some(Self {
                get: lookup(&[c"PyUnstable_Code_GetExtra", c"_PyCode_GetExtra"])?,
                set: lookup(&[c"PyUnstable_Code_SetExtra", c"_PyCode_SetExtra"])?,
                frame_code: lookup(&[c"PyFrame_GetCode"]),
                index: Some(request(null_mut())).filter(|&index| index >= 0)?,
            })
        }
    }

    pub(crate) unsafe fn get(&self, code: Object) -> Option<u32> {
        let mut word = 0;
        // SAFETY: the caller passes a code object.
        unsafe { (self.get)(code, self.index, &mut word) };
        word.checked_sub(1).map(|value| value as u32)
    }

    pub(crate) unsafe fn set(&self, code: Object, value: u32) {
        // SAFETY: the caller passes a code object.
        unsafe { (self.set)(code, self.index, value as usize + 1) };
    }

    /// The code of a frame, which the frame keeps alive.
    pub(crate) unsafe fn code_of(&self, frame: Object) -> Object {
        // SAFETY: the caller passes a frame. Only 3.8 lacks the accessor, and there `f_code`
        // follows the three words of the header and `f_back`.
        unsafe {
            let Some(frame_code) = self.frame_code else { return *frame.cast::<Object>().add(4) };
            let code = frame_code(frame);
            Py_DecRef(code);
            code
        }
    }
}

pub(crate) unsafe fn none() -> Object {
    let none = &raw mut _Py_NoneStruct;
    // SAFETY: `None` is never freed.
    unsafe { Py_IncRef(none) };
    none
}

pub(crate) unsafe fn string(text: &str) -> Object {
    // SAFETY: the pointer and the length describe valid UTF-8.
    unsafe { PyUnicode_FromStringAndSize(text.as_ptr().cast(), text.len() as isize) }
}
