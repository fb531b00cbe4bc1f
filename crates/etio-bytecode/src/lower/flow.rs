//! Computes reaching definitions: which instructions may have produced the value in each local
//! variable and stack slot.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::budget::check_budget;
use super::decode::{Method, Op};
use crate::Malformed;
use crate::descriptor::{class_of, slots};
use crate::pool::Result;

/// What a slot may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Value {
    /// A primitive value, or `null`.
    Nothing,
    /// The constant 0. It is tracked because an array of length 0 can hold no elements.
    Zero,
    Parameter(u16),
    /// The result of the instruction with this index.
    Result(u16),
    /// The exception that the handler with this index caught.
    Caught(u16),
    /// One of several values. The number is an index into [`Flow::unions`].
    Either(u32),
}

#[derive(Clone)]
pub(super) struct Frame {
    locals: Vec<Value>,
    pub(super) stack: Vec<Value>,
}

pub(super) struct Flow {
    /// The frame before each instruction that starts a reachable block, indexed by instruction.
    pub(super) frames: Vec<Option<Frame>>,
    pub(super) starts_block: Vec<bool>,
    pub(super) unions: Vec<Vec<Value>>,
    known_unions: FxHashMap<Vec<Value>, u32>,
    waiting: BTreeSet<usize>,
    steps: usize,
}

impl Frame {
    /// Applies the instruction with this index to the frame.
    pub(super) fn step(&mut self, index: usize, op: &Op) -> Result<()> {
        let no_local = || Malformed::new("it uses a local that it does not have");
        match *op {
            Op::Resume => {}
            Op::Zero => self.stack.push(Value::Zero),
            Op::Load(local) => {
                self.stack.push(*self.locals.get(usize::from(local)).ok_or_else(no_local)?)
            }
            Op::Store(local) => {
                let top = self.below(1)?;
                *self.locals.get_mut(usize::from(local)).ok_or_else(no_local)? =
                    self.stack.remove(top);
            }
            Op::Shuffle(pops, order) => {
                let first = self.below(pops)?;
                let end = self.stack.len();
                order.iter().for_each(|place| self.stack.push(self.stack[first + place]));
                self.stack.drain(first..end);
            }
            Op::Plain(pops, pushes) | Op::Act { pops, pushes, .. } => {
                let first = self.below(pops)?;
                self.stack.truncate(first);
                self.stack.resize(first + pushes, Value::Nothing);
                if let Op::Act { defines: true, .. } = op {
                    self.stack[first] = Value::Result(index as u16);
                }
            }
        }
        Ok(())
    }

    /// Returns the height that the stack would have after popping this many slots.
    pub(super) fn below(&self, slots: usize) -> Result<usize> {
        self.stack.len().checked_sub(slots).ok_or_else(|| Malformed::new("its stack runs empty"))
    }
}

impl Flow {
    pub(super) fn solve(method: &Method, parameters: &[&str], locals: usize) -> Result<Self> {
        let count = method.instructions.len();
        let mut flow = Self {
            frames: vec![None; count],
            starts_block: block_starts(method),
            unions: Vec::new(),
            known_unions: FxHashMap::default(),
            waiting: BTreeSet::new(),
            steps: 0,
        };
        let mut first = Vec::new();
        for (index, parameter) in parameters.iter().enumerate() {
            let value =
                class_of(parameter).map_or(Value::Nothing, |_| Value::Parameter(index as u16));
            first.extend(std::iter::repeat_n(value, slots(parameter)));
        }
        first.resize(locals.max(first.len()), Value::Nothing);
        flow.join(0, &first, &[])?;
        while let Some(start) = flow.waiting.pop_first() {
            flow.run_block(method, start)?;
        }
        Ok(flow)
    }

    fn run_block(&mut self, method: &Method, start: usize) -> Result<()> {
        let Some(mut frame) = self.frames[start].clone() else { return Ok(()) };
        for (index, instruction) in method.instructions.iter().enumerate().skip(start) {
            // Any instruction in a handler's range may throw, so the locals flow to the handler at
            // the start of the block and again after each store.
            if index == start || matches!(method.instructions[index - 1].op, Op::Store(_)) {
                self.spend(method.handlers.len())?;
                for (number, handler) in method.handlers.iter().enumerate() {
                    if handler.covers.contains(&index) {
                        let caught = handler.class.as_ref().map(|_| Value::Caught(number as u16));
                        self.join(
                            handler.start,
                            &frame.locals,
                            &[caught.unwrap_or(Value::Nothing)],
                        )?;
                    }
                }
            }
            self.spend(1)?;
            frame.step(index, &instruction.op)?;
            for &target in &instruction.jumps {
                self.join(target, &frame.locals, &frame.stack)?;
            }
            if !instruction.falls_through {
                break;
            }
            if self.starts_block[index + 1] {
                return self.join(index + 1, &frame.locals, &frame.stack);
            }
        }
        Ok(())
    }

    fn join(&mut self, target: usize, locals: &[Value], stack: &[Value]) -> Result<()> {
        self.spend(1 + locals.len() + stack.len())?;
        let known =
            self.frames.get_mut(target).ok_or_else(|| Malformed::new("its code does not end"))?;
        let Some(mut frame) = known.take() else {
            *known = Some(Frame { locals: locals.to_vec(), stack: stack.to_vec() });
            self.waiting.insert(target);
            return Ok(());
        };
        // Stack heights may differ, because `ret` is assumed to return to the callers of any
        // subroutine.
        if frame.stack.len() < stack.len() {
            frame.stack.resize(stack.len(), Value::Nothing);
            self.waiting.insert(target);
        }
        for (own, &other) in
            frame.locals.iter_mut().zip(locals).chain(frame.stack.iter_mut().zip(stack))
        {
            let joined = if *own == other { other } else { self.union(*own, other)? };
            if std::mem::replace(own, joined) != joined {
                self.waiting.insert(target);
            }
        }
        self.frames[target] = Some(frame);
        Ok(())
    }

    fn union(&mut self, first: Value, second: Value) -> Result<Value> {
        let mut members = Vec::new();
        for value in [first, second] {
            match value {
                Value::Nothing | Value::Zero => {}
                Value::Either(union) => members.extend(&self.unions[union as usize]),
                _ => members.push(value),
            }
        }
        self.spend(members.len())?;
        members.sort();
        members.dedup();
        Ok(match members[..] {
            [] => Value::Nothing,
            [only] => only,
            _ => Value::Either(*self.known_unions.entry(members).or_insert_with_key(|members| {
                self.unions.push(members.clone());
                self.unions.len() as u32 - 1
            })),
        })
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        check_budget(self.steps)
    }
}

/// Marks the instructions that start a basic block. The result has one extra entry, which stands
/// for the end of the code.
fn block_starts(method: &Method) -> Vec<bool> {
    let mut starts = vec![false; method.instructions.len() + 1];
    let jumps =
        method.instructions.iter().flat_map(|instruction| instruction.jumps.iter().copied());
    let handled = method.handlers.iter().flat_map(|handler| [handler.covers.start, handler.start]);
    jumps.chain(handled).chain([0, method.instructions.len()]).for_each(|it| starts[it] = true);
    starts
}
