//! Valgrind's services, through the shim, and what Rust needs in place of its standard library.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};

unsafe extern "C" {
    safe fn shim_allocate(size: usize) -> *mut u8;
    fn shim_free(block: *mut u8);
    safe fn shim_map(size: usize) -> *mut u8;
    safe fn shim_file_at(address: u64, offset: &mut u64) -> *const c_char;
    #[link_name = "shim_is_readable"]
    pub(crate) safe fn is_readable(address: u64, size: u64) -> bool;
    pub(crate) safe fn shim_set_result(result: u64);
    /// Translates a block. This calls back into `etio_plan`.
    pub(crate) safe fn shim_translate(address: u64);
    pub(crate) safe fn shim_discard(address: u64);
    pub(crate) safe fn shim_fork() -> i32;
}

/// A variable that generated code may use too.
#[repr(transparent)]
pub(crate) struct Global<T>(UnsafeCell<T>);

// SAFETY: Valgrind runs one thread at a time.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub(crate) const fn pointer(&self) -> *mut T {
        self.0.get()
    }
}

impl<T: Copy> Global<T> {
    pub(crate) fn get(&self) -> T {
        // SAFETY: one thread runs at a time, and nothing holds a reference to a value that is copied.
        unsafe { *self.pointer() }
    }

    pub(crate) fn set(&self, value: T) {
        // SAFETY: as above.
        unsafe { *self.pointer() = value }
    }
}

/// A type whose value may be all zeros.
///
/// # Safety
/// All zeros must be a valid value of the type.
pub(crate) unsafe trait Zeroed {}
// SAFETY: it is a number.
unsafe impl Zeroed for u8 {}
// SAFETY: it is a number.
unsafe impl Zeroed for u32 {}
// SAFETY: it is a number.
unsafe impl Zeroed for u64 {}
// SAFETY: a null reference is `None`.
unsafe impl<T> Zeroed for Option<&mut T> {}
// SAFETY: `Global` is a transparent wrapper.
unsafe impl<T: Zeroed> Zeroed for Global<T> {}
// SAFETY: all zeros are valid for each item.
unsafe impl<T: Zeroed, const N: usize> Zeroed for [T; N] {}

/// Maps zeroed memory, which takes room only where it is written, and is never freed.
pub(crate) fn zeroed<T: Zeroed>() -> &'static mut T {
    // SAFETY: the pages are new, aligned and zero, and the shim does not return without them.
    unsafe { &mut *shim_map(size_of::<T>()).cast() }
}

/// The file whose code is at this address, and where in the file that is.
pub(crate) fn file_at(address: u64) -> Option<(&'static [u8], u64)> {
    let mut offset = 0;
    let name = shim_file_at(address, &mut offset);
    // SAFETY: Valgrind keeps the name while the file is mapped, and callers copy it at once.
    (!name.is_null()).then(|| (unsafe { CStr::from_ptr(name) }.to_bytes(), offset))
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: Valgrind's blocks are aligned to 16 bytes, which is the most that any type here needs.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        shim_allocate(layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller got it from `alloc`.
        unsafe { shim_free(block) }
    }
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        fn shim_panic(message: *const u8) -> !;
    }
    // SAFETY: the text ends with a zero.
    unsafe { shim_panic(alloc::format!("{info}\0").as_ptr()) }
}
