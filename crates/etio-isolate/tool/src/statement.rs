//! A Valgrind superblock as the C shim describes it. These types must match those in `shim/shim.h`.

use crate::watch::Segment;

pub(crate) type Temporary = u32;
const NO_TEMPORARY: Temporary = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
#[expect(dead_code, reason = "the shim makes them")]
pub(crate) enum Kind {
    Other,
    Instruction,
    Get,
    Put,
    /// Converts a value to another type.
    Convert,
    Compute,
    Load,
    /// Writes to memory. The statement's inputs are the address and the value.
    Store,
    Branch,
    Jump,
    Call,
    Return,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Patch {
    #[expect(dead_code, reason = "the shim makes it")]
    Unaltered,
    Skip,
    SkipReturningZero,
    SkipReturningArgument,
    Steer,
}

#[repr(C)]
pub(crate) struct Statement {
    /// The address of an instruction, or of a jump's target if that is constant.
    pub(crate) address: u64,
    result: Temporary,
    inputs: [Temporary; 5],
    pub(crate) size: u16,
    /// The register's offset in Valgrind's state of a thread.
    pub(crate) offset: u16,
    pub(crate) kind: Kind,
    pub(crate) is_integer: bool,
    /// The indices in `etio_kept` at which generated code saves the address and the value. With 0,
    /// nothing is saved.
    pub(crate) keep_address: u8,
    pub(crate) keep_value: u8,
    pub(crate) patch: Patch,
    /// The segment that starts after this statement. `closes` is the segment that ends with it.
    pub(crate) opens: Option<&'static Segment>,
    pub(crate) closes: Option<&'static Segment>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct BlockCounter {
    pub(crate) executions: u64,
    /// The steps that were left when the block's last execution began.
    pub(crate) steps_left: i64,
}

#[repr(C)]
pub(crate) struct Block {
    statements: *mut Statement,
    count: u32,
    pub(crate) temporaries: u32,
    /// The counter that generated code updates whenever the block runs.
    pub(crate) counter: *mut BlockCounter,
    pub(crate) site: u64,
    /// A [`crate::messages::Hook`], counted from 1.
    pub(crate) hook: u8,
    pub(crate) is_own: bool,
    pub(crate) counts_steps: bool,
}

fn index(temporary: Temporary) -> Option<usize> {
    (temporary != NO_TEMPORARY).then_some(temporary as usize)
}

impl Statement {
    pub(crate) fn result(&self) -> Option<usize> {
        index(self.result)
    }

    pub(crate) fn first_input(&self) -> Option<usize> {
        index(self.inputs[0])
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = usize> + use<> {
        self.inputs.into_iter().filter_map(index)
    }
}

impl Block {
    pub(crate) fn statements(&mut self) -> &mut [Statement] {
        // SAFETY: the shim allocates and fills `count` statements, and waits while the core has
        // them.
        unsafe { core::slice::from_raw_parts_mut(self.statements, self.count as usize) }
    }

    /// The total size of the block's instructions, in bytes.
    pub(crate) fn size(&mut self) -> u64 {
        let instructions = self.statements().iter().filter(|it| it.kind == Kind::Instruction);
        instructions.map(|it| u64::from(it.size)).sum()
    }

    pub(crate) fn address(&mut self) -> u64 {
        let first = self.statements().iter().find(|it| it.kind == Kind::Instruction);
        first.map_or(0, |it| it.address)
    }
}
