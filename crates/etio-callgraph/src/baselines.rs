//! Call graphs from types alone: class hierarchy analysis (CHA) and rapid type analysis (RTA).
//!
//! A virtual call goes to every class that may have instances. For RTA those are the classes that
//! reached code allocates, and for CHA all. Types cannot tell where reflection leads, so both take
//! that from the points-to analysis. They then have every edge that it has.

use std::collections::BTreeSet;

use etio_core::{Interrupted, Watcher};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::{InstanceId, MethodId, ShapeId, SiteId, TypeId};
use crate::ir::{Callee, ObjectKind, Statement};
use crate::models;
use crate::points_to::Solution;
use crate::program::{Origin, Program};
use crate::whole_graph::WholeGraph;

struct TypeBasedSolver<'p> {
    program: &'p mut Program,
    whole: WholeGraph,
    instances: FxHashMap<MethodId, InstanceId>,
    shapes: FxHashSet<ShapeId>,
    /// `subtypes` maps each type to the shapes that are its instances, and `calls` maps it to the
    /// virtual calls on it.
    subtypes: FxHashMap<TypeId, Vec<ShapeId>>,
    calls: FxHashMap<TypeId, Vec<Callee>>,
    targets: FxHashMap<Callee, Vec<InstanceId>>,
    /// The accessors that each call may run, keyed by the calling method and the index of the call
    /// in its body.
    accessors: FxHashMap<(MethodId, usize), BTreeSet<MethodId>>,
}

pub(crate) fn solve(
    program: &mut Program,
    root: MethodId,
    by_objects: &Solution,
    takes_all_classes: bool,
    watcher: &dyn Watcher,
) -> Result<WholeGraph, Interrupted> {
    let (whole, instances, shapes, subtypes, calls, targets) = Default::default();
    let accessors = accessors(&by_objects.whole);
    let mut search =
        TypeBasedSolver { program, whole, instances, shapes, subtypes, calls, targets, accessors };
    let mut next = search.instance(root);
    by_objects.shapes().for_each(|shape| search.admit(shape));
    if takes_all_classes {
        search.admit_all();
    }
    while next < search.whole.instances.next_idx() {
        watcher.check()?;
        search.read(next);
        next += 1;
    }
    search.targets.values_mut().for_each(|targets| {
        targets.sort_unstable();
        targets.dedup();
    });
    for site in (0..search.whole.sites.len()).map(SiteId::new) {
        if let Some(targets) = search.targets.get(&search.whole.call(site).callee) {
            search.whole.sites[site].callees = targets.clone();
        }
    }
    Ok(search.whole)
}

fn accessors(whole: &WholeGraph) -> FxHashMap<(MethodId, usize), BTreeSet<MethodId>> {
    let mut accessors = FxHashMap::<_, BTreeSet<_>>::default();
    for instance in &whole.instances {
        for (call, site) in instance.sites().enumerate() {
            if matches!(whole.call(site).callee, Callee::Accessor(_)) {
                let callees =
                    whole.sites[site].callees.iter().map(|&it| whole.instances[it].method);
                accessors.entry((instance.method, call)).or_default().extend(callees);
            }
        }
    }
    accessors
}

impl TypeBasedSolver<'_> {
    fn admit_all(&mut self) {
        let mut classes = self.program.application.clone();
        for name in self.program.class_path.other_names() {
            let is_read = self.program.is_plain || models::table().treatment(&name).is_read();
            if is_read || self.program.class_path.is_in_library(&name) {
                classes.push(self.program.class(&name));
            }
        }
        for class in classes {
            if self.program.types[class].is_concrete()
                && self.program.types[class].origin != Origin::Missing
            {
                let shape = self.program.shape(class, ObjectKind::Plain);
                self.admit(shape);
            }
        }
    }

    fn instance(&mut self, method: MethodId) -> InstanceId {
        *self.instances.entry(method).or_insert_with(|| self.whole.add(method, self.program))
    }

    fn read(&mut self, instance: InstanceId) {
        let body = self.whole.instances[instance].body.clone();
        for &statement in &body.statements {
            match statement {
                Statement::New { shape, .. }
                | Statement::Constant { shape, .. }
                | Statement::Opaque { shape, .. } => self.admit(shape),
                Statement::Call(call) => {
                    self.call(body.calls[call].callee);
                    self.call_accessors(instance, call);
                }
                Statement::Initialize(method) if !self.instances.contains_key(&method) => {
                    let initializer = self.instance(method);
                    self.whole.initializers.push(initializer);
                }
                _ => {}
            }
        }
    }

    fn admit(&mut self, shape: ShapeId) {
        if self.shapes.insert(shape) {
            for ancestor in self.program.types[self.program.shapes[shape].class].ancestors.clone() {
                self.subtypes.entry(ancestor).or_default().push(shape);
                let calls = self.calls.get(&ancestor).cloned().unwrap_or_default();
                calls.into_iter().for_each(|callee| self.dispatch(shape, callee));
            }
        }
    }

    fn call(&mut self, callee: Callee) {
        if self.targets.contains_key(&callee) {
            return;
        }
        match callee {
            Callee::Fixed(method) | Callee::Special(method) => {
                let target = self.instance(method);
                self.targets.insert(callee, vec![target]);
            }
            Callee::Virtual(method) | Callee::Overriding(method) => {
                let owner = self.program.methods[method].owner;
                self.targets.insert(callee, Vec::new());
                self.calls.entry(owner).or_default().push(callee);
                let shapes = self.subtypes.get(&owner).cloned().unwrap_or_default();
                shapes.into_iter().for_each(|shape| self.dispatch(shape, callee));
            }
            Callee::Accessor(_) => {}
        }
    }

    fn call_accessors(&mut self, instance: InstanceId, call: usize) {
        let caller = &self.whole.instances[instance];
        let site = caller.site(call);
        for accessor in self.accessors.remove(&(caller.method, call)).unwrap_or_default() {
            let callee = self.instance(accessor);
            self.whole.sites[site].callees.push(callee);
        }
    }

    fn dispatch(&mut self, shape: ShapeId, callee: Callee) {
        if let Some(method) = self.program.select(shape, callee) {
            let target = self.instance(method);
            self.targets.entry(callee).or_default().push(target);
        }
    }
}
