//! The classes of the application, its libraries and the JDK, loaded as the analysis meets them.

mod bootstrap;
mod builder;
mod class_path;
mod dispatch;
mod dynamic;
mod link;
mod members;
mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

use etio_bytecode::{Access, ClassFile};
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::builder::Builder;
pub(crate) use self::class_path::{ClassPath, Origin};
use crate::ids::{FieldId, Interner, MethodId, Selector, ShapeId, TextId, TypeId};
use crate::ir::{Action, Body, Callee, ObjectKind, Shape};
use crate::jvm_names::{CONSTRUCTOR, OBJECT, STRING};
use crate::models::{Model, Treatment};

/// A callee, and a number that is equal for all receivers on which it selects the same method.
type Selection = (u32, Callee);

pub(crate) struct Program {
    pub(crate) class_path: ClassPath,
    /// Whether this is a plain analysis, which uses no contexts and reads all of the JDK as
    /// bytecode.
    pub(crate) is_plain: bool,
    pub(crate) types: IndexVec<TypeId, Type>,
    pub(crate) methods: IndexVec<MethodId, Method>,
    pub(crate) fields: IndexVec<FieldId, Field>,
    pub(crate) shapes: Interner<ShapeId, Shape>,
    pub(crate) texts: Interner<TextId, Arc<str>>,
    /// The application's classes, sorted by name.
    pub(crate) application: Vec<TypeId>,
    pub(crate) application_selectors: FxHashSet<Selector>,
    /// The names of the application's methods and fields.
    pub(crate) application_names: FxHashSet<Arc<str>>,
    /// The classes of the application's serializable lambdas that have been linked so far.
    pub(crate) serializable_lambdas: Vec<TypeId>,
    /// The classes that the application embeds as constants. This is `None` until it is first
    /// needed.
    embedded: Option<Vec<TypeId>>,
    /// The methods of test extensions and argument sources, each with the class that names it. This
    /// is empty unless tests are entry points.
    pub(crate) test_helpers: Vec<(MethodId, TypeId)>,
    /// The classes that the application or a library needs, but that are not on the class path.
    pub(crate) missing: BTreeSet<Arc<str>>,
    pub(crate) warnings: Vec<String>,
    /// The generated methods, by their purpose.
    pub(crate) generated_methods: FxHashMap<Purpose, Option<MethodId>>,
    /// The field that stands for all elements of an array.
    pub(crate) element: FieldId,
    /// The static ghost field with all objects that were passed to summarised methods, which may
    /// keep them.
    pub(crate) retained: FieldId,
    type_ids: FxHashMap<Arc<str>, TypeId>,
    selectors: Interner<Selector, (Arc<str>, Arc<str>)>,
    ghost_fields: FxHashMap<Arc<str>, FieldId>,
    selections: FxHashMap<Selection, Option<MethodId>>,
    /// For each class, maps each static field that holds a handle, such as a `VarHandle`, to the
    /// name of the field that the handle accesses.
    handle_names: FxHashMap<TypeId, FxHashMap<String, TextId>>,
}

pub(crate) struct Type {
    pub(crate) name: Arc<str>,
    pub(crate) origin: Origin,
    pub(crate) treatment: Treatment,
    pub(crate) access: Access,
    pub(crate) file: Option<Arc<ClassFile>>,
    pub(crate) superclass: Option<TypeId>,
    /// The type itself and all its supertypes, sorted by id.
    pub(crate) ancestors: Vec<TypeId>,
    /// The element type, if this is an array of references.
    pub(crate) element: Option<TypeId>,
    pub(crate) methods: Vec<MethodId>,
    pub(crate) fields: Vec<FieldId>,
    by_selector: FxHashMap<Selector, MethodId>,
}

#[derive(Clone)]
pub(crate) struct Method {
    pub(crate) owner: TypeId,
    pub(crate) name: Arc<str>,
    pub(crate) descriptor: Arc<str>,
    pub(crate) selector: Selector,
    pub(crate) access: Access,
    pub(crate) source: Source,
    pub(crate) model: Option<&'static Model>,
    pub(crate) body: Option<Arc<Body>>,
}

/// Where a method's body comes from, unless it has a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The body is the bytecode of the method with this index in the class file.
    Declared(usize),
    /// The body is summarised from the signature alone.
    Summary,
    /// The body is the method's model, specialised for calls that are known to access this field.
    Variant(Option<TextId>),
    /// The body forwards a call on a lambda to the method that implements it.
    Lambda,
    Accessor,
    /// The body was generated for another purpose, such as the root method or a proxy.
    Written,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Summary(MethodId),
    Variant(MethodId, Arc<str>, Option<TextId>),
    Accessor(ShapeId, Action),
    StandIn(TypeId),
}

pub(crate) struct Field {
    /// The declaring class. It is `None` for a ghost field, which exists only in the analysis and
    /// may be on any object.
    pub(crate) owner: Option<TypeId>,
    pub(crate) name: Arc<str>,
    /// The field's type. It is `None` for a primitive type or a ghost field.
    pub(crate) class: Option<TypeId>,
    pub(crate) access: Access,
    pub(crate) is_annotated: bool,
    pub(crate) text: Option<Arc<str>>,
}

impl Program {
    pub(crate) fn new(class_path: ClassPath, is_plain: bool) -> Self {
        let mut program = Self {
            class_path,
            is_plain,
            types: IndexVec::new(),
            methods: IndexVec::new(),
            fields: IndexVec::new(),
            shapes: Interner::default(),
            texts: Interner::default(),
            application: Vec::new(),
            application_selectors: FxHashSet::default(),
            application_names: FxHashSet::default(),
            serializable_lambdas: Vec::new(),
            embedded: None,
            test_helpers: Vec::new(),
            missing: BTreeSet::new(),
            warnings: Vec::new(),
            generated_methods: FxHashMap::default(),
            element: FieldId::new(0),
            retained: FieldId::new(0),
            type_ids: FxHashMap::default(),
            selectors: Interner::default(),
            ghost_fields: FxHashMap::default(),
            selections: FxHashMap::default(),
            handle_names: FxHashMap::default(),
        };
        program.element = program.ghost_field("[]");
        program.retained = program.ghost_field("$handed");
        for name in program.class_path.application_names() {
            let class = program.class(&name);
            program.application.push(class);
            for method in program.types[class].methods.iter().map(|&it| &program.methods[it]) {
                program.application_selectors.insert(method.selector);
                program.application_names.insert(method.name.clone());
            }
            let fields = program.types[class].fields.iter();
            program.application_names.extend(fields.map(|&it| program.fields[it].name.clone()));
        }
        program
    }

    pub(crate) fn shape(&mut self, class: TypeId, kind: ObjectKind) -> ShapeId {
        self.load(class);
        self.shapes.intern(Shape { class, kind })
    }

    pub(crate) fn shape_named(&mut self, class: &str, kind: ObjectKind) -> ShapeId {
        let class = self.named(class);
        self.shape(class, kind)
    }

    pub(crate) fn text(&mut self, text: &str) -> ShapeId {
        let text = self.texts.intern(text.into());
        self.shape_named(STRING, ObjectKind::Text(text))
    }

    pub(crate) fn is_application(&self, method: MethodId) -> bool {
        let method = &self.methods[method];
        matches!(method.source, Source::Declared(_))
            && self.types[method.owner].origin == Origin::Application
    }

    /// Returns the method's full name, in the form `p/C.name(I)V`.
    pub(crate) fn symbol(&self, method: MethodId) -> String {
        let Method { owner, name, descriptor, .. } = &self.methods[method];
        format!("{}.{name}{descriptor}", self.types[*owner].name)
    }
}

impl Type {
    /// Returns the method with this selector that the class itself declares.
    pub(crate) fn method(&self, selector: Selector) -> Option<MethodId> {
        self.by_selector.get(&selector).copied()
    }

    /// Whether this type is `java.lang.Object` itself.
    pub(crate) fn is_object(&self) -> bool {
        *self.name == *OBJECT
    }

    pub(crate) fn is_interface(&self) -> bool {
        self.access.contains(Access::INTERFACE)
    }

    pub(crate) fn is_concrete(&self) -> bool {
        !self.access.intersects(Access::INTERFACE | Access::ABSTRACT)
    }

    pub(crate) fn is_array(&self) -> bool {
        self.name.starts_with('[')
    }

    pub(crate) fn package(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(package, _)| package)
    }
}

impl Method {
    pub(crate) fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub(crate) fn is_constructor(&self) -> bool {
        *self.name == *CONSTRUCTOR
    }

    pub(crate) fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    /// Whether a call of this method dispatches on the class of the receiver.
    pub(crate) fn is_virtual(&self) -> bool {
        !self.access.intersects(Access::STATIC | Access::PRIVATE) && !self.name.starts_with('<')
    }
}
