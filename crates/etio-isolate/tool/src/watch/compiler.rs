//! Turns a block's statements into segments.
//!
//! Arithmetic needs no operation, because each temporary only records the slots that it came from.
//! An operation is emitted only where a value is written, loaded or watched.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::mem::take;

use super::probes::Probes;
use super::segment::{Base, End, Operation, OperationKind, Segment};
use super::slots::*;
use crate::layout::Layout;
use crate::messages::{Role, Site};
use crate::statement::{Block, Kind, Statement};

/// A bit for each slot.
type Sources = u128;

const REGISTERS: Sources = only(FIRST_SPARE) - 1;

const fn only(slot: Slot) -> Sources {
    1 << slot
}

#[derive(Clone, Copy, Default)]
struct Temporary {
    sources: Sources,
    /// Indices of statements.
    made_at: usize,
    last_used_at: usize,
    converts: Option<usize>,
}

pub(super) struct Compiler<'a> {
    probes: &'a mut Probes,
    layout: &'a Layout,
    address: u64,
    site: Option<Site>,
    temporaries: Vec<Temporary>,
    /// The indices of the current statement and of its instruction.
    index: usize,
    instruction: usize,
    offset: u16,
    next_offset: u16,
    /// The one statement of the instruction that gets its probe.
    watched: Option<usize>,
    moves_stack: bool,
    first_operand: Sources,
    operations: Vec<Operation>,
    steps: u32,
    last_spare: Slot,
    last_kept: u8,
}

impl<'a> Compiler<'a> {
    pub(super) fn compile(block: &mut Block, probes: &'a mut Probes, layout: &'a Layout) {
        let mut compiler = Self {
            probes,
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
            last_spare: FIRST_SPARE,
            last_kept: 0,
        };
        let statements = block.statements();
        for (index, statement) in statements.iter().enumerate() {
            statement.inputs().for_each(|it| compiler.temporaries[it].last_used_at = index);
        }
        let first = statements.iter().position(|it| it.kind == Kind::Instruction);
        let first = first.unwrap_or(statements.len());
        let mut opener = first;
        for index in first..statements.len() {
            compiler.index = index;
            if statements[index].kind == Kind::Instruction {
                compiler.begin_instruction(&statements[index..]);
            } else if let Some(segment) = compiler.translate(&mut statements[index]) {
                statements[opener].opens = Some(segment);
                statements[index].closes = Some(segment);
                opener = index;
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
        // Of several writes, the last of a general register is the result.
        let results = effects().enumerate().filter_map(|(at, it)| Some((at, written(it)?.slot)));
        let result =
            results.filter(|it| it.1 != FLAGS).min_by_key(|it| (it.1 > FLAGS, usize::MAX - it.0));
        let effect = (find(Kind::Store).or(find(Kind::Load)).or(find(Kind::Branch)))
            .or(result.map(|it| it.0))
            .filter(|_| !self.moves_stack);
        self.watched =
            jump.or(effect).filter(|_| self.site.is_some()).map(|at| self.index + 1 + at);
    }

    /// A jump through a table, or into a library.
    fn is_watched_jump(&self, statement: &Statement) -> bool {
        let falls_through = statement.address == self.address + u64::from(self.next_offset);
        statement.kind == Kind::Jump && !falls_through && !self.layout.is_own(statement.address)
    }

    fn translate(&mut self, statement: &mut Statement) -> Option<&'static Segment> {
        let mut sources = statement.inputs().fold(0, |all, it| all | self.temporaries[it].sources);
        match statement.kind {
            Kind::Get => sources = self.get(statement),
            Kind::Put => self.put(statement, sources),
            Kind::Load => sources = only(self.access(statement, sources)),
            Kind::Store => drop(self.access(statement, sources)),
            Kind::Branch | Kind::Jump | Kind::Call | Kind::Return => {
                return self.close(statement, sources);
            }
            Kind::Convert | Kind::Compute | Kind::Instruction | Kind::Other => {}
        }
        if let Some(result) = statement.result() {
            let converts = statement.first_input().filter(|_| statement.kind == Kind::Convert);
            let made = &mut self.temporaries[result];
            made.sources = sources;
            made.made_at = self.index;
            made.converts = converts;
        }
        None
    }

    fn get(&self, statement: &Statement) -> Sources {
        let Some(Register { slot, .. }) = Register::at(statement.offset) else { return 0 };
        if statement.size > 16 { only(slot) | only(slot + 1) } else { only(slot) }
    }

    fn put(&mut self, statement: &mut Statement, mut sources: Sources) {
        let Some(Register { slot, is_shared }) = Register::at(statement.offset) else { return };
        match statement.offset {
            FIRST_OPERAND => return self.first_operand = sources,
            SECOND_OPERAND => sources |= take(&mut self.first_operand),
            _ if is_shared => sources |= only(slot),
            _ => {}
        }
        let sets_frame = slot == RBP && sources == only(RSP);
        let probe = if sets_frame { None } else { self.probe(Role::Compute) };
        if probe.is_none() && sources == only(slot) {
            return;
        }
        // Valgrind gives later instructions the temporary instead of the register, so from here on
        // the temporary must refer to the register's slot.
        let mut aliases = Vec::new();
        let mut alias = statement.first_input().filter(|_| slot != FLAGS);
        while let Some(it) = alias.filter(|&it| self.temporaries[it].made_at > self.instruction) {
            let Temporary { converts, sources, .. } = self.temporaries[it];
            // After a plain copy of a register, the original keeps its own token.
            if converts.is_none()
                && sources & REGISTERS == sources
                && sources.is_power_of_two()
                && probe.is_none()
            {
                break;
            }
            aliases.push(it);
            self.temporaries[it].sources = 0;
            alias = converts;
        }
        self.spill(slot);
        match probe {
            Some(probe) => {
                let value = if statement.is_integer { self.keep() } else { 0 };
                statement.keep_value = value;
                let kind = OperationKind::WatchedJoin;
                let is_control_dependent = sources & !only(slot) == 0;
                self.emit(
                    sources,
                    Operation {
                        kind,
                        target: slot,
                        value,
                        is_control_dependent,
                        probe,
                        ..Default::default()
                    },
                );
            }
            None => self.assign(slot, sources),
        }
        aliases.into_iter().for_each(|it| self.temporaries[it].sources = only(slot));
        if statement.size > 16 {
            self.spill(slot + 1);
            self.assign(slot + 1, only(slot));
        }
    }

    fn assign(&mut self, target: Slot, sources: Sources) {
        let is_spent = sources & (REGISTERS | self.live()) == 0;
        match self.operations.last_mut() {
            // A load may go straight into its register.
            Some(last) if is_spent && last.kind.is_load() && sources == only(last.target) => {
                last.target = target
            }
            _ => self.emit(sources, Operation { target, ..Default::default() }),
        }
    }

    /// Emits a load or a store. Returns the slot that a load fills.
    fn access(&mut self, statement: &mut Statement, sources: Sources) -> Slot {
        let is_store = statement.kind == Kind::Store;
        let base = match statement.first_input().map_or(0, |it| self.temporaries[it].sources) {
            address if address & !only(RSP) == 0 => Base::Fixed,
            address if address == only(RBP) => Base::MaybeFrame,
            _ => Base::Pointer,
        };
        let probe = self.probe(if is_store { Role::Store } else { Role::Load });
        let verbs = match probe {
            Some(_) => [OperationKind::WatchedLoad, OperationKind::WatchedStore],
            None if self.site.is_none() && base != Base::Fixed && !self.moves_stack => {
                [OperationKind::LibraryLoad, OperationKind::LibraryStore]
            }
            None => [OperationKind::Load, OperationKind::Store],
        };
        statement.keep_address = self.keep();
        statement.keep_value =
            if probe.is_some() && statement.is_integer { self.keep() } else { 0 };
        let operation = Operation {
            kind: verbs[usize::from(is_store)],
            target: if is_store { NOTHING } else { self.spare() },
            size: statement.size as u8,
            address: statement.keep_address,
            value: statement.keep_value,
            base,
            is_control_dependent: is_store,
            probe: probe.unwrap_or(0),
            ..Default::default()
        };
        self.emit(sources, operation);
        operation.target
    }

    fn close(&mut self, statement: &Statement, sources: Sources) -> Option<&'static Segment> {
        let (role, watched, unwatched) = match statement.kind {
            Kind::Branch => (Role::Branch, End::Branch, End::LibraryBranch),
            Kind::Call => (Role::Call, End::Call, End::LibraryCall),
            Kind::Return => (Role::Call, End::Return, End::Return),
            _ if statement.address == 0 => (Role::Switch, End::Switch, End::Nothing),
            _ => (Role::TailCall, End::TailCall, End::Nothing),
        };
        let probe = self.probe(role);
        let end = if probe.is_some() { watched } else { unwatched };
        if end == End::Nothing && self.operations.is_empty() && self.steps == 0 {
            return None;
        }
        let inputs = self.pair(sources);
        let probe = probe.unwrap_or(0);
        let last = Operation { inputs, probe, offset: self.offset, ..Default::default() };
        let needed = REGISTERS | self.live() | only(inputs[0]) | only(inputs[1]);
        let operations = without_dead_joins(take(&mut self.operations), needed);
        let steps = take(&mut self.steps);
        let address = self.address;
        let site = self.site;
        Some(Box::leak(Box::new(Segment { operations, end, last, steps, address, site })))
    }

    fn probe(&mut self, role: Role) -> Option<u32> {
        let site = self.site.filter(|_| self.watched == Some(self.index))?;
        let probe = self.probes.at(site + u64::from(self.offset))?;
        self.probes.set_role(probe, role);
        Some(probe)
    }

    /// The slots that later statements will read through a temporary.
    fn live(&self) -> Sources {
        let later = self.temporaries.iter().filter(|it| it.last_used_at > self.index);
        later.fold(self.first_operand, |all, it| all | it.sources)
    }

    /// Moves a register's token aside before it is overwritten, if a temporary still needs it.
    fn spill(&mut self, slot: Slot) {
        if self.live() & only(slot) != 0 {
            let target = self.spare();
            self.emit(only(slot), Operation { target, ..Default::default() });
            let later = self.temporaries.iter_mut().filter(|it| it.last_used_at > self.index);
            for temporary in later.filter(|it| it.sources & only(slot) != 0) {
                temporary.sources ^= only(slot) | only(target);
            }
        }
    }

    fn emit(&mut self, sources: Sources, operation: Operation) {
        let inputs = self.pair(sources);
        self.operations.push(Operation { inputs, offset: self.offset, ..operation });
    }

    /// At most two slots, which together hold these sources.
    fn pair(&mut self, mut sources: Sources) -> [Slot; 2] {
        loop {
            let inputs = [(); 2].map(|()| {
                let lowest = if sources == 0 { NOTHING } else { sources.trailing_zeros() as Slot };
                sources &= !only(lowest);
                lowest
            });
            if sources == 0 {
                return inputs;
            }
            let target = self.spare();
            self.operations.push(Operation {
                target,
                inputs,
                offset: self.offset,
                ..Default::default()
            });
            sources |= only(target);
        }
    }

    fn spare(&mut self) -> Slot {
        let live = self.live();
        for _ in FIRST_SPARE..SLOTS as Slot {
            self.last_spare = FIRST_SPARE + (self.last_spare + 1) % (SLOTS as Slot - FIRST_SPARE);
            if live & only(self.last_spare) == 0 {
                break;
            }
        }
        self.last_spare
    }

    fn keep(&mut self) -> u8 {
        self.last_kept = self.last_kept.checked_add(1).unwrap_or(1);
        self.last_kept
    }
}

/// Removes the joins whose result is never read. Most are of flags that the next instruction sets
/// again.
fn without_dead_joins(mut operations: Vec<Operation>, mut needed: Sources) -> Box<[Operation]> {
    operations.reverse();
    operations.retain(|it| {
        let is_dead = it.kind == OperationKind::Join && needed & only(it.target) == 0;
        if !is_dead {
            needed = needed & !only(it.target) | only(it.inputs[0]) | only(it.inputs[1]);
        }
        !is_dead
    });
    operations.into_iter().rev().collect()
}
