//! Loads classes and builds the class hierarchy.

use std::sync::Arc;

use etio_bytecode::{Access, ClassFile, descriptor};

use super::{Field, Origin, Program, Source, Type};
use crate::ids::TypeId;
use crate::jvm_names::{OBJECT, SERIALIZABLE, THROWABLE};
use crate::models::{self, Treatment};

/// This limit is far above the ancestors of any real class. It keeps the total size of the ancestor
/// lists from growing quadratically with the input.
const MAX_ANCESTORS: usize = 2_000;
const ARRAY_INTERFACES: [&str; 2] = ["java/lang/Cloneable", SERIALIZABLE];

impl Program {
    /// Returns the type with this name, without loading it.
    pub(crate) fn named(&mut self, name: &str) -> TypeId {
        if let Some(&known) = self.type_ids.get(name) {
            return known;
        }
        // Only a well-formed array name gets an element type, so the JVM's limit on dimensions
        // bounds this recursion.
        let element = name.strip_prefix('[').filter(|_| descriptor::is_field(name));
        let element = element.and_then(|element| self.of_descriptor(element));
        let class = self.types.push(Type {
            name: name.into(),
            origin: Origin::Unloaded,
            treatment: Treatment::Analyse,
            access: Access::PUBLIC,
            file: None,
            superclass: None,
            ancestors: Vec::new(),
            element,
            methods: Vec::new(),
            fields: Vec::new(),
            by_selector: Default::default(),
        });
        self.type_ids.insert(self.types[class].name.clone(), class);
        class
    }

    /// Returns the type of a field descriptor, or `None` for a primitive type.
    pub(crate) fn of_descriptor(&mut self, field: &str) -> Option<TypeId> {
        descriptor::class_of(field).map(|name| self.named(name))
    }

    pub(crate) fn class(&mut self, name: &str) -> TypeId {
        let class = self.named(name);
        self.load(class);
        class
    }

    /// Loads a class and its supertypes. A class that cannot be found becomes one with no members.
    pub(crate) fn load(&mut self, class: TypeId) {
        if self.types[class].origin != Origin::Unloaded {
            return;
        }
        // This stack holds the classes that wait for their supertypes to load. Each entry has a
        // class, its direct supertypes, and the number of those that are done.
        let mut pending = vec![(class, self.read(class), 0)];
        while let Some((_, supertypes, done)) = pending.last_mut() {
            if let Some(&next) = supertypes.get(*done) {
                *done += 1;
                if self.types[next].origin == Origin::Unloaded {
                    pending.push((next, self.read(next), 0));
                }
            } else if let Some((class, supertypes, _)) = pending.pop() {
                self.inherit(class, &supertypes);
            }
        }
    }

    /// Creates a class that has no class file. The first of the supertypes is its superclass.
    pub(crate) fn generate(&mut self, name: &str, supertypes: &[TypeId]) -> TypeId {
        let unused = (0..).map(|number| format!("{name}${number}"));
        let name = unused.into_iter().find(|it| !self.type_ids.contains_key(it.as_str()));
        let class = self.named(&name.unwrap_or_default());
        self.types[class].origin = Origin::Generated;
        supertypes.iter().for_each(|&supertype| self.load(supertype));
        self.inherit(class, supertypes);
        class
    }

    /// Returns the classes that the application embeds as constants. They count as library classes.
    pub(crate) fn embedded_classes(&mut self) -> Vec<TypeId> {
        if let Some(known) = &self.embedded {
            return known.clone();
        }
        let holders = self.application.iter().filter_map(|&it| self.types[it].file.as_ref());
        let files = Vec::from_iter(holders.flat_map(|holder| holder.embedded_classes()));
        let classes = Vec::from_iter(files.iter().map(|file| self.named(&file.name)));
        // One embedded class may extend another, so all are defined before any is loaded.
        files.into_iter().for_each(|file| self.class_path.define(file));
        self.embedded.insert(classes).clone()
    }

    /// Whether `class` is `of` or one of its subtypes. `class` must be loaded.
    pub(crate) fn is_subtype(&self, mut class: TypeId, mut of: TypeId) -> bool {
        while let (Some(own), Some(other)) = (self.types[class].element, self.types[of].element) {
            class = own;
            of = other;
        }
        self.types[class].ancestors.binary_search(&of).is_ok()
    }

    pub(crate) fn known(&self, name: &str) -> Option<TypeId> {
        self.type_ids.get(name).copied()
    }

    pub(crate) fn extends(&self, class: TypeId, name: &str) -> bool {
        self.known(name).is_some_and(|of| self.is_subtype(class, of))
    }

    /// Returns the class itself, followed by its superclasses.
    pub(crate) fn superclasses(&self, class: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(class), |&class| self.types[class].superclass)
    }

    /// Returns the application's concrete classes that are subtypes of this type.
    pub(crate) fn implementations(&self, of: TypeId) -> Vec<TypeId> {
        let fits = |&class: &TypeId| self.types[class].is_concrete() && self.is_subtype(class, of);
        self.application.iter().copied().filter(fits).collect()
    }

    /// Records the class and its supertypes in `missing` if they were not found. Nothing is
    /// recorded if `by`, the class that needs them, belongs to the JDK.
    pub(crate) fn require(&mut self, class: TypeId, by: TypeId) {
        if self.types[by].origin != Origin::Jdk {
            let ancestors = self.types[class].ancestors.iter().map(|&it| &self.types[it]);
            self.missing.extend(
                ancestors.filter(|it| it.origin == Origin::Missing).map(|it| it.name.clone()),
            );
        }
    }

    /// Fills in everything about a type except its hierarchy. Returns its direct supertypes,
    /// starting with the superclass.
    fn read(&mut self, class: TypeId) -> Vec<TypeId> {
        let name = self.types[class].name.clone();
        let object = self.named(OBJECT);
        if self.types[class].is_array() {
            self.types[class].origin = Origin::Generated;
            if let Some(element) = self.types[class].element {
                self.load(element);
            }
            return [object].into_iter().chain(ARRAY_INTERFACES.map(|it| self.named(it))).collect();
        }
        let Some((origin, file)) = self.class_path.take(&name) else {
            self.types[class].origin = Origin::Missing;
            self.types[class].treatment = Treatment::Summarise;
            return vec![object];
        };
        let own = &mut self.types[class];
        own.origin = origin;
        own.access = file.access;
        if origin == Origin::Jdk && !self.is_plain {
            own.treatment = models::table().treatment(&name);
        }
        self.declare_members(class, &file);
        let superclass = file.superclass.as_deref().or((class != object).then_some(OBJECT));
        let names = superclass.into_iter().chain(file.interfaces.iter().map(String::as_str));
        let supertypes = names.map(|name| self.named(name)).collect();
        self.types[class].file = Some(Arc::new(file));
        supertypes
    }

    fn declare_members(&mut self, class: TypeId, file: &ClassFile) {
        let is_jdk = self.types[class].origin == Origin::Jdk;
        for (index, it) in file.methods.iter().enumerate() {
            let method =
                self.declare(class, &it.name, &it.descriptor, it.access, Source::Declared(index));
            if is_jdk {
                self.methods[method].model =
                    models::table().model(&file.name, &it.name, &it.descriptor);
            }
        }
        for it in &file.fields {
            let field = Field {
                owner: Some(class),
                name: it.name.as_str().into(),
                class: self.of_descriptor(&it.descriptor),
                access: it.access,
                is_annotated: !it.annotations.is_empty(),
                text: it.text.as_deref().map(Arc::from),
            };
            let field = self.fields.push(field);
            self.types[class].fields.push(field);
        }
    }

    fn inherit(&mut self, class: TypeId, supertypes: &[TypeId]) {
        let mut ancestors = vec![class];
        let object = self.named(OBJECT);
        for (index, &supertype) in supertypes.iter().enumerate() {
            // A supertype that has no ancestors yet is still waiting for this class to load, which
            // means that the hierarchy has a cycle.
            let problem = match self.types[supertype].ancestors.len() {
                0 => Some("it would inherit from itself"),
                count if count + ancestors.len() > MAX_ANCESTORS => {
                    Some("it has too many ancestors")
                }
                _ => None,
            };
            if let Some(problem) = problem {
                let name = &self.types[class].name;
                let other = &self.types[supertype].name;
                self.class_path.fail(format!(
                    "{name} is analysed without its supertype {other}, since {problem}"
                ));
                self.load(object);
            }
            let supertype = if problem.is_some() { object } else { supertype };
            ancestors.extend(&self.types[supertype].ancestors);
            ancestors.sort_unstable();
            ancestors.dedup();
            if index == 0 {
                self.types[class].superclass = Some(supertype);
            }
        }
        self.types[class].ancestors = ancestors;
        // The JDK's exceptions are analysed once for all callers, since they all just carry the
        // application's causes and messages.
        if self.types[class].origin == Origin::Jdk && self.extends(class, THROWABLE) {
            self.types[class].treatment = Treatment::Share;
        }
    }
}
