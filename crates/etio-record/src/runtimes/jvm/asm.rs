//! Writes a few JVM instructions.

pub(super) mod op {
    pub(crate) const NOTHING: u8 = 0x00;
    pub(crate) const NULL: u8 = 0x01;
    pub(crate) const ZERO: u8 = 0x03;
    pub(crate) const ONE: u8 = 0x04;
    pub(crate) const PUSH_BYTE: u8 = 0x10;
    pub(crate) const PUSH_SHORT: u8 = 0x11;
    pub(crate) const CONSTANT: u8 = 0x13;
    pub(crate) const LOAD_INT: u8 = 0x15;
    pub(crate) const LOAD: u8 = 0x19;
    pub(crate) const STORE_INT: u8 = 0x36;
    pub(crate) const STORE: u8 = 0x3a;
    pub(crate) const SET_FLAG: u8 = 0x54;
    pub(crate) const POP: u8 = 0x57;
    pub(crate) const POP_TWO: u8 = 0x58;
    pub(crate) const DUPLICATE: u8 = 0x59;
    pub(crate) const DUPLICATE_TWO: u8 = 0x5c;
    pub(crate) const ADD_INT: u8 = 0x60;
    pub(crate) const INCREMENT: u8 = 0x84;
    pub(crate) const IF_ZERO: u8 = 0x99;
    pub(crate) const IF_EQUAL: u8 = 0x9f;
    pub(crate) const IF_SAME: u8 = 0xa5;
    pub(crate) const IF_NOT_SAME: u8 = 0xa6;
    pub(crate) const GET_STATIC: u8 = 0xb2;
    pub(crate) const PUT_STATIC: u8 = 0xb3;
    pub(crate) const GET_FIELD: u8 = 0xb4;
    pub(crate) const PUT_FIELD: u8 = 0xb5;
    pub(crate) const INVOKE: u8 = 0xb6;
    pub(crate) const INVOKE_STATIC: u8 = 0xb8;
    pub(crate) const INVOKE_INTERFACE: u8 = 0xb9;
    pub(crate) const THROW: u8 = 0xbf;
    pub(crate) const CAST: u8 = 0xc0;
    pub(crate) const WIDE: u8 = 0xc4;
    pub(crate) const IF_NULL: u8 = 0xc6;
    pub(crate) const IF_NOT_NULL: u8 = 0xc7;
}

#[derive(Default)]
pub(super) struct Asm(pub(super) Vec<u8>);

impl Asm {
    pub(super) fn op(mut self, op: u8) -> Self {
        self.0.push(op);
        self
    }

    pub(super) fn pooled(mut self, op: u8, index: u16) -> Self {
        self.0.extend([op].into_iter().chain(index.to_be_bytes()));
        self
    }

    pub(super) fn local(self, op: u8, slot: u16) -> Self {
        match u8::try_from(slot) {
            Ok(slot) => self.op(op).op(slot),
            Err(_) => self.op(op::WIDE).pooled(op, slot),
        }
    }

    /// The shortest form, since the JIT only inlines small methods.
    pub(super) fn number(self, number: usize) -> Self {
        match number {
            0..=5 => self.op(op::ZERO + number as u8),
            6..=127 => self.op(op::PUSH_BYTE).op(number as u8),
            _ => self.pooled(op::PUSH_SHORT, number as u16),
        }
    }
}
