//! Turns a block's statements into segments.
//!
//! Arithmetic needs no operation at run time, because the compiler tracks for each of Valgrind's
//! temporaries which slots its value came from. An operation is emitted only where a value is
//! written, loaded or watched.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::mem::take;

use super::segment::{Base, End, Operation, OperationKind, Segment};
use super::slots::*;
use super::watch_table::WatchTable;
use crate::layout::Layout;
use crate::messages::{Role, Site};
use crate::statement::{Block, Kind, Statement};

/// A set of slots, with one bit for each.
type Sources = u128;

const REGISTERS: Sources = slot_bit(FIRST_SCRATCH) - 1;

const fn slot_bit(slot: Slot) -> Sources {
    1 << slot
}

#[derive(Clone, Copy, Default)]
struct Temporary {
    sources: Sources,
    /// The index of the statement that defines the temporary. `last_used_at` is such an index too.
    defined_at: usize,
    last_used_at: usize,
    /// The temporary of which this one is a copy or a type conversion.
    converted_from: Option<usize>,
}

pub(super) struct Compiler<'a> {
    watch_table: &'a mut WatchTable,
    layout: &'a Layout,
    address: u64,
    site: Option<Site>,
    temporaries: Vec<Temporary>,
    /// The indices of the current statement and of its instruction.
    index: usize,
    instruction: usize,
    offset: u16,
    next_offset: u16,
    /// The index of the one statement in the current instruction that the detectors check.
    watched: Option<usize>,
    moves_stack: bool,
    first_operand: Sources,
    operations: Vec<Operation>,
    steps: u32,
    last_scratch: Slot,
    last_saved_index: u8,
}

impl<'a> Compiler<'a> {
    pub(super) fn compile(block: &mut Block, watch_table: &'a mut WatchTable, layout: &'a Layout) {
        let mut compiler = Self {
            watch_table,
            layout,
            address: block.address(),
            site: block.is_own.then_some(block.site),
            temporaries: vec![Temporary::default(); block.temporaries as usize],
            index: 0,
            instruction: 0,
            offset: 0,
            next_offset: 0,
            watched: None,
            moves_stack: false,
            first_operand: 0,
            operations: Vec::new(),
            steps: 0,
            last_scratch: FIRST_SCRATCH,
            last_saved_index: 0,
        };
        let statements = block.statements();
        for (index, statement) in statements.iter().enumerate() {
            statement.inputs().for_each(|it| compiler.temporaries[it].last_used_at = index);
        }
        let first = statements.iter().position(|it| it.kind == Kind::Instruction);
        let first = first.unwrap_or(statements.len());
        let mut segment_start = first;
        for index in first..statements.len() {
            compiler.index = index;
            if statements[index].kind == Kind::Instruction {
                compiler.begin_instruction(&statements[index..]);
            } else if let Some(segment) = compiler.translate(&mut statements[index]) {
                statements[segment_start].opens = Some(segment);
                statements[index].closes = Some(segment);
                segment_start = index;
            }
        }
    }

    fn begin_instruction(&mut self, statements: &[Statement]) {
        self.instruction = self.index;
        self.offset = (statements[0].address - self.address) as u16;
        self.next_offset = self.offset + statements[0].size;
        self.steps += 1;
        let effects = || statements[1..].iter().take_while(|it| it.kind != Kind::Instruction);
        let written = |it: &Statement| Register::at(it.offset).filter(|_| it.kind == Kind::Put);
        self.moves_stack = effects().filter_map(written).any(|it| it.slot == RSP);
        let find = |kind| effects().position(|it| it.kind == kind);
        let jump = effects().position(|it| it.kind == Kind::Call || self.is_watched_jump(it));
        // If an instruction writes several registers, its result is the last general-purpose
        // register that it writes.
        let results = effects().enumerate().filter_map(|(at, it)| Some((at, written(it)?.slot)));
        let result =
            results.filter(|it| it.1 != FLAGS).min_by_key(|it| (it.1 > FLAGS, usize::MAX - it.0));
        let effect = (find(Kind::Store).or(find(Kind::Load)).or(find(Kind::Branch)))
            .or(result.map(|it| it.0))
            .filter(|_| !self.moves_stack);
        self.watched =
            jump.or(effect).filter(|_| self.site.is_some()).map(|at| self.index + 1 + at);
    }

    /// Whether the statement is an indirect jump, or a jump into a library.
    fn is_watched_jump(&self, statement: &Statement) -> bool {
        let falls_through = statement.address == self.address + u64::from(self.next_offset);
        statement.kind == Kind::Jump && !falls_through && !self.layout.is_own(statement.address)
    }

    fn translate(&mut self, statement: &mut Statement) -> Option<&'static Segment> {
        let mut sources = statement.inputs().fold(0, |all, it| all | self.temporaries[it].sources);
        match statement.kind {
            Kind::Get => sources = self.get(statement),
            Kind::Put => self.put(statement, sources),
            Kind::Load => sources = slot_bit(self.access(statement, sources)),
            Kind::Store => drop(self.access(statement, sources)),
            Kind::Branch | Kind::Jump | Kind::Call | Kind::Return => {
                return self.close(statement, sources);
            }
            Kind::Convert | Kind::Compute | Kind::Instruction | Kind::Other => {}
        }
        if let Some(result) = statement.result() {
            let converted_from =
                statement.first_input().filter(|_| statement.kind == Kind::Convert);
            let temporary = &mut self.temporaries[result];
            temporary.sources = sources;
            temporary.defined_at = self.index;
            temporary.converted_from = converted_from;
        }
        None
    }

    fn get(&self, statement: &Statement) -> Sources {
        let Some(Register { slot, .. }) = Register::at(statement.offset) else { return 0 };
        if statement.size > 16 { slot_bit(slot) | slot_bit(slot + 1) } else { slot_bit(slot) }
    }

    fn put(&mut self, statement: &mut Statement, mut sources: Sources) {
        let Some(Register { slot, is_partial }) = Register::at(statement.offset) else { return };
        match statement.offset {
            FIRST_OPERAND => return self.first_operand = sources,
            SECOND_OPERAND => sources |= take(&mut self.first_operand),
            _ if is_partial => sources |= slot_bit(slot),
            _ => {}
        }
        let sets_frame = slot == RBP && sources == slot_bit(RSP);
        let watch_id = if sets_frame { None } else { self.watch_current(Role::Compute) };
        if watch_id.is_none() && sources == slot_bit(slot) {
            return;
        }
        // Valgrind gives later instructions the temporary instead of the register, so from here on
        // the temporary must refer to the register's slot.
        let mut aliases = Vec::new();
        let mut alias = statement.first_input().filter(|_| slot != FLAGS);
        while let Some(it) = alias.filter(|&it| self.temporaries[it].defined_at > self.instruction)
        {
            let Temporary { converted_from, sources, .. } = self.temporaries[it];
            // After a plain copy of a register, the original keeps its own taint.
            if converted_from.is_none()
                && sources & REGISTERS == sources
                && sources.is_power_of_two()
                && watch_id.is_none()
            {
                break;
            }
            aliases.push(it);
            self.temporaries[it].sources = 0;
            alias = converted_from;
        }
        self.spill(slot);
        match watch_id {
            Some(watch_id) => {
                let value = if statement.is_integer { self.allocate_saved_index() } else { 0 };
                statement.keep_value = value;
                let kind = OperationKind::WatchedJoin;
                let is_control_dependent = sources & !slot_bit(slot) == 0;
                self.emit(
                    sources,
                    Operation {
                        kind,
                        target: slot,
                        value,
                        is_control_dependent,
                        watch_id,
                        ..Default::default()
                    },
                );
            }
            None => self.assign(slot, sources),
        }
        aliases.into_iter().for_each(|it| self.temporaries[it].sources = slot_bit(slot));
        if statement.size > 16 {
            self.spill(slot + 1);
            self.assign(slot + 1, slot_bit(slot));
        }
    }

    fn assign(&mut self, target: Slot, sources: Sources) {
        let is_last_use = sources & (REGISTERS | self.live_slots()) == 0;
        match self.operations.last_mut() {
            // If nothing else needs the last load's scratch slot, load directly into the register.
            Some(last)
                if is_last_use && last.kind.is_load() && sources == slot_bit(last.target) =>
            {
                last.target = target
            }
            _ => self.emit(sources, Operation { target, ..Default::default() }),
        }
    }

    /// Emits a load or a store. Returns the slot that a load fills.
    fn access(&mut self, statement: &mut Statement, sources: Sources) -> Slot {
        let is_store = statement.kind == Kind::Store;
        let base = match statement.first_input().map_or(0, |it| self.temporaries[it].sources) {
            address if address & !slot_bit(RSP) == 0 => Base::Fixed,
            address if address == slot_bit(RBP) => Base::MaybeFrame,
            _ => Base::Pointer,
        };
        let watch_id = self.watch_current(if is_store { Role::Store } else { Role::Load });
        let load_and_store = match watch_id {
            Some(_) => [OperationKind::WatchedLoad, OperationKind::WatchedStore],
            None if self.site.is_none() && base != Base::Fixed && !self.moves_stack => {
                [OperationKind::LibraryLoad, OperationKind::LibraryStore]
            }
            None => [OperationKind::Load, OperationKind::Store],
        };
        statement.keep_address = self.allocate_saved_index();
        statement.keep_value = if watch_id.is_some() && statement.is_integer {
            self.allocate_saved_index()
        } else {
            0
        };
        let operation = Operation {
            kind: load_and_store[usize::from(is_store)],
            target: if is_store { NOTHING } else { self.allocate_scratch_slot() },
            size: statement.size as u8,
            address: statement.keep_address,
            value: statement.keep_value,
            base,
            is_control_dependent: is_store,
            watch_id: watch_id.unwrap_or(0),
            ..Default::default()
        };
        self.emit(sources, operation);
        operation.target
    }

    /// Ends the current segment at a branch, jump, call or return. Returns `None` if the segment
    /// would have no effect.
    fn close(&mut self, statement: &Statement, sources: Sources) -> Option<&'static Segment> {
        let (role, watched, unwatched) = match statement.kind {
            Kind::Branch => (Role::Branch, End::Branch, End::LibraryBranch),
            Kind::Call => (Role::Call, End::Call, End::LibraryCall),
            Kind::Return => (Role::Call, End::Return, End::Return),
            _ if statement.address == 0 => (Role::Switch, End::Switch, End::Nothing),
            _ => (Role::TailCall, End::TailCall, End::Nothing),
        };
        let watch_id = self.watch_current(role);
        let end = if watch_id.is_some() { watched } else { unwatched };
        if end == End::Nothing && self.operations.is_empty() && self.steps == 0 {
            return None;
        }
        let inputs = self.reduce_to_two_slots(sources);
        let watch_id = watch_id.unwrap_or(0);
        let last = Operation { inputs, watch_id, offset: self.offset, ..Default::default() };
        let needed = REGISTERS | self.live_slots() | slot_bit(inputs[0]) | slot_bit(inputs[1]);
        let operations = without_dead_joins(take(&mut self.operations), needed);
        let steps = take(&mut self.steps);
        let address = self.address;
        let site = self.site;
        Some(Box::leak(Box::new(Segment { operations, end, last, steps, address, site })))
    }

    /// If the current statement is the watched one, registers its instruction and returns the id in
    /// the watch table.
    fn watch_current(&mut self, role: Role) -> Option<u32> {
        let site = self.site.filter(|_| self.watched == Some(self.index))?;
        let watch_id = self.watch_table.at(site + u64::from(self.offset))?;
        self.watch_table.set_role(watch_id, role);
        Some(watch_id)
    }

    /// The slots that later statements will read through a temporary.
    fn live_slots(&self) -> Sources {
        let later = self.temporaries.iter().filter(|it| it.last_used_at > self.index);
        later.fold(self.first_operand, |all, it| all | it.sources)
    }

    /// Moves a register's taint aside before it is overwritten, if a temporary still needs it.
    fn spill(&mut self, slot: Slot) {
        if self.live_slots() & slot_bit(slot) != 0 {
            let target = self.allocate_scratch_slot();
            self.emit(slot_bit(slot), Operation { target, ..Default::default() });
            let later = self.temporaries.iter_mut().filter(|it| it.last_used_at > self.index);
            for temporary in later.filter(|it| it.sources & slot_bit(slot) != 0) {
                temporary.sources ^= slot_bit(slot) | slot_bit(target);
            }
        }
    }

    fn emit(&mut self, sources: Sources, operation: Operation) {
        let inputs = self.reduce_to_two_slots(sources);
        self.operations.push(Operation { inputs, offset: self.offset, ..operation });
    }

    /// Returns two slots that together hold the taint of `sources`. It emits joins if there are
    /// more than two sources.
    fn reduce_to_two_slots(&mut self, mut sources: Sources) -> [Slot; 2] {
        loop {
            let inputs = [(); 2].map(|()| {
                let lowest = if sources == 0 { NOTHING } else { sources.trailing_zeros() as Slot };
                sources &= !slot_bit(lowest);
                lowest
            });
            if sources == 0 {
                return inputs;
            }
            let target = self.allocate_scratch_slot();
            self.operations.push(Operation {
                target,
                inputs,
                offset: self.offset,
                ..Default::default()
            });
            sources |= slot_bit(target);
        }
    }

    /// Picks a scratch slot that no later statement reads, in round-robin order.
    fn allocate_scratch_slot(&mut self) -> Slot {
        let live_slots = self.live_slots();
        for _ in FIRST_SCRATCH..SLOTS as Slot {
            self.last_scratch =
                FIRST_SCRATCH + (self.last_scratch + 1) % (SLOTS as Slot - FIRST_SCRATCH);
            if live_slots & slot_bit(self.last_scratch) == 0 {
                break;
            }
        }
        self.last_scratch
    }

    /// Picks the entry of `etio_kept` in which generated code saves an address or a value. Index 0
    /// means none.
    fn allocate_saved_index(&mut self) -> u8 {
        self.last_saved_index = self.last_saved_index.checked_add(1).unwrap_or(1);
        self.last_saved_index
    }
}

/// Removes the joins whose result is never read. Most of them compute flags that the next
/// instruction overwrites.
fn without_dead_joins(mut operations: Vec<Operation>, mut needed: Sources) -> Box<[Operation]> {
    operations.reverse();
    operations.retain(|it| {
        let is_dead = it.kind == OperationKind::Join && needed & slot_bit(it.target) == 0;
        if !is_dead {
            needed =
                needed & !slot_bit(it.target) | slot_bit(it.inputs[0]) | slot_bit(it.inputs[1]);
        }
        !is_dead
    });
    operations.into_iter().rev().collect()
}
