//! A run without detectors. It counts the executions of blocks, and may mutate one instruction.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::messages::{Action, BlockCount, MAX_SITES, Mutation, Report, Role, Site};
use crate::statement::{Block, BlockCounter, Kind, Patch};
use crate::steps::step_at;
use crate::valgrind::{Global, zeroed};

#[unsafe(export_name = "etio_last_site")]
static LAST_BLOCK: Global<Site> = Global::new(0);
#[unsafe(export_name = "etio_path_hash")]
static PATH_HASH: Global<u64> = Global::new(0);

pub(crate) struct Plain {
    /// The index of each block's counter, and the block's size.
    blocks: BTreeMap<Site, (usize, u64)>,
    counters: &'static Global<[[u64; 2]; MAX_SITES]>,
    pub(crate) mutation: Option<Mutation>,
    executions: u64,
    mutated: u64,
}

impl Plain {
    pub(crate) fn new() -> Self {
        let counters = zeroed();
        Self { blocks: BTreeMap::new(), counters, mutation: None, executions: 0, mutated: 0 }
    }

    pub(crate) fn plan(&mut self, block: &mut Block) {
        block.counts_steps = true;
        if !block.is_own {
            return;
        }
        let next = self.blocks.len() % MAX_SITES;
        let size = block.size();
        let (index, _) = *self.blocks.entry(block.site).or_insert((next, size));
        block.counter = self.counter(index);
        if let Some(mutation) = self.mutation {
            patch(block, mutation);
        }
    }

    fn counter(&self, index: usize) -> *mut BlockCounter {
        self.counters.pointer().cast::<BlockCounter>().wrapping_add(index)
    }

    /// Counts an execution of the mutated instruction. For a branch, returns whether to take it.
    /// For any other instruction, returns whether to skip it.
    pub(crate) fn mutate(&mut self, is_taken: bool, is_equal: bool) -> bool {
        self.executions += 1;
        let is_due = |it: &Mutation| (it.first..=it.last).contains(&self.executions);
        let answer = match self.mutation.filter(is_due).map(|it| it.action) {
            None => is_taken,
            Some(Action::Invert) => !is_taken,
            Some(Action::InvertIfEqual) => is_taken != is_equal,
            Some(Action::DoNotTake) => false,
            Some(_) => true,
        };
        self.mutated += u64::from(answer != is_taken);
        answer
    }

    pub(crate) fn has_mutated(&self) -> bool {
        self.mutated > 0
    }

    pub(crate) fn counts(&self) -> Vec<BlockCount> {
        let mut counts = Vec::new();
        for (&site, &(index, size)) in &self.blocks {
            // SAFETY: each index is within `counters`, and no generated code is running.
            let BlockCounter { executions, steps_left } = unsafe { *self.counter(index) };
            if executions > 0 {
                let last_step = step_at(steps_left);
                counts.push(BlockCount { site, size, executions, last_step });
            }
        }
        counts
    }

    pub(crate) fn report(&self, report: &mut Report) {
        report.blocks = self.counts();
        report.path_hash = PATH_HASH.get();
        report.last_block = LAST_BLOCK.get();
        report.mutated = self.mutated;
    }
}

fn patch(block: &mut Block, mutation: Mutation) {
    let address = block.address().wrapping_add(mutation.site.wrapping_sub(block.site));
    let statements = block.statements();
    let Some(start) =
        statements.iter().position(|it| it.kind == Kind::Instruction && it.address == address)
    else {
        return;
    };
    let patch = match mutation.action {
        Action::Skip => Patch::Skip,
        Action::SkipReturningZero => Patch::SkipReturningZero,
        Action::SkipReturningArgument => Patch::SkipReturningArgument,
        _ => Patch::Steer,
    };
    let (instruction, rest) = statements[start..].split_first_mut().expect("it was found");
    let mut effects = rest.iter_mut().take_while(|it| it.kind != Kind::Instruction);
    let patched = match mutation.role {
        Role::Branch => effects.find(|it| it.kind == Kind::Branch),
        Role::TailCall => effects.find(|it| it.kind == Kind::Jump),
        _ => Some(instruction),
    };
    if let Some(statement) = patched {
        statement.patch = patch;
    }
}
