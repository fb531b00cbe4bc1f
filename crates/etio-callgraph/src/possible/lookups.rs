//! The reflective lookups that have been found in the program so far.

use std::collections::BTreeSet;
use std::sync::Arc;

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cause::Cause;
use super::effects::{Ability, Members};
use crate::ids::TypeId;
use crate::jvm_names::INITIALIZER;
use crate::program::Method;

#[derive(Default)]
pub(super) struct Reflection {
    pub(super) lookups: Vec<(Lookup, Cause)>,
    known: FxHashSet<Lookup>,
    abilities: FxHashMap<Ability, Cause>,
    /// The classes whose signatures have been followed.
    pub(super) followed: FxHashSet<TypeId>,
    /// The library classes that the program has a reference to. A lookup in an unknown class may
    /// search these as well as the application's classes.
    pub(super) held: BTreeSet<TypeId>,
    /// The packages in which a library may load any class.
    pub(super) plug_in_packages: FxHashSet<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lookup {
    pub(super) scope: Scope,
    members: Members,
    pub(super) name: Option<Arc<str>>,
}

/// The classes that a lookup searches. Their supertypes are searched too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Class(TypeId),
    InstancesOf(TypeId),
    /// Any class that the program can obtain a reference to.
    Loaded,
}

impl Lookup {
    pub(super) fn calling(scope: Scope, members: Members) -> Self {
        Self { scope, members, name: None }
    }

    /// A method that a lookup finds must be kept even if it is never called, since the lookup would
    /// fail without it.
    pub(super) fn finding(scope: Scope, members: Members, name: Option<&str>) -> Self {
        Self { scope, members, name: name.map(Arc::from) }
    }

    pub(super) fn finds(&self, method: &Method) -> bool {
        let is_public = method.access.contains(Access::PUBLIC);
        let is_constructor = method.is_constructor();
        let is_of_kind = match self.members {
            Members::PublicMethods => is_public && !is_constructor,
            Members::Methods => !is_constructor,
            Members::Constructors => is_constructor,
            Members::BareConstructor => is_constructor && *method.descriptor == *"()V",
            Members::Public => is_public,
            Members::Properties => is_constructor || is_property(method),
            Members::Linkable => is_constructor || !method.access.contains(Access::PRIVATE),
            Members::All => true,
        };
        is_of_kind
            && *method.name != *INITIALIZER
            && self.name.as_ref().is_none_or(|name| *name == method.name)
    }
}

/// Whether a data binding library may call the method. Getters are not recognised by prefix alone,
/// because a record's accessors have none, and a template may call any method without parameters.
fn is_property(method: &Method) -> bool {
    let has_prefix = ["get", "is", "set"].iter().any(|it| method.name.starts_with(it));
    let is_reader = method.descriptor.starts_with("()") && !method.descriptor.ends_with('V');
    let is_factory = method.descriptor.starts_with("(Ljava/lang/String;)L");
    if method.is_static() {
        is_factory && method.access.contains(Access::PUBLIC)
    } else {
        has_prefix || is_reader && method.access.contains(Access::PUBLIC)
    }
}

impl Reflection {
    /// Adds a lookup, and returns whether it is new.
    pub(super) fn add(&mut self, lookup: Lookup, cause: &Cause) -> bool {
        let is_new = self.known.insert(lookup.clone());
        if is_new {
            self.lookups.push((lookup, cause.clone()));
        }
        is_new
    }

    pub(super) fn grant(&mut self, ability: Ability, cause: &Cause) {
        self.abilities.entry(ability).or_insert_with(|| cause.clone());
    }

    pub(super) fn call_anything(&mut self, members: Members, cause: Cause) {
        self.grant(Ability::LoadAnyClass, &cause);
        self.add(Lookup::calling(Scope::Loaded, members), &cause);
    }

    /// Records that code which is not analysed may convert the application's objects to and from
    /// data, such as JSON.
    pub(super) fn bind_properties(&mut self, cause: &Cause) {
        self.grant(Ability::FollowSignatures, cause);
        self.add(Lookup::calling(Scope::Loaded, Members::Properties), cause);
    }

    /// Returns a count that grows whenever anything is found, so that a fixed point can be
    /// detected.
    pub(super) fn size(&self) -> usize {
        self.lookups.len() + self.abilities.len() + self.held.len()
    }

    /// Returns the cause that first gave the program this ability, or `None` if it lacks the
    /// ability.
    pub(super) fn cause_of(&self, ability: Ability) -> Option<Cause> {
        self.abilities.get(&ability).cloned()
    }
}
