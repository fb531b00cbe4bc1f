//! What the program's lookups can find.

use std::collections::BTreeSet;
use std::sync::Arc;

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::closure::{Cause, Closure};
use super::effects::{Ability, Members};
use super::outside::is_test_framework;
use crate::ids::TypeId;
use crate::program::{INITIALIZER, Method, Origin, THROWABLE};

#[derive(Default)]
pub(super) struct Reflection {
    lookups: Vec<(Lookup, Cause)>,
    known: FxHashSet<Lookup>,
    abilities: FxHashMap<Ability, Cause>,
    /// The classes whose signatures have been followed.
    followed: FxHashSet<TypeId>,
    /// The classes of libraries that a lookup in an unknown class may search too.
    held: BTreeSet<TypeId>,
    /// The packages in which a library may load any class.
    plug_in_packages: FxHashSet<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lookup {
    scope: Scope,
    members: Members,
    name: Option<Arc<str>>,
}

/// The classes in which a lookup searches, with their supertypes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Class(TypeId),
    InstancesOf(TypeId),
    /// Any class that the program can get hold of.
    Loaded,
}

impl Lookup {
    pub(super) fn calling(scope: Scope, members: Members) -> Self {
        Self { scope, members, name: None }
    }

    /// What a lookup finds counts even if nobody calls it, since the program can tell if it is gone.
    pub(super) fn finding(scope: Scope, members: Members, name: Option<&str>) -> Self {
        Self { scope, members, name: name.map(Arc::from) }
    }

    fn finds(&self, method: &Method) -> bool {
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

/// A record's accessors have no prefix, and a template may call any method without parameters.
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
    /// Whether the lookup is new.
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

    /// Code that is not seen converts the application's objects to and from data, such as JSON.
    pub(super) fn bind_properties(&mut self, cause: &Cause) {
        self.grant(Ability::FollowSignatures, cause);
        self.add(Lookup::calling(Scope::Loaded, Members::Properties), cause);
    }

    /// It grows with anything that is found.
    pub(super) fn size(&self) -> usize {
        self.lookups.len() + self.abilities.len() + self.held.len()
    }

    /// Where the program first shows this ability, if it does.
    pub(super) fn cause_of(&self, ability: Ability) -> Option<Cause> {
        self.abilities.get(&ability).cloned()
    }
}

impl Closure<'_> {
    /// One round. What it enters may make further lookups, or load further classes.
    pub(super) fn enter_by_reflection(&mut self) {
        self.load_by_reflection();
        let mut lookups = self.reflection.lookups.clone();
        // The narrowest lookup gives the most telling reason.
        lookups.sort_by_key(|(lookup, _)| (lookup.scope == Scope::Loaded, lookup.name.is_none()));
        for (lookup, cause) in lookups {
            self.look_up(&lookup, &cause);
        }
        if let Some(cause) = self.reflection.cause_of(Ability::Allocate) {
            for class in self.loaded_classes() {
                self.instantiate(class, &cause);
            }
        }
        if let Some(cause) = self.reflection.cause_of(Ability::CopyExceptions) {
            let throwable = self.program.named(THROWABLE);
            for class in self.instances_of(throwable).to_vec() {
                self.enter_where(class, &cause, |it| {
                    it.is_constructor()
                        && it.access.contains(Access::PUBLIC)
                        && ["()V", "(Ljava/lang/Throwable;)V"].contains(&&*it.descriptor)
                });
            }
        }
        if let Some(cause) = self.reflection.cause_of(Ability::Proxy) {
            for class in self.loaded_classes() {
                if self.program.types[class].is_interface() {
                    self.instantiate(class, &cause);
                }
            }
        }
    }

    /// Whoever holds a library's class can run its code by reflection, which may reflect in its turn.
    pub(super) fn hold(&mut self, class: TypeId, cause: &Cause) {
        self.load(class, cause);
        let own = &self.program.types[class];
        if own.origin == Origin::Library && !is_test_framework(&own.name) {
            self.reflection.held.insert(class);
        }
    }

    /// A library that computes the name of a class may mean any of its own, as it does a plug-in's.
    /// Its own are those that share the first two parts of the package, such as `org/acme/`.
    pub(super) fn hold_plug_ins(&mut self, loader: TypeId, cause: &Cause) {
        let own = &self.program.types[loader];
        let end = own.name.match_indices('/').take(2).last().map_or(0, |it| it.0 + 1);
        let start = own.name[..end].to_owned();
        if own.origin == Origin::Library
            && !is_test_framework(&own.name)
            && self.reflection.plug_in_packages.insert(start.clone())
        {
            for name in self.program.class_path.library_names(&start) {
                let class = self.program.named(&name);
                self.hold(class, cause);
            }
        }
    }

    fn look_up(&mut self, lookup: &Lookup, cause: &Cause) {
        let classes = match lookup.scope {
            Scope::Class(class) => vec![class],
            Scope::InstancesOf(class) => {
                let mut classes = self.instances_of(class).to_vec();
                classes.retain(|&it| self.program.types[it].origin == Origin::Application);
                classes
            }
            Scope::Loaded => {
                let mut classes = self.loaded_classes();
                classes.extend(&self.reflection.held);
                classes
            }
        };
        for &class in &classes {
            self.enter_where(class, cause, |it| it.is_constructor() && lookup.finds(it));
        }
        let mut owners = Vec::from_iter(
            classes.iter().flat_map(|&it| &self.program.types[it].ancestors).copied(),
        );
        owners.sort_unstable();
        owners.dedup();
        owners.retain(|&it| self.is_read(it));
        for owner in owners {
            for id in self.program.types[owner].methods.clone() {
                let method = &self.program.methods[id];
                if !method.is_constructor() && lookup.finds(method) {
                    self.call_virtually(id, cause);
                }
            }
        }
    }

    fn load_by_reflection(&mut self) {
        if let Some(cause) = self.reflection.cause_of(Ability::LoadAnyClass) {
            for class in self.program.application.clone() {
                self.load(class, &cause);
            }
        }
        if let Some(cause) = self.reflection.cause_of(Ability::LoadServices) {
            for (service, provider) in self.program.class_path.services.clone() {
                if self.program.known(&service).is_some_and(|it| self.is_loaded(it)) {
                    let provider = self.program.class(&provider);
                    self.create_by_name(provider, &cause);
                }
            }
        }
        if let Some(cause) = self.reflection.cause_of(Ability::FollowSignatures) {
            self.follow_signatures(&cause);
        }
        if let Some(cause) = self.reflection.cause_of(Ability::FollowNesting) {
            self.follow_nesting(&cause);
        }
    }

    /// Descriptors and generic signatures spell a class as `Lp/C;` or `Lp/C<...>;`.
    fn follow_signatures(&mut self, cause: &Cause) {
        for class in self.loaded_classes() {
            let Some(file) = self.program.types[class].file.clone() else { continue };
            if !self.reflection.followed.insert(class) {
                continue;
            }
            for text in file.texts().iter().filter(|it| it.contains(';')) {
                for part in text.split([';', '<', ':']) {
                    let name = part.split_once('L').map(|it| it.1);
                    if let Some(mentioned) = name.and_then(|it| self.application_class(it)) {
                        self.load(mentioned, cause);
                    }
                }
            }
        }
    }

    /// The constant pool of a class names its nested, enclosing and permitted classes.
    fn follow_nesting(&mut self, cause: &Cause) {
        let outermost = |name: &str| name.split('$').next().unwrap_or(name).to_owned();
        for class in self.loaded_classes() {
            let Some(file) = self.program.types[class].file.clone() else { continue };
            for text in file.texts() {
                if let Some(other) = self.application_class(&text)
                    && (outermost(&text) == outermost(&file.name)
                        || self.program.is_subtype(other, class))
                {
                    self.load(other, cause);
                }
            }
        }
    }

    /// Those of the application.
    pub(super) fn loaded_classes(&self) -> Vec<TypeId> {
        self.program.application.iter().copied().filter(|&it| self.is_loaded(it)).collect()
    }

    pub(super) fn application_class(&self, name: &str) -> Option<TypeId> {
        self.program.known(name).filter(|&it| self.program.types[it].origin == Origin::Application)
    }
}
