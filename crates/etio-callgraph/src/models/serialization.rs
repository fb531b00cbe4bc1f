//! Models the methods that object streams call when they write or read an object.

use std::collections::BTreeSet;

use etio_bytecode::Access;

use crate::ids::{FieldId, TypeId, Var};
use crate::jvm_names::{CONSTRUCTOR, SERIALIZABLE};
use crate::program::{Builder, Origin, Program};

const EXTERNALIZABLE: &str = "java/io/Externalizable";
const REPLACEMENT: &str = "()Ljava/lang/Object;";

impl Program {
    /// Returns the application's classes and lambdas that a stream may contain if its top-level
    /// object is of one of these types.
    pub(crate) fn serialized_with(&self, mut types: Vec<TypeId>) -> Vec<TypeId> {
        let mut seen = BTreeSet::from_iter(types.clone());
        let mut classes = BTreeSet::new();
        while let Some(next) = types.pop() {
            let lambdas = self.serializable_lambdas.iter().filter(|&&it| self.is_subtype(it, next));
            for class in self.implementations(next).into_iter().chain(lambdas.copied()) {
                if self.is_serializable(class) && classes.insert(class) {
                    let fields =
                        self.reference_fields(class).into_iter().map(|it| &self.fields[it]);
                    let stored = fields
                        .filter(|it| !it.access.contains(Access::TRANSIENT))
                        .filter_map(|it| it.class);
                    types.extend(
                        stored.filter(|&it| !self.types[it].is_object() && seen.insert(it)),
                    );
                }
            }
        }
        classes.into_iter().collect()
    }

    fn is_serializable(&self, class: TypeId) -> bool {
        self.extends(class, SERIALIZABLE)
    }
}

impl Builder<'_> {
    /// Models writing an object to a stream. Returns the objects that are written along with it.
    pub(super) fn serialize(&mut self, object: Var, class: TypeId, stream: Var) -> Option<Var> {
        if !self.program.is_serializable(class) {
            return None;
        }
        let parts = self.var();
        if let Some(replacement) =
            self.call_inherited(object, class, "writeReplace", REPLACEMENT, None)
        {
            self.copy(parts, replacement);
        }
        if self.program.extends(class, EXTERNALIZABLE) {
            self.call_inherited(
                object,
                class,
                "writeExternal",
                "(Ljava/io/ObjectOutput;)V",
                Some(stream),
            );
        } else {
            self.call_each(object, class, "writeObject", "(Ljava/io/ObjectOutputStream;)V", stream);
            for field in self.stored_fields(class) {
                let value = self.load(object, field);
                self.copy(parts, value);
            }
        }
        Some(parts)
    }

    /// Creates an object whose fields are filled from the `others` that are read with it.
    pub(super) fn deserialize(&mut self, class: TypeId, stream: Var, others: Var) -> Var {
        let object = self.allocate(class);
        let result = self.var();
        let is_external = self.program.extends(class, EXTERNALIZABLE);
        let constructed = self
            .program
            .superclasses(class)
            .find(|&it| is_external || !self.program.is_serializable(it));
        if let Some(constructed) = constructed {
            self.call_inherited(object, constructed, CONSTRUCTOR, "()V", None);
        }
        if is_external {
            self.call_inherited(
                object,
                class,
                "readExternal",
                "(Ljava/io/ObjectInput;)V",
                Some(stream),
            );
        } else {
            self.call_each(object, class, "readObject", "(Ljava/io/ObjectInputStream;)V", stream);
            self.call_each(object, class, "readObjectNoData", "()V", stream);
            self.stored_fields(class)
                .into_iter()
                .for_each(|field| self.fill(object, field, others));
        }
        let resolved = self.call_inherited(object, class, "readResolve", REPLACEMENT, None);
        [Some(object), resolved].into_iter().flatten().for_each(|it| self.copy(result, it));
        result
    }

    fn fill(&mut self, object: Var, field: FieldId, others: Var) {
        let Some(class) = self.program.fields[field].class else { return };
        self.program.load(class);
        if self.program.types[class].origin != Origin::Application {
            let unknown = self.unknown(class, None);
            self.store(object, field, unknown);
        }
        if !self.program.types[class].is_object() {
            self.store(object, field, others);
        }
    }

    fn stored_fields(&self, class: TypeId) -> Vec<FieldId> {
        let mut fields = self.places(class, None);
        fields.retain(|&field| !self.program.fields[field].access.contains(Access::TRANSIENT));
        fields
    }

    fn call_inherited(
        &mut self,
        object: Var,
        class: TypeId,
        name: &str,
        descriptor: &str,
        stream: Option<Var>,
    ) -> Option<Var> {
        let method = self.program.find(class, name, descriptor)?;
        let callee = self.callee(method, true);
        Some(self.call(callee, Some(object), vec![stream]))
    }

    /// Calls a private hook in each class of the object's hierarchy that declares one.
    fn call_each(&mut self, object: Var, class: TypeId, name: &str, descriptor: &str, stream: Var) {
        for class in Vec::from_iter(self.program.superclasses(class)) {
            if self.program.declared(class, name, descriptor).is_some() {
                self.call_inherited(object, class, name, descriptor, Some(stream));
            }
        }
    }
}
