//! Finds the call instructions in machine code, without decoding the other instructions.

use std::ops::Range;

use object::Architecture;

use crate::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub address: u64,
    pub returns_to: u64,
    /// The callee, its stub, or the slot that holds its address.
    pub target: u64,
}

impl Module {
    /// Finds every byte sequence that decodes as a call with a relative target, on x86-64 and
    /// AArch64. On x86-64 such bytes may be the middle of another instruction, so a site is certain
    /// only if its target is a known function.
    pub fn calls(&self, range: Range<u64>) -> impl Iterator<Item = CallSite> {
        let code = self.code(range.clone());
        let architecture = self.architecture;
        (0..code.len()).filter_map(move |at| {
            let address = range.start + at as u64;
            let word = |at: usize| code.get(at..)?.first_chunk().copied().map(i32::from_le_bytes);
            let (length, distance) = match (architecture, &code[at..]) {
                (Architecture::X86_64, [0xe8, ..]) => (5, 5 + i64::from(word(at + 1)?)),
                (Architecture::X86_64, [0xff, 0x15, ..]) => (6, 6 + i64::from(word(at + 2)?)),
                (Architecture::Aarch64, [_, _, _, 0x94..=0x97, ..]) if at % 4 == 0 => {
                    (4, i64::from(word(at)? << 6 >> 4))
                }
                _ => return None,
            };
            let target = address.wrapping_add_signed(distance);
            Some(CallSite { address, returns_to: address + length, target })
        })
    }
}
