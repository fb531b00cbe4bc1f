//! Selects the method that a call runs on a receiver, by the JVM's rules.

use etio_bytecode::Access;
use rustc_hash::FxHashSet;

use super::{Method, Program, Purpose, Selection, Source};
use crate::ids::{MethodId, Selector, ShapeId, TypeId};
use crate::ir::{Callee, ObjectKind, Shape};

impl Program {
    /// Returns the method that a call runs on a receiver of this shape, and caches the result.
    pub(crate) fn select(&mut self, shape: ShapeId, callee: Callee) -> Option<MethodId> {
        let selection = self.selection(shape, callee);
        if let Some(&known) = self.selections.get(&selection) {
            return known;
        }
        let Shape { class, kind } = self.shapes[shape];
        let target = match callee {
            Callee::Accessor(action) => self.accessor(shape, action),
            Callee::Fixed(method) => Some(method),
            Callee::Special(method) => {
                self.is_subtype(class, self.methods[method].owner).then_some(method)
            }
            Callee::Overriding(method) => self
                .overrider(class, method)
                .filter(|&it| self.is_application(it) && !self.methods[it].is_abstract()),
            Callee::Virtual(method) => self.overrider(class, method).and_then(|target| {
                if kind == ObjectKind::Opaque && !self.runs_on_opaque(target) {
                    return Some(self.summary_of(target));
                }
                let Method { model, access, .. } = self.methods[target];
                (model.is_some() || !access.contains(Access::ABSTRACT)).then_some(target)
            }),
        };
        self.selections.insert(selection, target);
        target
    }

    /// Returns the result that an earlier call of [`Self::select`] has cached.
    pub(crate) fn selected(&self, shape: ShapeId, callee: Callee) -> Option<MethodId> {
        *self.selections.get(&self.selection(shape, callee))?
    }

    /// Returns the cache key for [`Self::select`], which holds everything that its result depends
    /// on.
    pub(crate) fn selection(&self, shape: ShapeId, callee: Callee) -> Selection {
        let Shape { class, kind } = self.shapes[shape];
        match callee {
            Callee::Accessor(_) => (shape.raw(), callee),
            _ => (class.raw() << 1 | u32::from(kind == ObjectKind::Opaque), callee),
        }
    }

    /// Returns the method that overrides `method` in this class, or `method` itself if none does.
    /// The result may be abstract.
    pub(crate) fn overrider(&self, class: TypeId, method: MethodId) -> Option<MethodId> {
        let declared = &self.methods[method];
        if !self.is_subtype(class, declared.owner) {
            return None;
        }
        if !declared.is_virtual() {
            return Some(method);
        }
        let candidates: Vec<_> = (self.superclasses(class))
            .filter_map(|it| self.types[it].by_selector.get(&declared.selector).copied())
            .filter(|&it| self.methods[it].is_virtual())
            .collect();
        // A package-private method can be overridden from another package only through a public or
        // protected override in its own package.
        let is_open =
            |it: MethodId| self.methods[it].access.intersects(Access::PUBLIC | Access::PROTECTED);
        let is_near = |it: MethodId| {
            self.types[self.methods[it].owner].package() == self.types[declared.owner].package()
        };
        let is_opened = is_open(method) || candidates.iter().any(|&it| is_near(it) && is_open(it));
        let inherited = candidates.into_iter().find(|&it| is_opened || is_near(it));
        inherited.or_else(|| self.interface_method(class, declared.selector))
    }

    /// Returns one method for each name and descriptor that a subclass could override.
    pub(crate) fn overridable(&self, class: TypeId) -> Vec<MethodId> {
        let mut seen = FxHashSet::default();
        let all = self.types[class].ancestors.iter().flat_map(|&it| &self.types[it].methods);
        let distinct = all
            .filter(|&&it| self.methods[it].is_virtual() && seen.insert(self.methods[it].selector));
        let nearest = distinct.filter_map(|&it| self.overrider(class, it));
        nearest.filter(|&it| !self.methods[it].access.contains(Access::FINAL)).collect()
    }

    /// Returns the most specific interface method with this selector. A default method takes
    /// precedence over an abstract one.
    pub(super) fn interface_method(&self, class: TypeId, selector: Selector) -> Option<MethodId> {
        let candidates: Vec<_> = (self.types[class].ancestors.iter())
            .filter_map(|&it| self.types[it].by_selector.get(&selector).copied())
            .filter(|&it| self.methods[it].is_virtual())
            .collect();
        let is_hidden = |it: MethodId| {
            let owner = self.methods[it].owner;
            candidates
                .iter()
                .any(|&other| other != it && self.is_subtype(self.methods[other].owner, owner))
        };
        candidates
            .iter()
            .copied()
            .filter(|&it| !is_hidden(it))
            .min_by_key(|&it| self.methods[it].is_abstract())
    }

    /// Whether the method's own body can be used for a receiver whose fields are unknown.
    fn runs_on_opaque(&self, method: MethodId) -> bool {
        let own = &self.methods[method];
        let owner = &self.types[self.methods[method].owner];
        let needs_no_fields = owner.is_interface() || owner.is_object();
        own.model.is_some()
            || !own.is_abstract()
                && (needs_no_fields
                    || self.is_plain
                    || !owner.treatment.is_read()
                    || self.is_application(method))
    }

    fn summary_of(&mut self, method: MethodId) -> MethodId {
        self.copy_method(Purpose::Summary(method), method, |copy| copy.source = Source::Summary)
    }
}
