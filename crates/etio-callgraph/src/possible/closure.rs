//! Uses rapid type analysis to find the methods that may run, and the classes that may be loaded or
//! instantiated.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use etio_bytecode::Access;
use etio_core::{Interrupted, Watcher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cause::{Cause, Causes};
use super::lookups::Reflection;
use crate::ids::{MethodId, TypeId};
use crate::program::{Origin, Program, Source};
use crate::{Reason, readable};

pub(super) struct Closure<'p> {
    pub(super) program: &'p mut Program,
    pub(super) reflection: Reflection,
    /// The application's calls of abstract library methods that take an `Object` parameter.
    pub(super) handovers: Vec<Handover>,
    /// The methods that may run.
    causes: Causes,
    unread: VecDeque<MethodId>,
    loaded: FxHashSet<TypeId>,
    instantiated: FxHashSet<TypeId>,
    /// `instances` maps each type to its subtypes that may be instantiated, and `calls` maps it to
    /// the virtual calls on it.
    instances: FxHashMap<TypeId, Vec<TypeId>>,
    calls: FxHashMap<TypeId, Vec<(MethodId, Cause)>>,
    called: FxHashSet<MethodId>,
}

pub(super) struct Handover {
    pub(super) caller: MethodId,
    pub(super) target: MethodId,
}

impl<'p> Closure<'p> {
    pub(super) fn new(program: &'p mut Program, mut reachable: Vec<MethodId>) -> Self {
        let mut causes = FxHashMap::default();
        reachable.retain(|&method| causes.insert(method, None).is_none());
        Self {
            program,
            reflection: Reflection::default(),
            handovers: Vec::new(),
            causes,
            unread: reachable.into(),
            loaded: FxHashSet::default(),
            instantiated: FxHashSet::default(),
            instances: FxHashMap::default(),
            calls: FxHashMap::default(),
            called: FxHashSet::default(),
        }
    }

    pub(super) fn into_causes(self) -> Causes {
        self.causes
    }

    /// Returns a count that grows whenever anything is found, so that a fixed point can be
    /// detected.
    pub(super) fn size(&self) -> usize {
        let classes = self.loaded.len() + self.instantiated.len();
        self.causes.len() + classes + self.called.len() + self.reflection.size()
    }

    pub(super) fn is_loaded(&self, class: TypeId) -> bool {
        self.loaded.contains(&class)
    }

    /// Returns the subtypes of this type that may be instantiated.
    pub(super) fn instances_of(&self, class: TypeId) -> &[TypeId] {
        self.instances.get(&class).map_or(&[], Vec::as_slice)
    }

    /// Scans the methods that have been entered (marked as able to run), and all that they lead to.
    pub(super) fn run_to_fixed_point(&mut self, watcher: &dyn Watcher) -> Result<(), Interrupted> {
        while let Some(method) = self.unread.pop_front() {
            watcher.check()?;
            let own = self.program.methods[method].clone();
            let cause = self.cause_from(method);
            self.load(own.owner, &cause);
            if own.is_constructor() || !own.is_static() && self.causes[&method].is_none() {
                self.instantiate(own.owner, &cause);
            }
            self.scan(method, &cause);
        }
        Ok(())
    }

    /// Returns the cause to record for the methods that this method leads to.
    fn cause_from(&self, method: MethodId) -> Cause {
        let name = self.shown(method);
        match &self.causes[&method] {
            Some(cause) if self.program.methods[method].access.contains(Access::SYNTHETIC) => {
                cause.clone()
            }
            Some(_) if self.program.is_application(method) => {
                Cause::new(Reason::Caller, format!("{name} is possibly reachable, and leads to it"))
            }
            _ => Cause::new(Reason::Dispatch, format!("by its types, {name} may lead to it")),
        }
    }

    pub(super) fn shown(&self, method: MethodId) -> String {
        readable(&self.program.symbol(method))
    }

    pub(super) fn enter(&mut self, method: MethodId, cause: &Cause) {
        let own = &self.program.methods[method];
        let has_code = matches!(own.source, Source::Declared(_)) && !own.is_abstract();
        if has_code
            && self.is_read(own.owner)
            && let Entry::Vacant(place) = self.causes.entry(method)
        {
            place.insert(Some(cause.clone()));
            self.unread.push_back(method);
        }
    }

    /// Enters the methods that the class itself declares and that `wanted` accepts.
    pub(super) fn enter_where(
        &mut self,
        class: TypeId,
        cause: &Cause,
        wanted: impl Fn(&crate::program::Method) -> bool,
    ) {
        for method in self.program.types[class].methods.clone() {
            if wanted(&self.program.methods[method]) {
                self.enter(method, cause);
            }
        }
    }

    /// Records a virtual call. The method that the call names is entered even if all receivers
    /// override it, because the call would not link without it.
    pub(super) fn call_virtually(&mut self, method: MethodId, cause: &Cause) {
        self.enter(method, cause);
        if self.program.methods[method].is_virtual() && self.called.insert(method) {
            let owner = self.program.methods[method].owner;
            self.calls.entry(owner).or_default().push((method, cause.clone()));
            for class in self.instances_of(owner).to_vec() {
                self.dispatch(class, method, cause);
            }
        }
    }

    fn dispatch(&mut self, class: TypeId, method: MethodId, cause: &Cause) {
        if let Some(target) = self.program.overrider(class, method) {
            self.enter(target, cause);
        }
    }

    /// Marks a class as loaded. Code that can refer to a class may run its static initialiser, and
    /// may list its constants if it is an enum.
    pub(super) fn load(&mut self, mut class: TypeId, cause: &Cause) {
        self.program.load(class);
        while let Some(element) = self.program.types[class].element {
            class = element;
        }
        if self.loaded.contains(&class) {
            return;
        }
        for ancestor in self.program.types[class].ancestors.clone() {
            if self.loaded.insert(ancestor) && self.is_read(ancestor) {
                if let Some(initializer) = self.program.initializer(ancestor) {
                    self.enter(initializer, cause);
                }
                if self.program.types[ancestor].access.contains(Access::ENUM) {
                    let text = "the JDK finds the constants of an enum through it";
                    self.enter_where(ancestor, &Cause::new(Reason::Reflection, text), |it| {
                        *it.name == *"values" && it.descriptor.starts_with("()")
                    });
                }
            }
        }
    }

    /// Marks a class as instantiated. An interface counts as instantiated if a lambda or a proxy
    /// implements it.
    pub(super) fn instantiate(&mut self, class: TypeId, cause: &Cause) {
        self.load(class, cause);
        if !self.is_read(class) || !self.instantiated.insert(class) {
            return;
        }
        let ancestors = self.program.types[class].ancestors.clone();
        for &ancestor in &ancestors {
            self.enter_overrides(class, ancestor);
        }
        for ancestor in ancestors {
            self.instances.entry(ancestor).or_default().push(class);
            for (method, cause) in self.calls.get(&ancestor).cloned().unwrap_or_default() {
                self.dispatch(class, method, &cause);
            }
        }
    }

    /// Enters the class's overrides of a supertype from outside the application. Code outside the
    /// application may call any method of that supertype on any instance.
    fn enter_overrides(&mut self, class: TypeId, supertype: TypeId) {
        let own = &self.program.types[supertype];
        let name = own.name.replace('/', ".");
        if own.origin == Origin::Missing {
            let text = format!("it may override a method of {name}, which is missing");
            let cause = Cause::new(Reason::UnseenCode, text);
            for method in self.program.overridable(class) {
                self.enter(method, &cause);
            }
        } else if own.origin == Origin::Jdk
            || own.origin == Origin::Library
                && self.program.types[class].origin == Origin::Application
        {
            let text = format!("it overrides a method of {name}, which a library may call");
            let cause = Cause::new(Reason::Callback, text);
            for method in own.methods.clone() {
                if self.program.methods[method].is_virtual() {
                    self.dispatch(class, method, &cause);
                }
            }
        }
    }

    /// Whether this analysis reads the class's code. It does not read the JDK's.
    pub(super) fn is_read(&self, class: TypeId) -> bool {
        matches!(self.program.types[class].origin, Origin::Application | Origin::Library)
    }
}
