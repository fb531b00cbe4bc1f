//! Infers what a method's variables may hold, from that method's code alone.

use etio_bytecode::{Body, Constant, Effect, Var, descriptor};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jvm_names::OBJECT;

pub(super) struct Locals<'b> {
    /// The declared type of each parameter.
    parameters: FxHashMap<Var, &'b str>,
    assignments: FxHashMap<Var, Vec<&'b Effect<'b>>>,
}

/// The class that a variable of type `Class` may refer to.
pub(super) enum Mirrored<'b> {
    Exactly(&'b str),
    /// The run-time class of some object of this type, as `getClass` returns it.
    InstanceOf(&'b str),
}

impl<'b> Locals<'b> {
    /// `parameter_types` holds the descriptor of each parameter, starting with the receiver.
    pub(super) fn new(body: &'b Body<'b>, parameter_types: &[&'b str]) -> Self {
        let mut assignments = FxHashMap::<_, Vec<_>>::default();
        for effect in body.statements.iter().map(|it| &it.effect) {
            if let Some(var) = assigned(effect) {
                assignments.entry(var).or_default().push(effect);
            }
        }
        let parameters = body.parameters.iter().zip(parameter_types);
        let parameters =
            parameters.filter_map(|(&var, field)| Some((var?, descriptor::class_of(field)?)));
        Self { parameters: parameters.collect(), assignments }
    }

    /// Returns the string constants that a variable may hold, or `None` if it may hold anything
    /// else.
    pub(super) fn texts(&self, var: Var) -> Option<Vec<&'b str>> {
        let text = |effect: &'b Effect| match effect {
            Effect::Constant { value: Constant::Text(text), .. } => Some(&**text),
            _ => None,
        };
        self.sources(var)?.into_iter().map(text).collect()
    }

    /// Returns the classes that a `Class` variable may refer to, or `None` if it may be any class.
    pub(super) fn classes(&self, var: Var) -> Option<Vec<Mirrored<'b>>> {
        let mirrored = |effect: &'b Effect| match effect {
            Effect::Constant { value: Constant::Class(name), .. } => Some(Mirrored::Exactly(name)),
            Effect::Invoke { method, arguments, .. }
                if method.name == "getClass" && method.descriptor == "()Ljava/lang/Class;" =>
            {
                let receiver = arguments.first().copied().flatten();
                let class = receiver.and_then(|it| self.declared_type(it));
                Some(Mirrored::InstanceOf(class.unwrap_or(OBJECT)))
            }
            _ => None,
        };
        self.sources(var)?.into_iter().map(mirrored).collect()
    }

    pub(super) fn is_empty_array(&self, var: Var) -> bool {
        let is_empty = |it: &&Effect| matches!(it, Effect::NewArray { is_empty: true, .. });
        self.sources(var).is_some_and(|sources| sources.iter().all(is_empty))
    }

    fn declared_type(&self, var: Var) -> Option<&'b str> {
        let assignments = self.assignments.get(&var).map_or(&[][..], Vec::as_slice);
        match (self.parameters.get(&var), assignments) {
            (Some(class), []) => Some(class),
            (None, [Effect::New { class, .. } | Effect::Cast { class, .. }]) => Some(class),
            (None, [Effect::GetField { field, .. } | Effect::GetStatic { field, .. }]) => {
                descriptor::class_of(&field.descriptor)
            }
            (None, [Effect::Invoke { method, .. }]) => {
                descriptor::class_of(descriptor::split(&method.descriptor)?.1)
            }
            _ => None,
        }
    }

    /// Returns the statements that produce a variable's values, following copies and casts. Returns
    /// `None` if a value may come from a parameter.
    fn sources(&self, var: Var) -> Option<Vec<&'b Effect<'b>>> {
        let mut sources = Vec::new();
        let mut seen = FxHashSet::from_iter([var]);
        let mut pending = vec![var];
        while let Some(var) = pending.pop() {
            if self.parameters.contains_key(&var) {
                return None;
            }
            for &effect in self.assignments.get(&var)? {
                match effect {
                    Effect::Copy { from, .. } | Effect::Cast { from, .. } => {
                        pending.extend(seen.insert(*from).then_some(*from));
                    }
                    _ => sources.push(effect),
                }
            }
        }
        Some(sources)
    }
}

fn assigned(effect: &Effect) -> Option<Var> {
    match *effect {
        Effect::New { to, .. }
        | Effect::NewArray { to, .. }
        | Effect::Constant { to, .. }
        | Effect::Copy { to, .. }
        | Effect::Cast { to, .. }
        | Effect::GetField { to, .. }
        | Effect::GetElement { to, .. }
        | Effect::Catch { to, .. } => Some(to),
        Effect::GetStatic { to, .. }
        | Effect::Invoke { to, .. }
        | Effect::InvokeDynamic { to, .. } => to,
        Effect::PutField { .. }
        | Effect::PutStatic { .. }
        | Effect::PutElement { .. }
        | Effect::Return(_)
        | Effect::Throw(_) => None,
    }
}
