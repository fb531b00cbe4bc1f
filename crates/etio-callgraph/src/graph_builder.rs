//! Builds the methods and edges of the result, replacing the numeric ids of the analyses with
//! names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::callbacks::{CallbackGroup, Start, Witness};
use crate::entries::EntryPoints;
use crate::ids::{MethodId, SiteId, TypeId};
use crate::ir::Callee;
use crate::jvm_names::{INITIALIZER, METHOD_HANDLE};
use crate::program::{Program, Source};
use crate::whole_graph::WholeGraph;
use crate::{CallSite, Caller, Edge, EdgeKind, Entry, Method};

pub(crate) struct GraphBuilder<'a> {
    program: &'a Program,
    whole: &'a WholeGraph,
    names: FxHashMap<MethodId, Arc<str>>,
    entries: EntryPoints,
    /// For each caller, its callees and the edges that lead to them.
    edges: FxHashMap<MethodId, Vec<(MethodId, Edge)>>,
}

/// The attributes of an edge other than its caller, its position and its callee.
#[derive(Clone)]
struct EdgeLabel {
    kind: EdgeKind,
    via: Arc<[Arc<str>]>,
    unrefined: bool,
}

impl<'a> GraphBuilder<'a> {
    pub(crate) fn new(
        program: &'a Program,
        whole: &'a WholeGraph,
        entries: EntryPoints,
        found: Vec<CallbackGroup>,
    ) -> Self {
        let mut builder = Self {
            program,
            whole,
            names: FxHashMap::default(),
            entries,
            edges: FxHashMap::default(),
        };
        builder.add_direct();
        found.into_iter().for_each(|found| builder.add_callbacks(found));
        builder.add_fixtures();
        builder
    }

    /// Returns the methods, and the edges that are reachable from the entry points. A method that
    /// was only reached through a callback that proved infeasible is unreachable, and its edges are
    /// dropped.
    pub(crate) fn finish(mut self) -> (Vec<Method>, Vec<Edge>) {
        let mut pending = Vec::from_iter(self.entries.keys().copied());
        let mut reachable = FxHashSet::from_iter(pending.clone());
        let mut edges = Vec::new();
        while let Some(caller) = pending.pop() {
            for (callee, edge) in self.edges.remove(&caller).unwrap_or_default() {
                edges.push(edge);
                if reachable.insert(callee) {
                    pending.push(callee);
                }
            }
        }
        edges.sort_unstable();
        edges.dedup_by(|next, edge| {
            (&next.from, next.pc, &next.to, next.kind) == (&edge.from, edge.pc, &edge.to, edge.kind)
        });
        (self.methods(&reachable), edges)
    }

    /// Returns all methods of the application that have code, sorted by name.
    fn methods(&mut self, reachable: &FxHashSet<MethodId>) -> Vec<Method> {
        let program = self.program;
        let mut methods = Vec::new();
        for class in program.application.iter().map(|&class| &program.types[class]) {
            let Some(file) = &class.file else { continue };
            let dir = &class.name[..class.name.rfind('/').map_or(0, |slash| slash + 1)];
            let source = file.source.as_ref().map(|source| Arc::from(format!("{dir}{source}")));
            for &id in class.methods.iter().filter(|&&it| !program.methods[it].is_abstract()) {
                let own = &program.methods[id];
                let Source::Declared(index) = own.source else { continue };
                let (line, last_line) = file.lines(index).unzip();
                methods.push(Method {
                    name: self.name(id),
                    file: source.clone(),
                    line,
                    last_line,
                    reachable: reachable.contains(&id),
                    entry: self.entries.get(&id).copied(),
                    synthetic: own.access.contains(Access::SYNTHETIC)
                        && !own.name.starts_with("lambda$"),
                });
            }
        }
        methods.sort_unstable_by(|first, second| first.name.cmp(&second.name));
        methods
    }

    /// Returns the whole program's graph, with the instances of each method merged.
    pub(crate) fn callers(&mut self) -> Vec<Caller> {
        let whole = self.whole;
        let mut joined = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
        for instance in whole.instances.iter().skip(1) {
            let sites = joined.entry(self.name(instance.method)).or_default();
            for site in instance.sites() {
                let call = whole.call(site);
                let declared = call.callee.method().filter(|_| !call.is_finalizer);
                let undeclared = match declared {
                    // All accessors have the same name, so they would merge into one node. The
                    // caller is connected directly to the methods that they call instead.
                    None => self.behind_accessors(site),
                    Some(method) if self.is_handle_invocation(method) => self.behind_handles(site),
                    Some(_) => Vec::new(),
                };
                for target in undeclared {
                    let name = self.name(target);
                    sites
                        .entry((call.place.pc, call.place.line, name.clone()))
                        .or_default()
                        .insert(name);
                }
                let Some(declared) = declared else { continue };
                let targets =
                    sites.entry((call.place.pc, call.place.line, self.name(declared))).or_default();
                targets.extend(
                    whole.sites[site]
                        .callees
                        .iter()
                        .map(|&it| self.name(whole.instances[it].method)),
                );
            }
            if self.program.methods[instance.method].source == Source::Accessor {
                joined.remove(&self.name(instance.method));
            }
        }
        let site = |((pc, line, declared), targets)| CallSite {
            pc,
            line,
            declared,
            targets: Vec::from_iter(targets),
        };
        joined
            .into_iter()
            .map(|(method, sites)| Caller { method, sites: sites.into_iter().map(site).collect() })
            .collect()
    }

    /// Whether a method invokes a method handle. The JVM links such a call straight to the handle's
    /// target, with no frame in between.
    fn is_handle_invocation(&self, method: MethodId) -> bool {
        let own = &self.program.methods[method];
        own.access.contains(Access::NATIVE)
            && own.name.starts_with("invoke")
            && *self.program.types[own.owner].name == *METHOD_HANDLE
    }

    /// Returns the methods that the method handles at this site may invoke.
    fn behind_handles(&self, site: SiteId) -> Vec<MethodId> {
        let whole = self.whole;
        let models = whole.sites[site].callees.iter().map(|&it| &whole.instances[it]);
        let sites = models.flat_map(|model| model.sites());
        let invocations = sites.filter(|&it| matches!(whole.call(it).callee, Callee::Accessor(_)));
        invocations.flat_map(|it| self.behind_accessors(it)).collect()
    }

    fn behind_accessors(&self, site: SiteId) -> Vec<MethodId> {
        let mut pending = self.whole.sites[site].callees.clone();
        let mut targets = Vec::new();
        let mut seen = FxHashSet::from_iter(pending.clone());
        while let Some(instance) = pending.pop() {
            match self.whole.instances[instance].method {
                method if self.program.methods[method].source != Source::Accessor => {
                    targets.push(method)
                }
                _ => pending.extend(self.whole.callees(instance).filter(|&it| seen.insert(it))),
            }
        }
        targets
    }

    fn add_direct(&mut self) {
        let whole = self.whole;
        for (id, site) in whole.sites.iter_enumerated() {
            for callee in
                site.callees.iter().map(|&it| &whole.instances[it]).filter(|it| it.is_application)
            {
                if site.caller == WholeGraph::ROOT {
                    self.entries.entry(callee.method).or_insert(Entry::Implied);
                } else if whole.instances[site.caller].is_application {
                    let label =
                        self.label(&Witness { through: Vec::new(), target: callee.method }, false);
                    let kind =
                        if whole.call(id).is_finalizer { EdgeKind::Finalizer } else { label.kind };
                    self.add_at(id, callee.method, EdgeLabel { kind, ..label });
                }
            }
        }
    }

    fn add_callbacks(&mut self, CallbackGroup { starts, witnesses, is_unrefined }: CallbackGroup) {
        for witness in witnesses {
            let label = self.label(&witness, is_unrefined);
            for &start in &starts {
                match start {
                    Start::Call(site) => self.add_at(site, witness.target, label.clone()),
                    Start::Initializer(_) => {
                        _ = self.entries.entry(witness.target).or_insert(Entry::Implied)
                    }
                }
            }
        }
    }

    fn add_fixtures(&mut self) {
        let program = self.program;
        let those = |wanted: &[Entry]| {
            Vec::from_iter(self.entries.iter().filter(|it| wanted.contains(it.1)).map(|it| *it.0))
        };
        let tests = those(&[Entry::Test]);
        let fixtures = those(&[Entry::Fixture, Entry::Implied]);
        if tests.is_empty() {
            return;
        }
        let helpers = FxHashSet::from_iter(&program.test_helpers);
        let is_near = |own: TypeId, other: TypeId| {
            let inner = program.types[own].name.strip_prefix(&*program.types[other].name);
            inner.is_some_and(|it| it.starts_with('$'))
                || program.is_subtype(own, other)
                || program.is_subtype(other, own)
        };
        let label = EdgeLabel { kind: EdgeKind::Fixture, via: Arc::default(), unrefined: false };
        for test in tests {
            let own = program.methods[test].owner;
            let near = fixtures.iter().filter(|&&it| is_near(own, program.methods[it].owner));
            let named = helpers.iter().filter(|it| is_near(own, it.1)).map(|it| &it.0);
            for &fixture in near.chain(named) {
                self.add(test, fixture, (None, None), label.clone());
            }
        }
    }

    fn label(&mut self, Witness { through, target }: &Witness, unrefined: bool) -> EdgeLabel {
        let methods = &self.program.methods;
        let shown = through
            .iter()
            .copied()
            .filter(|&it| !matches!(methods[it].source, Source::Lambda | Source::Accessor));
        let via: Arc<[_]> = shown.map(|it| self.name(it)).collect();
        let kind = match &*methods[*target].name {
            INITIALIZER => EdgeKind::Initializer,
            _ if via.is_empty() => EdgeKind::Direct,
            _ => {
                through.iter().find_map(|&it| methods[it].model?.kind).unwrap_or(EdgeKind::Callback)
            }
        };
        EdgeLabel { kind, via, unrefined }
    }

    fn add_at(&mut self, site: SiteId, callee: MethodId, label: EdgeLabel) {
        let caller = self.whole.instances[self.whole.sites[site].caller].method;
        let place = self.whole.call(site).place;
        self.add(caller, callee, (Some(place.pc), place.line), label);
    }

    fn add(
        &mut self,
        caller: MethodId,
        callee: MethodId,
        (pc, line): (Option<u32>, Option<u32>),
        label: EdgeLabel,
    ) {
        let EdgeLabel { kind, via, unrefined } = label;
        let edge =
            Edge { from: self.name(caller), pc, line, to: self.name(callee), kind, via, unrefined };
        self.edges.entry(caller).or_default().push((callee, edge));
    }

    fn name(&mut self, method: MethodId) -> Arc<str> {
        self.names.entry(method).or_insert_with(|| self.program.symbol(method).into()).clone()
    }
}
