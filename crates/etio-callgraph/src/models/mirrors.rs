//! The classes and members that reflection finds.

use std::sync::Arc;

use crate::ids::{MethodId, ShapeId, TypeId};
use crate::ir::{Derivation, Nature, Shape};
use crate::program::{CLASS, CONSTRUCTOR, INITIALIZER, METHOD_HANDLE, Origin, Program, STRING};

const METHOD_MIRROR: &str = "java/lang/reflect/Method";
const CONSTRUCTOR_MIRROR: &str = "java/lang/reflect/Constructor";
const FIELD_MIRROR: &str = "java/lang/reflect/Field";
const COMPONENT_MIRROR: &str = "java/lang/reflect/RecordComponent";

/// Which members a search asks for.
enum Wanted {
    Named(Arc<str>),
    All,
    /// None of the application's.
    Others,
}

impl Program {
    pub(crate) fn class_mirror(&mut self, of: TypeId, is_named: bool) -> ShapeId {
        self.load(of);
        self.shape_named(CLASS, Nature::Class { of, is_named })
    }

    pub(crate) fn method_mirror(&mut self, of: MethodId) -> ShapeId {
        let class =
            if self.methods[of].is_constructor() { CONSTRUCTOR_MIRROR } else { METHOD_MIRROR };
        self.shape_named(class, Nature::Method { of, is_exact: false })
    }

    /// What is not known is answered with an opaque object.
    pub(crate) fn derive(
        &mut self,
        what: Derivation,
        subject: ShapeId,
        name: Option<ShapeId>,
    ) -> Vec<ShapeId> {
        let Shape { class, nature } = self.shapes[subject];
        let known = match (what, nature) {
            (Derivation::Methods | Derivation::Constructors | Derivation::Fields, _) => {
                return self.members(what, nature, name);
            }
            // The class of an opaque array is near enough to make another of.
            (Derivation::ClassOf, Nature::Opaque) if !self.types[class].is_array() => None,
            (Derivation::ClassOf, _) => Some(vec![self.class_mirror(class, false)]),
            (Derivation::ClassNamed, Nature::Literal) => Some(Vec::new()),
            (Derivation::ClassNamed, Nature::Text(text)) => {
                let name = self.texts[text].replace('.', "/");
                let class = self.class_path.has(&name).then(|| self.named(&name));
                Some(Vec::from_iter(class.map(|class| self.class_mirror(class, true))))
            }
            (Derivation::Embedded, _) => {
                let classes = self.embedded_classes();
                Some(classes.into_iter().map(|it| self.class_mirror(it, true)).collect())
            }
            (Derivation::NameOf, Nature::Class { of, is_named: true }) => {
                Some(vec![self.text(&self.types[of].name.replace('/', "."))])
            }
            (Derivation::Component, Nature::Class { of, is_named }) => Some(Vec::from_iter(
                self.types[of].element.map(|it| self.class_mirror(it, is_named)),
            )),
            (Derivation::Supertypes, Nature::Class { of, is_named }) => {
                let ancestors = self.types[of].ancestors.clone().into_iter().filter(|&it| it != of);
                Some(ancestors.map(|it| self.class_mirror(it, is_named)).collect())
            }
            (Derivation::Subclasses | Derivation::Nested, Nature::Class { of, is_named })
                if self.types[of].origin == Origin::Application =>
            {
                let start = format!("{}$", self.types[of].name);
                let mut classes = self.application.clone();
                classes.retain(|&it| match what {
                    Derivation::Nested => self.types[it].name.starts_with(&start),
                    _ => it != of && self.is_subtype(it, of),
                });
                Some(classes.into_iter().map(|it| self.class_mirror(it, is_named)).collect())
            }
            (Derivation::RecordComponents, Nature::Class { of, .. }) => {
                Some(self.record_components(of))
            }
            (Derivation::Accessor, Nature::Method { of, .. }) => Some(vec![self.method_mirror(of)]),
            (Derivation::Handle | Derivation::ExactHandle, Nature::Method { of, .. }) => {
                let is_exact = what == Derivation::ExactHandle;
                Some(vec![self.shape_named(METHOD_HANDLE, Nature::Method { of, is_exact })])
            }
            (Derivation::Handle, Nature::Field(_)) => {
                Some(vec![self.shape_named(METHOD_HANDLE, nature)])
            }
            _ => None,
        };
        let class = match what {
            Derivation::NameOf => STRING,
            Derivation::Handle | Derivation::ExactHandle => METHOD_HANDLE,
            Derivation::RecordComponents => COMPONENT_MIRROR,
            Derivation::Accessor => METHOD_MIRROR,
            _ => CLASS,
        };
        known.unwrap_or_else(|| vec![self.shape_named(class, Nature::Opaque)])
    }

    /// Each stands for its accessor, which has the name of a field and no parameters.
    fn record_components(&mut self, class: TypeId) -> Vec<ShapeId> {
        if !self.extends(class, "java/lang/Record") {
            return Vec::new();
        }
        let own = &self.types[class];
        let mut accessors = own.methods.clone();
        accessors.retain(|&it| {
            let method = &self.methods[it];
            method.is_virtual()
                && method.descriptor.starts_with("()")
                && own.fields.iter().any(|&field| self.fields[field].name == method.name)
        });
        let mirror =
            |of| self.shape_named(COMPONENT_MIRROR, Nature::Method { of, is_exact: false });
        accessors.into_iter().map(mirror).collect()
    }

    /// One of the class and the name must be spelt out in the program. Were neither enough, any
    /// program that inspects objects would call all of itself.
    fn members(
        &mut self,
        what: Derivation,
        subject: Nature,
        name: Option<ShapeId>,
    ) -> Vec<ShapeId> {
        let wanted = match name.map(|name| self.shapes[name].nature) {
            Some(Nature::Text(text)) => Wanted::Named(self.texts[text].clone()),
            Some(Nature::Literal) => Wanted::Others,
            _ => Wanted::All,
        };
        let is_constructor = what == Derivation::Constructors
            || matches!(&wanted, Wanted::Named(name) if **name == *CONSTRUCTOR);
        let mut classes = match (subject, &wanted) {
            (Nature::Class { of, .. }, Wanted::Named(_))
            | (Nature::Class { of, is_named: true }, Wanted::All) => {
                if is_constructor {
                    vec![of]
                } else {
                    self.types[of].ancestors.clone()
                }
            }
            (Nature::Opaque, Wanted::Named(_)) if !is_constructor => self.application.clone(),
            _ => Vec::new(),
        };
        if !matches!((subject, &wanted), (Nature::Class { is_named: true, .. }, Wanted::Named(_))) {
            classes.retain(|&class| self.types[class].origin == Origin::Application);
        }
        let fits = |name: &str| match &wanted {
            Wanted::Named(wanted) => name == &**wanted,
            _ => name != INITIALIZER && (name == CONSTRUCTOR) == is_constructor,
        };
        let classes = classes.iter().map(|&class| &self.types[class]);
        let (mut found, mirror): (Vec<_>, _) = if what == Derivation::Fields {
            let fields = classes
                .flat_map(|it| &it.fields)
                .copied()
                .filter(|&it| fits(&self.fields[it].name));
            let fields = Vec::from_iter(fields).into_iter();
            (
                fields.map(|it| self.shape_named(FIELD_MIRROR, Nature::Field(it))).collect(),
                FIELD_MIRROR,
            )
        } else {
            let methods = classes
                .flat_map(|it| &it.methods)
                .copied()
                .filter(|&it| fits(&self.methods[it].name));
            let methods = Vec::from_iter(methods).into_iter();
            let mirror = if is_constructor { CONSTRUCTOR_MIRROR } else { METHOD_MIRROR };
            (methods.map(|it| self.method_mirror(it)).collect(), mirror)
        };
        // An unknown constructor sets off guesses, so a known class must not give one.
        if subject == Nature::Opaque || found.is_empty() && !is_constructor {
            found.push(self.shape_named(mirror, Nature::Opaque));
        }
        found
    }
}
