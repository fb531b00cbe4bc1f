//! Enters the methods that object streams call, although no instruction in the program calls them.

use super::cause::Cause;
use super::closure::Closure;
use super::effects::Ability;
use crate::Reason;
use crate::ids::TypeId;
use crate::jvm_names::SERIALIZABLE;
use crate::program::Origin;

const SERIALIZATION_HOOKS: [&str; 6] = [
    "writeObject",
    "writeReplace",
    "readObject",
    "readObjectNoData",
    "readResolve",
    "$deserializeLambda$",
];

impl Closure<'_> {
    /// Runs one round. Many libraries serialize objects, so the application's hooks always count.
    pub(super) fn enter_by_serialization(&mut self) {
        let Some(serializable) = self.program.known(SERIALIZABLE) else { return };
        let cause = Cause::new(Reason::Serialization, "an object stream may call it");
        let reads = self.reflection.cause_of(Ability::Deserialize).is_some();
        let has_streams = self.has_object_streams();
        if reads {
            for class in self.program.implementations(serializable) {
                self.instantiate(class, &cause);
            }
            for class in self.loaded_classes() {
                self.enter_where(class, &cause, |it| *it.name == *"$deserializeLambda$");
            }
        }
        for class in self.instances_of(serializable).to_vec() {
            if has_streams || self.program.types[class].origin == Origin::Application {
                self.enter_serialization_hooks(class, reads, &cause);
            }
        }
    }

    fn has_object_streams(&self) -> bool {
        let abilities = [Ability::Serialize, Ability::Deserialize];
        abilities.into_iter().any(|it| self.reflection.cause_of(it).is_some())
    }

    /// Returns the application's classes whose objects may be written or read, and their
    /// serializable superclasses.
    pub(super) fn serialized_classes(&self) -> Vec<TypeId> {
        let mut classes = self.loaded_classes();
        classes.retain(|&it| {
            self.has_object_streams()
                && self.program.extends(it, SERIALIZABLE)
                && !self.instances_of(it).is_empty()
        });
        classes
    }

    fn enter_serialization_hooks(&mut self, class: TypeId, reads: bool, cause: &Cause) {
        let superclasses = Vec::from_iter(self.program.superclasses(class));
        for &owner in &superclasses {
            self.enter_where(owner, cause, |it| SERIALIZATION_HOOKS.contains(&&*it.name));
        }
        let program = &*self.program;
        let is_record = program.extends(class, "java/lang/Record");
        let builds_itself = is_record || program.extends(class, "java/io/Externalizable");
        let constructed = superclasses
            .into_iter()
            .find(|&it| builds_itself || !program.extends(it, SERIALIZABLE));
        if let Some(constructed) = constructed.filter(|_| reads || !is_record) {
            self.enter_where(constructed, cause, |it| {
                it.is_constructor() && (is_record || *it.descriptor == *"()V")
            });
        }
    }
}
