//! The slots that hold the taint of registers and of intermediate values.

pub(super) type Slot = u8;

/// A slot that never has a taint.
pub(super) const NOTHING: Slot = 0;
pub(super) const RAX: Slot = 1;
pub(super) const RSP: Slot = 5;
pub(super) const RBP: Slot = 6;
pub(super) const RDI: Slot = 8;
pub(super) const FLAGS: Slot = 17;
const FIRST_VECTOR_LANE: Slot = 18;
const X87_STACK: Slot = 52;
pub(super) const FIRST_SCRATCH: Slot = 64;
pub(super) const SLOTS: usize = 128;

/// The offsets in Valgrind's thread state of the two operands from which it computes the flags, in
/// the order in which it writes them.
pub(super) const FIRST_OPERAND: u16 = 152;
pub(super) const SECOND_OPERAND: u16 = 160;

pub(super) struct Register {
    pub(super) slot: Slot,
    /// Whether a write leaves part of the slot's old value in place.
    pub(super) is_partial: bool,
}

impl Register {
    /// The register at an offset in Valgrind's state of a thread. The shim asserts this layout.
    pub(super) fn at(offset: u16) -> Option<Self> {
        let in_bank = |first: Slot, start: u16, width: u16| Self {
            slot: first + ((offset - start) / width) as Slot,
            is_partial: !(offset - start).is_multiple_of(width),
        };
        match offset {
            16..144 => Some(in_bank(RAX, 16, 8)),
            FIRST_OPERAND | SECOND_OPERAND => Some(Self { slot: FLAGS, is_partial: false }),
            224..768 => Some(in_bank(FIRST_VECTOR_LANE, 224, 16)),
            776..840 => Some(Self { slot: X87_STACK, is_partial: true }),
            _ => None,
        }
    }
}
