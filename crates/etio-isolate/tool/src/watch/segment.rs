//! Segments: straight-line code, reduced to its effect on taint and the events for the detectors.
//!
//! Generated code saves its addresses and values in `etio_kept`, and calls the core once at the end
//! of each segment. That keeps translation cheap, and lets one translation serve every kind of
//! taint.

use alloc::boxed::Box;

use super::slots::Slot;
use crate::messages::Site;
use crate::valgrind::Global;

#[unsafe(export_name = "etio_kept")]
static SAVED: Global<[u64; 256]> = Global::new([0; 256]);

/// The segment that is running. After a fault, it shows where the program was.
#[unsafe(export_name = "etio_open_segment")]
pub(super) static OPEN: Global<Option<&'static Segment>> = Global::new(None);

pub(super) fn saved_operand(place: u8) -> u64 {
    // SAFETY: generated code is not running, and each `u8` is a valid index.
    unsafe { (*SAVED.pointer())[usize::from(place)] }
}

pub(crate) struct Segment {
    pub(super) operations: Box<[Operation]>,
    pub(super) end: End,
    /// The inputs and the watch id of the final branch or jump.
    pub(super) last: Operation,
    pub(crate) steps: u32,
    /// The address of the block.
    pub(super) address: u64,
    pub(super) site: Option<Site>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Operation {
    pub(super) kind: OperationKind,
    pub(super) target: Slot,
    pub(super) inputs: [Slot; 2],
    pub(super) size: u8,
    /// The indices in `etio_kept` at which the address and the value are saved.
    pub(super) address: u8,
    pub(super) value: u8,
    pub(super) base: Base,
    /// Whether the operation counts as control-dependent on the last branch.
    pub(super) is_control_dependent: bool,
    /// The offset of the operation's instruction from the start of the block.
    pub(super) offset: u16,
    pub(super) watch_id: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum OperationKind {
    #[default]
    Join,
    Load,
    Store,
    WatchedJoin,
    WatchedLoad,
    WatchedStore,
    LibraryLoad,
    LibraryStore,
}

/// What an address is computed from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Base {
    /// A constant or the stack pointer. Such an address always refers to the same variable.
    #[default]
    Fixed,
    /// RBP, which is either the frame pointer or just another register.
    MaybeFrame,
    Pointer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Nothing,
    Branch,
    Switch,
    Call,
    TailCall,
    LibraryBranch,
    LibraryCall,
    Return,
}

impl OperationKind {
    pub(super) fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::WatchedStore | Self::LibraryStore)
    }

    pub(super) fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::WatchedLoad | Self::LibraryLoad)
    }
}
