//! The nodes of a call tree, which is stored as a flat list.

use serde::{Deserialize, Serialize};

/// A node of a call tree, together with the edge that leads to it.
///
/// In a tree of calling contexts, a call of a function that is already on the stack is a leaf, and
/// its callees count under the earlier call. So the tree does not grow with the depth of a
/// recursion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PackedCall", into = "PackedCall")]
pub struct Call {
    /// How many nodes before this one the caller is, or 0 for a call by the test runner.
    pub caller_offset: u32,
    pub function: u32,
    pub count: u64,
    /// Whether the call came back into the project through a library.
    pub is_callback: bool,
}

impl Call {
    /// The index of the caller, given the index of this call.
    pub fn caller(&self, node: usize) -> Option<usize> {
        (self.caller_offset > 0).then(|| node - self.caller_offset as usize)
    }
}

/// A recording has millions of calls, so they are stored without field names.
type PackedCall = (u32, u32, u64, u8);

impl From<PackedCall> for Call {
    fn from((caller_offset, function, count, callback): PackedCall) -> Self {
        Self { caller_offset, function, count, is_callback: callback != 0 }
    }
}

impl From<Call> for PackedCall {
    fn from(call: Call) -> Self {
        (call.caller_offset, call.function, call.count, call.is_callback.into())
    }
}
