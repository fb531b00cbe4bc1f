//! Emits a statement for each instruction that uses or produces a reference.

use rustc_hash::FxHashMap;

use super::decode::{Action, Method, Op};
use super::flow::{Flow, Value};
use crate::descriptor::{self, class_of, slots};
use crate::pool::Result;
use crate::{Body, Effect, Invocation, Statement, Var};

struct Emitter<'f, 'a> {
    flow: &'f Flow,
    body: Body<'a>,
    variables: FxHashMap<Value, Var>,
    /// The variable into which each place was read. The analyses ignore the order of statements, so
    /// a second read of a place would add nothing.
    reads: FxHashMap<Place, Var>,
    pc: u32,
    line: Option<u32>,
}

/// A place that can be read. A field is identified by its index in the constant pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Field(Var, u16),
    Static(u16),
    Element(Var),
}

pub(super) fn body<'a>(
    method: &Method<'a>,
    flow: &Flow,
    parameters: &[&str],
    lines: &[(u32, u32)],
) -> Result<Body<'a>> {
    let (variables, reads) = Default::default();
    let mut emitter = Emitter { flow, body: Body::default(), variables, reads, pc: 0, line: None };
    for (index, parameter) in parameters.iter().enumerate() {
        let variable = class_of(parameter).map(|_| emitter.named(Value::Parameter(index as u16)));
        emitter.body.parameters.push(variable);
    }
    let mut current = None;
    for (index, instruction) in method.instructions.iter().enumerate() {
        if flow.starts_block[index] {
            current.clone_from(&flow.frames[index]);
        }
        let Some(frame) = &mut current else { continue };
        if let Op::Act { pops, defines, action, .. } = &instruction.op {
            let before = lines.partition_point(|&(start, _)| start <= instruction.pc);
            emitter.pc = instruction.pc;
            emitter.line = lines[..before].last().map(|it| it.1);
            let result = defines.then_some(Value::Result(index as u16));
            emitter.act(action, &frame.stack[frame.below(*pops)?..], result);
        }
        frame.step(index, &instruction.op)?;
        if !instruction.falls_through {
            current = None;
        }
    }
    for (number, handler) in method.handlers.iter().enumerate() {
        let used = emitter.variables.get(&Value::Caught(number as u16));
        if let Some((&to, class)) = used.zip(handler.class.clone()) {
            emitter.push(Effect::Catch { to, class });
        }
    }
    Ok(emitter.body)
}

impl<'a> Emitter<'_, 'a> {
    fn act(&mut self, action: &Action<'a>, operands: &[Value], result: Option<Value>) {
        if let Some(effect) = self.effect(action, operands, result) {
            self.push(effect);
        }
    }

    /// Translates an action. Returns `None` if the action only moves `null`, or repeats a read.
    fn effect(
        &mut self,
        action: &Action<'a>,
        operands: &[Value],
        result: Option<Value>,
    ) -> Option<Effect<'a>> {
        Some(match action {
            Action::New(class) => Effect::New { to: self.named(result?), class: class.clone() },
            Action::NewArray(class, dimensions) => Effect::NewArray {
                to: self.named(result?),
                class: class.clone(),
                dimensions: *dimensions,
                is_empty: operands.first() == Some(&Value::Zero),
            },
            Action::Constant(value) => {
                Effect::Constant { to: self.named(result?), value: value.clone() }
            }
            Action::Cast(class) => Effect::Cast {
                from: self.used(operands[0])?,
                to: self.named(result?),
                class: class.clone(),
            },
            Action::GetField(index, field) => {
                let base = self.used(operands[0])?;
                Effect::GetField {
                    to: self.read(Place::Field(base, *index), result?)?,
                    base,
                    field: field.clone(),
                }
            }
            Action::PutField(field) => {
                let base = self.used(operands[0])?;
                let from = self.used(operands[1])?;
                Effect::PutField { base, field: field.clone(), from }
            }
            Action::GetStatic(index, field) => {
                let to = match result {
                    Some(result) => Some(self.read(Place::Static(*index), result)?),
                    None => None,
                };
                Effect::GetStatic { to, field: field.clone() }
            }
            Action::PutStatic(field) => {
                Effect::PutStatic { field: field.clone(), from: self.used(operands[0]) }
            }
            Action::GetElement => {
                let array = self.used(operands[0])?;
                Effect::GetElement { to: self.read(Place::Element(array), result?)?, array }
            }
            Action::PutElement => {
                Effect::PutElement { array: self.used(operands[0])?, from: self.used(operands[2])? }
            }
            Action::Invoke(how, method) => Effect::Invoke {
                arguments: self.arguments(
                    *how != Invocation::Static,
                    &method.descriptor,
                    operands,
                )?,
                to: result.map(|result| self.named(result)),
                how: *how,
                method: method.clone(),
            },
            Action::InvokeDynamic(site) => Effect::InvokeDynamic {
                arguments: self.arguments(false, &site.descriptor, operands)?,
                to: result.map(|result| self.named(result)),
                site: site.clone(),
            },
            Action::Return => Effect::Return(self.used(operands[0])?),
            Action::Throw => Effect::Throw(self.used(operands[0])?),
        })
    }

    fn arguments(
        &mut self,
        has_receiver: bool,
        method: &str,
        operands: &[Value],
    ) -> Option<Vec<Option<Var>>> {
        let sizes = descriptor::split(method)?.0.into_iter().map(slots);
        let mut next = 0;
        let arguments = has_receiver.then_some(1).into_iter().chain(sizes).map(|size| {
            next += size;
            self.used(operands[next - size])
        });
        Some(arguments.collect())
    }

    /// Returns the variable to read the place into, or `None` if an earlier read can be reused.
    fn read(&mut self, place: Place, result: Value) -> Option<Var> {
        if let Some(&earlier) = self.reads.get(&place)
            && !self.variables.contains_key(&result)
        {
            self.variables.insert(result, earlier);
            return None;
        }
        let variable = self.named(result);
        self.reads.insert(place, variable);
        Some(variable)
    }

    fn used(&mut self, value: Value) -> Option<Var> {
        match value {
            Value::Nothing | Value::Zero => None,
            Value::Either(union) if !self.variables.contains_key(&value) => {
                let to = self.named(value);
                for &member in &self.flow.unions[union as usize] {
                    let from = self.named(member);
                    self.push(Effect::Copy { to, from });
                }
                Some(to)
            }
            _ => Some(self.named(value)),
        }
    }

    fn named(&mut self, value: Value) -> Var {
        *self.variables.entry(value).or_insert_with(|| {
            self.body.variables += 1;
            self.body.variables - 1
        })
    }

    fn push(&mut self, effect: Effect<'a>) {
        self.body.statements.push(Statement { pc: self.pc, line: self.line, effect });
    }
}
