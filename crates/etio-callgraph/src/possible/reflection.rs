//! Enters the methods that the program's reflective lookups can find.

use etio_bytecode::Access;

use super::cause::Cause;
use super::closure::Closure;
use super::effects::Ability;
use super::lookups::{Lookup, Scope};
use crate::entries::is_test_framework;
use crate::ids::TypeId;
use crate::jvm_names::THROWABLE;
use crate::program::Origin;

impl Closure<'_> {
    /// Runs one round. The methods that it enters may make further lookups, or load further
    /// classes.
    pub(super) fn enter_by_reflection(&mut self) {
        self.load_by_reflection();
        let mut lookups = self.reflection.lookups.clone();
        // Only a method's first cause is kept, so the narrowest lookups go first. They give the
        // most specific reasons.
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

    /// Records that the program has a reference to a class. It can then run a library's class by
    /// reflection, and that code may use reflection in turn.
    pub(super) fn hold(&mut self, class: TypeId, cause: &Cause) {
        self.load(class, cause);
        let own = &self.program.types[class];
        if own.origin == Origin::Library && !is_test_framework(&own.name) {
            self.reflection.held.insert(class);
        }
    }

    /// A library that computes a class name, as for a plug-in, may load any of its own classes.
    /// These are taken to be the classes that share the first two parts of its package, such as
    /// `org/acme/`.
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

    /// Loads the application's classes that appear in the signatures of loaded classes. Descriptors
    /// and generic signatures write a class as `Lp/C;` or `Lp/C<...>;`.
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

    /// Loads the nested, enclosing and permitted classes of each loaded class. They are found in
    /// its constant pool, which names them all.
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

    /// Returns the application's classes that may be loaded.
    pub(super) fn loaded_classes(&self) -> Vec<TypeId> {
        self.program.application.iter().copied().filter(|&it| self.is_loaded(it)).collect()
    }

    pub(super) fn application_class(&self, name: &str) -> Option<TypeId> {
        self.program.known(name).filter(|&it| self.program.types[it].origin == Origin::Application)
    }
}
