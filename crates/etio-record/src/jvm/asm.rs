//! Writes a few JVM instructions.

pub(super) mod op {
    pub(crate) const NULL: u8 = 0x01;
    pub(crate) const ZERO: u8 = 0x03;
    pub(crate) const ONE: u8 = 0x04;
    pub(crate) const CONSTANT: u8 = 0x13;
    pub(crate) const LOAD_INT: u8 = 0x15;
    pub(crate) const LOAD: u8 = 0x19;
    pub(crate) const STORE_INT: u8 = 0x36;
    pub(crate) const STORE: u8 = 0x3a;
    pub(crate) const SET_FLAG: u8 = 0x54;
    pub(crate) const POP: u8 = 0x57;
    pub(crate) const POP_TWO: u8 = 0x58;
    pub(crate) const DUPLICATE: u8 = 0x59;
    pub(crate) const GET_FIELD: u8 = 0xb4;
    pub(crate) const PUT_FIELD: u8 = 0xb5;
    pub(crate) const INVOKE: u8 = 0xb6;
    pub(crate) const INVOKE_STATIC: u8 = 0xb8;
    pub(crate) const CAST: u8 = 0xc0;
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
        const WIDE: u8 = 0xc4;
        match u8::try_from(slot) {
            Ok(slot) => self.op(op).op(slot),
            Err(_) => self.op(WIDE).pooled(op, slot),
        }
    }

    /// The shortest form, since the JIT only inlines small methods.
    pub(super) fn number(self, number: usize) -> Self {
        match number {
            0..=5 => self.op(0x03 + number as u8),
            6..=127 => self.op(0x10).op(number as u8),
            _ => self.pooled(0x11, number as u16),
        }
    }
}
