//! Declares fields and methods, and resolves them by name as the JVM does when it links.

use std::sync::Arc;

use etio_bytecode::{Access, Member};

use super::{Field, Method, Origin, Program, Purpose, Source};
use crate::ids::{FieldId, MethodId, TypeId};
use crate::jvm_names::{INITIALIZER, METHOD_HANDLE};

/// The classes with signature-polymorphic methods, which accept any descriptor.
const POLYMORPHIC: [&str; 2] = [METHOD_HANDLE, "java/lang/invoke/VarHandle"];

impl Program {
    /// Adds a method to a class.
    pub(crate) fn declare(
        &mut self,
        owner: TypeId,
        name: &str,
        descriptor: &str,
        access: Access,
        source: Source,
    ) -> MethodId {
        let method = self.detached(owner, name, descriptor, access, source);
        let class = &mut self.types[owner];
        if *class.by_selector.entry(self.methods[method].selector).or_insert(method) == method {
            class.methods.push(method);
        }
        method
    }

    /// Creates a method without adding it to its class, so that no lookup finds it.
    pub(crate) fn detached(
        &mut self,
        owner: TypeId,
        name: &str,
        descriptor: &str,
        access: Access,
        source: Source,
    ) -> MethodId {
        let selector = self.selectors.intern((name.into(), descriptor.into()));
        let (name, descriptor) = self.selectors[selector].clone();
        self.methods.push(Method {
            owner,
            name,
            descriptor,
            selector,
            access,
            source,
            model: None,
            body: None,
        })
    }

    /// Returns the ghost field with this name. A ghost field exists only in the analysis, and any
    /// object may have it.
    pub(crate) fn ghost_field(&mut self, name: &str) -> FieldId {
        *self.ghost_fields.entry(name.into()).or_insert_with_key(|name| {
            let name = name.clone();
            let access = Access::empty();
            self.fields.push(Field {
                owner: None,
                name,
                class: None,
                access,
                is_annotated: false,
                text: None,
            })
        })
    }

    /// Adds a private field to a generated class. `class` is `None` for a primitive type.
    pub(crate) fn declare_field(
        &mut self,
        owner: TypeId,
        name: &str,
        class: Option<TypeId>,
    ) -> FieldId {
        let field = self.fields.push(Field {
            owner: Some(owner),
            name: name.into(),
            class,
            access: Access::PRIVATE,
            is_annotated: false,
            text: None,
        });
        self.types[owner].fields.push(field);
        field
    }

    /// Looks a field up in a class and its supertypes. An undeclared one becomes a ghost field.
    pub(crate) fn field(&mut self, class: TypeId, name: &str) -> FieldId {
        let interfaces = self.types[class].ancestors.iter().copied();
        let mut declared =
            self.superclasses(class).chain(interfaces).flat_map(|it| &self.types[it].fields);
        let found = declared.find(|&&field| *self.fields[field].name == *name).copied();
        drop(declared);
        found.unwrap_or_else(|| self.ghost_field(&format!("?{name}")))
    }

    /// Returns the instance fields of a class that hold references, including inherited ones.
    pub(crate) fn reference_fields(&self, class: TypeId) -> Vec<FieldId> {
        let all = self.superclasses(class).flat_map(|class| &self.types[class].fields).copied();
        let holds = |field: &Field| field.class.is_some() && !field.access.contains(Access::STATIC);
        all.filter(|&field| holds(&self.fields[field])).collect()
    }

    /// Looks a method up in the class itself.
    pub(crate) fn declared(&self, class: TypeId, name: &str, descriptor: &str) -> Option<MethodId> {
        let mut methods = self.types[class].methods.iter().copied();
        methods.find(|&it| {
            *self.methods[it].name == *name && *self.methods[it].descriptor == *descriptor
        })
    }

    pub(crate) fn initializer(&self, class: TypeId) -> Option<MethodId> {
        self.declared(class, INITIALIZER, "()V")
    }

    /// Looks a method up in the class and its supertypes.
    pub(crate) fn find(&mut self, class: TypeId, name: &str, descriptor: &str) -> Option<MethodId> {
        let selector = self.selectors.intern((name.into(), descriptor.into()));
        let inherited =
            self.superclasses(class).find_map(|it| self.types[it].by_selector.get(&selector));
        inherited.copied().or_else(|| self.interface_method(class, selector))
    }

    /// Resolves the method that an instruction names. A missing class is assumed to declare it.
    pub(crate) fn resolve(
        &mut self,
        member: &Member,
        is_static: bool,
        by: TypeId,
    ) -> Option<MethodId> {
        let class = self.class(&member.class);
        self.require(class, by);
        if let Some(method) = self.find(class, &member.name, &member.descriptor) {
            return (self.methods[method].is_static() == is_static).then_some(method);
        }
        if POLYMORPHIC.contains(&&*member.class) {
            let mut methods = self.types[class].methods.iter().copied();
            return methods.find(|&method| *self.methods[method].name == *member.name);
        }
        let mut ancestors = self.types[class].ancestors.iter().copied();
        let owner = ancestors.find(|&it| self.types[it].origin == Origin::Missing)?;
        let access = if is_static { Access::PUBLIC | Access::STATIC } else { Access::PUBLIC };
        Some(self.declare(owner, &member.name, &member.descriptor, access, Source::Summary))
    }

    /// Returns a modified copy of a method. Only one copy is made for each purpose.
    pub(crate) fn copy_method(
        &mut self,
        purpose: Purpose,
        of: MethodId,
        change: impl FnOnce(&mut Method),
    ) -> MethodId {
        if let Some(&Some(known)) = self.generated_methods.get(&purpose) {
            return known;
        }
        let mut copy = Method { body: None, ..self.methods[of].clone() };
        change(&mut copy);
        let copy = self.methods.push(copy);
        self.generated_methods.insert(purpose, Some(copy));
        copy
    }

    /// Returns the types of a method's parameters and result, with `None` for a primitive type or
    /// `void`.
    pub(crate) fn signature(&mut self, method: MethodId) -> (Vec<Option<TypeId>>, Option<TypeId>) {
        let descriptor = Arc::clone(&self.methods[method].descriptor);
        let (parameters, result) =
            etio_bytecode::descriptor::split(&descriptor).unwrap_or_default();
        (
            parameters.into_iter().map(|it| self.of_descriptor(it)).collect(),
            self.of_descriptor(result),
        )
    }
}
