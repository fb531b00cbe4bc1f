//! Assembles the few JVM instructions that instrumentation needs. Opcodes have their names from the
//! JVM specification.

pub(super) mod op {
    pub(crate) const NOP: u8 = 0x00;
    pub(crate) const ACONST_NULL: u8 = 0x01;
    pub(crate) const ICONST_0: u8 = 0x03;
    pub(crate) const ICONST_1: u8 = 0x04;
    pub(crate) const BIPUSH: u8 = 0x10;
    pub(crate) const SIPUSH: u8 = 0x11;
    pub(crate) const LDC_W: u8 = 0x13;
    pub(crate) const ILOAD: u8 = 0x15;
    pub(crate) const ALOAD: u8 = 0x19;
    pub(crate) const ISTORE: u8 = 0x36;
    pub(crate) const ASTORE: u8 = 0x3a;
    pub(crate) const BASTORE: u8 = 0x54;
    pub(crate) const POP: u8 = 0x57;
    pub(crate) const POP2: u8 = 0x58;
    pub(crate) const DUP: u8 = 0x59;
    pub(crate) const DUP2: u8 = 0x5c;
    pub(crate) const IADD: u8 = 0x60;
    pub(crate) const IINC: u8 = 0x84;
    pub(crate) const IFEQ: u8 = 0x99;
    pub(crate) const IF_ICMPEQ: u8 = 0x9f;
    pub(crate) const IF_ACMPEQ: u8 = 0xa5;
    pub(crate) const IF_ACMPNE: u8 = 0xa6;
    pub(crate) const GETSTATIC: u8 = 0xb2;
    pub(crate) const PUTSTATIC: u8 = 0xb3;
    pub(crate) const GETFIELD: u8 = 0xb4;
    pub(crate) const PUTFIELD: u8 = 0xb5;
    pub(crate) const INVOKEVIRTUAL: u8 = 0xb6;
    pub(crate) const INVOKESTATIC: u8 = 0xb8;
    pub(crate) const INVOKEINTERFACE: u8 = 0xb9;
    pub(crate) const ATHROW: u8 = 0xbf;
    pub(crate) const CHECKCAST: u8 = 0xc0;
    pub(crate) const WIDE: u8 = 0xc4;
    pub(crate) const IFNULL: u8 = 0xc6;
    pub(crate) const IFNONNULL: u8 = 0xc7;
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

    /// Pushes a number with the shortest instruction, since the JIT inlines only small methods.
    pub(super) fn number(self, number: usize) -> Self {
        match number {
            0..=5 => self.op(op::ICONST_0 + number as u8),
            6..=127 => self.op(op::BIPUSH).op(number as u8),
            _ => self.pooled(op::SIPUSH, number as u16),
        }
    }
}
