//! From the analyses' numbers to the result's names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::callbacks::{Found, Start, Witness};
use crate::entries::Chosen;
use crate::ids::{MethodId, SiteId, TypeId};
use crate::ir::Callee;
use crate::program::{INITIALIZER, METHOD_HANDLE, Program, Source};
use crate::whole::Whole;
use crate::{CallSite, Caller, Edge, EdgeKind, Entry, Method};

pub(crate) struct Assembly<'a> {
    program: &'a Program,
    whole: &'a Whole,
    names: FxHashMap<MethodId, Arc<str>>,
    entries: Chosen,
    /// By caller, each with its callee.
    edges: FxHashMap<MethodId, Vec<(MethodId, Edge)>>,
}

/// What an edge is, wherever it starts.
#[derive(Clone)]
struct Way {
    kind: EdgeKind,
    via: Arc<[Arc<str>]>,
    unrefined: bool,
}

impl<'a> Assembly<'a> {
    pub(crate) fn new(
        program: &'a Program,
        whole: &'a Whole,
        entries: Chosen,
        found: Vec<Found>,
    ) -> Self {
        let mut assembly = Self {
            program,
            whole,
            names: FxHashMap::default(),
            entries,
            edges: FxHashMap::default(),
        };
        assembly.add_direct();
        found.into_iter().for_each(|found| assembly.add_callbacks(found));
        assembly.add_fixtures();
        assembly
    }

    /// A method that only a refuted callback led to is unreachable, and its edges are dropped.
    pub(crate) fn finish(mut self) -> (Vec<Method>, Vec<Edge>) {
        let mut open = Vec::from_iter(self.entries.keys().copied());
        let (mut reachable, mut edges) = (FxHashSet::from_iter(open.clone()), Vec::new());
        while let Some(caller) = open.pop() {
            for (callee, edge) in self.edges.remove(&caller).unwrap_or_default() {
                edges.push(edge);
                if reachable.insert(callee) {
                    open.push(callee);
                }
            }
        }
        edges.sort_unstable();
        edges.dedup_by(|next, edge| {
            (&next.from, next.pc, &next.to, next.kind) == (&edge.from, edge.pc, &edge.to, edge.kind)
        });
        (self.methods(&reachable), edges)
    }

    /// All of the application's that have code, by name.
    fn methods(&mut self, reachable: &FxHashSet<MethodId>) -> Vec<Method> {
        let (program, mut methods) = (self.program, Vec::new());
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

    /// The whole program's graph, with the copies of each method joined.
    pub(crate) fn callers(&mut self) -> Vec<Caller> {
        let (whole, mut joined) = (self.whole, BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new());
        for instance in whole.instances.iter().skip(1) {
            let sites = joined.entry(self.name(instance.method)).or_default();
            for site in instance.sites() {
                let call = whole.call(site);
                let declared = call.callee.method().filter(|_| !call.is_finalizer);
                let undeclared = match declared {
                    // All accessors have one name, so they must not become nodes.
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

    /// The JVM links such a call straight to the handle's target, with no frame in between.
    fn is_handle_invocation(&self, method: MethodId) -> bool {
        let own = &self.program.methods[method];
        own.access.contains(Access::NATIVE)
            && own.name.starts_with("invoke")
            && *self.program.types[own.owner].name == *METHOD_HANDLE
    }

    /// What the model of an invocation calls for the handles at this site.
    fn behind_handles(&self, site: SiteId) -> Vec<MethodId> {
        let whole = self.whole;
        let models = whole.sites[site].callees.iter().map(|&it| &whole.instances[it]);
        let sites = models.flat_map(|model| model.sites());
        let invocations = sites.filter(|&it| matches!(whole.call(it).callee, Callee::Accessor(_)));
        invocations.flat_map(|it| self.behind_accessors(it)).collect()
    }

    fn behind_accessors(&self, site: SiteId) -> Vec<MethodId> {
        let (mut open, mut targets) = (self.whole.sites[site].callees.clone(), Vec::new());
        let mut seen = FxHashSet::from_iter(open.clone());
        while let Some(instance) = open.pop() {
            match self.whole.instances[instance].method {
                method if self.program.methods[method].source != Source::Accessor => {
                    targets.push(method)
                }
                _ => open.extend(self.whole.callees(instance).filter(|&it| seen.insert(it))),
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
                if site.caller == Whole::ROOT {
                    self.entries.entry(callee.method).or_insert(Entry::Implied);
                } else if whole.instances[site.caller].is_application {
                    let way =
                        self.way(&Witness { through: Vec::new(), target: callee.method }, false);
                    let kind =
                        if whole.call(id).is_finalizer { EdgeKind::Finalizer } else { way.kind };
                    self.add_at(id, callee.method, Way { kind, ..way });
                }
            }
        }
    }

    fn add_callbacks(&mut self, Found { starts, witnesses, is_unrefined }: Found) {
        for witness in witnesses {
            let way = self.way(&witness, is_unrefined);
            for &start in &starts {
                match start {
                    Start::Call(site) => self.add_at(site, witness.target, way.clone()),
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
        let (tests, fixtures) = (those(&[Entry::Test]), those(&[Entry::Fixture, Entry::Implied]));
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
        let way = Way { kind: EdgeKind::Fixture, via: Arc::default(), unrefined: false };
        for test in tests {
            let own = program.methods[test].owner;
            let near = fixtures.iter().filter(|&&it| is_near(own, program.methods[it].owner));
            let named = helpers.iter().filter(|it| is_near(own, it.1)).map(|it| &it.0);
            for &fixture in near.chain(named) {
                self.add(test, fixture, (None, None), way.clone());
            }
        }
    }

    fn way(&mut self, Witness { through, target }: &Witness, unrefined: bool) -> Way {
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
        Way { kind, via, unrefined }
    }

    fn add_at(&mut self, site: SiteId, callee: MethodId, way: Way) {
        let (caller, place) = (
            self.whole.instances[self.whole.sites[site].caller].method,
            self.whole.call(site).place,
        );
        self.add(caller, callee, (Some(place.pc), place.line), way);
    }

    fn add(
        &mut self,
        caller: MethodId,
        callee: MethodId,
        (pc, line): (Option<u32>, Option<u32>),
        way: Way,
    ) {
        let Way { kind, via, unrefined } = way;
        let edge =
            Edge { from: self.name(caller), pc, line, to: self.name(callee), kind, via, unrefined };
        self.edges.entry(caller).or_default().push((callee, edge));
    }

    fn name(&mut self, method: MethodId) -> Arc<str> {
        self.names.entry(method).or_insert_with(|| self.program.symbol(method).into()).clone()
    }
}
