//! Resolves the classes and members that reflection finds. A mirror is the object that represents
//! one of them, such as a `Class` or a `Method`.

use std::sync::Arc;

use crate::ids::{MethodId, ShapeId, TypeId};
use crate::ir::{Derivation, ObjectKind, Shape};
use crate::jvm_names::{CLASS, CONSTRUCTOR, INITIALIZER, METHOD_HANDLE, STRING};
use crate::program::{Origin, Program};

const METHOD_MIRROR: &str = "java/lang/reflect/Method";
const CONSTRUCTOR_MIRROR: &str = "java/lang/reflect/Constructor";
const FIELD_MIRROR: &str = "java/lang/reflect/Field";
const COMPONENT_MIRROR: &str = "java/lang/reflect/RecordComponent";

/// The members that a reflective lookup asks for.
enum Wanted {
    Named(Arc<str>),
    All,
    /// The lookup uses a name that no member of the application has.
    Others,
}

impl Program {
    pub(crate) fn class_mirror(&mut self, of: TypeId, is_named: bool) -> ShapeId {
        self.load(of);
        self.shape_named(CLASS, ObjectKind::Class { of, is_named })
    }

    pub(crate) fn method_mirror(&mut self, of: MethodId) -> ShapeId {
        let class =
            if self.methods[of].is_constructor() { CONSTRUCTOR_MIRROR } else { METHOD_MIRROR };
        self.shape_named(class, ObjectKind::Method { of, is_exact: false })
    }

    /// Answers a reflective query. An unknown result is an opaque object.
    pub(crate) fn derive(
        &mut self,
        what: Derivation,
        subject: ShapeId,
        name: Option<ShapeId>,
    ) -> Vec<ShapeId> {
        let Shape { class, kind } = self.shapes[subject];
        let known = match (what, kind) {
            (Derivation::Methods | Derivation::Constructors | Derivation::Fields, _) => {
                return self.members(what, kind, name);
            }
            // The class of an opaque array is precise enough for creating another array of it.
            (Derivation::ClassOf, ObjectKind::Opaque) if !self.types[class].is_array() => None,
            (Derivation::ClassOf, _) => Some(vec![self.class_mirror(class, false)]),
            (Derivation::ClassNamed, ObjectKind::Literal) => Some(Vec::new()),
            (Derivation::ClassNamed, ObjectKind::Text(text)) => {
                let name = self.texts[text].replace('.', "/");
                let class = self.class_path.has(&name).then(|| self.named(&name));
                Some(Vec::from_iter(class.map(|class| self.class_mirror(class, true))))
            }
            (Derivation::Embedded, _) => {
                let classes = self.embedded_classes();
                Some(classes.into_iter().map(|it| self.class_mirror(it, true)).collect())
            }
            (Derivation::NameOf, ObjectKind::Class { of, is_named: true }) => {
                Some(vec![self.text(&self.types[of].name.replace('/', "."))])
            }
            (Derivation::Component, ObjectKind::Class { of, is_named }) => Some(Vec::from_iter(
                self.types[of].element.map(|it| self.class_mirror(it, is_named)),
            )),
            (Derivation::Supertypes, ObjectKind::Class { of, is_named }) => {
                let ancestors = self.types[of].ancestors.clone().into_iter().filter(|&it| it != of);
                Some(ancestors.map(|it| self.class_mirror(it, is_named)).collect())
            }
            (Derivation::Subclasses | Derivation::Nested, ObjectKind::Class { of, is_named })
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
            (Derivation::RecordComponents, ObjectKind::Class { of, .. }) => {
                Some(self.record_components(of))
            }
            (Derivation::Accessor, ObjectKind::Method { of, .. }) => {
                Some(vec![self.method_mirror(of)])
            }
            (Derivation::Handle | Derivation::ExactHandle, ObjectKind::Method { of, .. }) => {
                let is_exact = what == Derivation::ExactHandle;
                Some(vec![self.shape_named(METHOD_HANDLE, ObjectKind::Method { of, is_exact })])
            }
            (Derivation::Handle, ObjectKind::Field(_)) => {
                Some(vec![self.shape_named(METHOD_HANDLE, kind)])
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
        known.unwrap_or_else(|| vec![self.shape_named(class, ObjectKind::Opaque)])
    }

    /// Returns the components of a record. Each is represented by its accessor method, which has
    /// the name of a field and no parameters.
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
            |of| self.shape_named(COMPONENT_MIRROR, ObjectKind::Method { of, is_exact: false });
        accessors.into_iter().map(mirror).collect()
    }

    /// Returns the members that a reflective lookup finds. The class or the name must be a constant
    /// in the program. Without that rule, any program that inspects objects would appear to call
    /// all its methods.
    fn members(
        &mut self,
        what: Derivation,
        subject: ObjectKind,
        name: Option<ShapeId>,
    ) -> Vec<ShapeId> {
        let wanted = match name.map(|name| self.shapes[name].kind) {
            Some(ObjectKind::Text(text)) => Wanted::Named(self.texts[text].clone()),
            Some(ObjectKind::Literal) => Wanted::Others,
            _ => Wanted::All,
        };
        let is_constructor = what == Derivation::Constructors
            || matches!(&wanted, Wanted::Named(name) if **name == *CONSTRUCTOR);
        let mut classes = match (subject, &wanted) {
            (ObjectKind::Class { of, .. }, Wanted::Named(_))
            | (ObjectKind::Class { of, is_named: true }, Wanted::All) => {
                if is_constructor {
                    vec![of]
                } else {
                    self.types[of].ancestors.clone()
                }
            }
            (ObjectKind::Opaque, Wanted::Named(_)) if !is_constructor => self.application.clone(),
            _ => Vec::new(),
        };
        if !matches!(
            (subject, &wanted),
            (ObjectKind::Class { is_named: true, .. }, Wanted::Named(_))
        ) {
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
                fields.map(|it| self.shape_named(FIELD_MIRROR, ObjectKind::Field(it))).collect(),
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
        // An opaque constructor would trigger guessing, so a known class must not return one.
        if subject == ObjectKind::Opaque || found.is_empty() && !is_constructor {
            found.push(self.shape_named(mirror, ObjectKind::Opaque));
        }
        found
    }
}
