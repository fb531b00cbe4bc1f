//! Makes tree-sitter allocate with mimalloc. It allocates for every node, and mimalloc does that
//! faster than the system's allocator.

use std::sync::Once;

use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
use tree_sitter::Allocator;

/// Sets the allocator of tree-sitter alone. Replacing `malloc` itself would work in the `etio`
/// binary, but not when etio runs inside a Python process.
#[expect(unsafe_code, reason = "a binding")]
pub(crate) fn install() {
    static ONCE: Once = Once::new();
    let mimalloc =
        Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: tree-sitter has allocated nothing yet. Every use of it starts from a `Language`, and
    // no caller can obtain a `Language` before this function has run.
    ONCE.call_once(|| unsafe { tree_sitter::set_allocator(Some(mimalloc)) });
}
