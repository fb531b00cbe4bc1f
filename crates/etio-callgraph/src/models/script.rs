//! Translates the script of a model into a body.

use rustc_hash::FxHashMap;

use super::table::{Script, split_method};
use crate::ids::{FieldId, TextId, Var};
use crate::ir::{Action, Callee, Derivation, Guess, Statement};
use crate::program::{Builder, Source};

struct Reader<'r, 'p> {
    builder: &'r mut Builder<'p>,
    names: FxHashMap<&'static str, Var>,
}

impl Builder<'_> {
    pub(crate) fn follow(&mut self, script: &Script) {
        let mut reader = Reader { builder: self, names: FxHashMap::default() };
        script.lines.iter().for_each(|line| reader.line(line));
    }
}

impl Reader<'_, '_> {
    fn line(&mut self, words: &[&'static str]) {
        match *words {
            ["summary"] => self.builder.summarise(),
            ["expose", value, class] => {
                let value = self.var(value);
                let class = self.builder.program.class(class);
                let given = self.builder.var();
                self.builder.expose(value, class, given);
            }
            ["static", field, "=", from] => {
                let field = self.field(field);
                let from = self.var(from);
                self.builder.push(Statement::StoreStatic { field, from });
            }
            [target, "=", ref expression @ ..] => {
                let Some(value) = self.value(expression) else { return };
                if let Some((base, field)) = target.split_once('.') {
                    let base = self.var(base);
                    let field = self.field(field);
                    self.builder.store(base, field, value);
                } else {
                    let target = self.var(target);
                    self.builder.copy(target, value);
                }
            }
            _ => _ = self.value(words),
        }
    }

    /// Returns `None` for a call of a method that this JDK does not have.
    fn value(&mut self, words: &[&'static str]) -> Option<Var> {
        Some(match *words {
            [place] => match place.split_once('.') {
                Some((base, field)) => {
                    let base = self.var(base);
                    let field = self.field(field);
                    self.builder.load(base, field)
                }
                None => self.var(place),
            },
            [value, "as", class] => {
                let value = self.var(value);
                let class = self.builder.program.named(class);
                self.builder.narrowed(value, class)
            }
            ["static", field] => {
                let field = self.field(field);
                self.builder.define(|to| Statement::LoadStatic { to, field })
            }
            ["new", class] => {
                let class = self.builder.program.class(class);
                self.builder.allocate(class)
            }
            ["some", class] => {
                let class = self.builder.program.class(class);
                self.builder.unknown(class, None)
            }
            ["text", text] => {
                let shape = self.builder.program.text(text);
                self.builder.constant(shape)
            }
            ["call", method, ref operands @ ..] => self.call(method, operands)?,
            ["guess", what, about] => {
                let what = guess(what);
                let about = self.var(about);
                self.builder.define(|to| Statement::Guess { to, what, about })
            }
            [verb, subject, ref operands @ ..] => {
                let subject = self.var(subject);
                let operands = self.all(operands);
                if let Some(what) = derivation(verb) {
                    let name = operands.first().copied().flatten();
                    self.builder.define(|to| Statement::Derive { to, what, subject, name })
                } else {
                    let action = action(verb, self.named_field());
                    self.builder.call(Callee::Accessor(action), Some(subject), operands)
                }
            }
            [] => unreachable!("a line of a model ends too soon"),
        })
    }

    fn call(&mut self, method: &'static str, operands: &[&'static str]) -> Option<Var> {
        let (class, name, descriptor) = split_method(method);
        let class = self.builder.program.class(class);
        let method = self.builder.program.find(class, name, descriptor)?;
        let mut arguments = self.all(operands);
        let callee = self.builder.callee(method, false);
        let is_static = self.builder.program.methods[method].is_static();
        let receiver = if is_static { None } else { arguments.remove(0) };
        Some(self.builder.call(callee, receiver, arguments))
    }

    fn var(&mut self, name: &'static str) -> Var {
        if let Some(&known) = self.names.get(name) {
            return known;
        }
        let body = &self.builder.body;
        let (given, pooled) = match name {
            "this" => (body.this, &[][..]),
            "result" => (body.result, &[][..]),
            "arguments" => (None, &body.parameters[..]),
            "rest" => (None, body.parameters.get(1..).unwrap_or_default()),
            _ => {
                let number = name.strip_prefix('a').and_then(|number| number.parse::<usize>().ok());
                (number.and_then(|number| *body.parameters.get(number)?), &[][..])
            }
        };
        let pooled = pooled.to_vec();
        let var = given.unwrap_or_else(|| self.builder.var());
        pooled.into_iter().flatten().for_each(|parameter| self.builder.copy(var, parameter));
        self.names.insert(name, var);
        var
    }

    fn all(&mut self, names: &[&'static str]) -> Vec<Option<Var>> {
        names.iter().map(|&name| (name != "_").then(|| self.var(name))).collect()
    }

    fn field(&mut self, name: &str) -> FieldId {
        let program = &mut *self.builder.program;
        let Some((class, name)) = name.split_once('.') else { return program.ghost_field(name) };
        let class = program.class(class);
        program.field(class, name)
    }

    fn named_field(&self) -> Option<TextId> {
        match self.builder.program.methods[self.builder.method].source {
            Source::Variant(field) => field,
            _ => None,
        }
    }
}

fn derivation(verb: &str) -> Option<Derivation> {
    Some(match verb {
        "class-of" => Derivation::ClassOf,
        "class-named" => Derivation::ClassNamed,
        "embedded" => Derivation::Embedded,
        "name-of" => Derivation::NameOf,
        "component" => Derivation::Component,
        "supertypes" => Derivation::Supertypes,
        "subclasses" => Derivation::Subclasses,
        "nested" => Derivation::Nested,
        "record-components" => Derivation::RecordComponents,
        "accessor" => Derivation::Accessor,
        "methods" => Derivation::Methods,
        "constructors" => Derivation::Constructors,
        "fields" => Derivation::Fields,
        "handle" => Derivation::Handle,
        "exact-handle" => Derivation::ExactHandle,
        _ => return None,
    })
}

fn action(verb: &str, field: Option<TextId>) -> Action {
    match verb {
        "clone" => Action::Clone,
        "peek" => Action::Peek(field),
        "poke" => Action::Poke(field),
        "serialize" => Action::Serialize,
        "initialize" => Action::Initialize,
        "allocate" => Action::Allocate,
        "construct" => Action::Construct,
        "new-array" => Action::NewArray,
        "enum-values" => Action::EnumValues,
        "provide" => Action::Provide,
        "proxy" => Action::Proxy,
        "deserialize" => Action::Deserialize,
        "invoke" => Action::Invoke,
        "get" => Action::Get,
        "set" => Action::Set,
        _ => unreachable!("models have no verb `{verb}`"),
    }
}

fn guess(what: &str) -> Guess {
    match what {
        "class" => Guess::Class,
        "bare-constructor" => Guess::BareConstructor,
        "constructor" => Guess::Constructor,
        "method" => Guess::Method,
        "serialized" => Guess::Serialized,
        _ => unreachable!("models cannot guess a `{what}`"),
    }
}
