//! tree-sitter allocates for every node, which mimalloc does faster than the system.

use std::sync::Once;

use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
use tree_sitter::Allocator;

/// Replacing `malloc` itself would do for a program, but not inside a Python process.
#[expect(unsafe_code, reason = "a binding")]
pub(crate) fn install() {
    static ONCE: Once = Once::new();
    let mimalloc =
        Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: tree-sitter has allocated nothing yet, since each use of it starts from a `Language`,
    // and nobody gets one of those before this has run.
    ONCE.call_once(|| unsafe { tree_sitter::set_allocator(Some(mimalloc)) });
}
