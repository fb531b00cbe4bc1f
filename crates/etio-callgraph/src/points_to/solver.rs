//! Builds the pointer flow graph from statements, and passes objects along until nothing changes.

use etio_core::{Interrupted, Watcher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Set;
use super::context::{Context, Key};
use super::dispatch::{Miss, Partition};
use super::flow::{Delivery, FlowGraph};
use super::heap::Heap;
use super::solution::{Frame, Object, Solution};
use crate::ids::{FieldId, InstanceId, MethodId, NodeId, ObjectId, ShapeId, SiteId, TypeId, Var};
use crate::ir::{Callee, Derivation, Guess, ObjectKind, Shape, Statement};
use crate::models::Treatment;
use crate::program::{Origin, Program, Source};

const STEPS_BETWEEN_REPORTS: usize = 1 << 14;
/// Cycles are collapsed again after this many steps per node and edge of the graph. This bounds the
/// fraction of the total time that is spent on finding cycles.
const STEPS_BETWEEN_COLLAPSES: u64 = 8;

/// A [`Statement::Guess`] in the model of one reflective call.
#[derive(Clone, Copy)]
pub(super) struct UnresolvedCall {
    pub(super) instance: InstanceId,
    pub(super) what: Guess,
    pub(super) about: NodeId,
    pub(super) to: NodeId,
}

pub(super) struct Solver<'p> {
    pub(super) program: &'p mut Program,
    pub(super) solution: Solution,
    pub(super) unresolved_calls: Vec<UnresolvedCall>,
    pub(super) graph: FlowGraph,
    heap: Heap,
    static_nodes: FxHashMap<FieldId, NodeId>,
    bound_calls: FxHashSet<(SiteId, InstanceId)>,
    /// The first instance whose statements have not been processed yet. Later ones are unread too.
    unread: InstanceId,
    /// A buffer for a node's new objects, which saves an allocation if there are none.
    buffer: Set,
    steps: u64,
    /// The value of `steps` when cycles were last collapsed.
    collapsed_at: u64,
}

impl<'p> Solver<'p> {
    pub(super) fn new(program: &'p mut Program, root: MethodId) -> Self {
        let mut solver = Self {
            program,
            solution: Solution::default(),
            unresolved_calls: Vec::new(),
            graph: FlowGraph::default(),
            heap: Heap::default(),
            static_nodes: FxHashMap::default(),
            bound_calls: FxHashSet::default(),
            unread: InstanceId::new(0),
            buffer: Set::default(),
            steps: 0,
            collapsed_at: 0,
        };
        solver.instance(Key::shared(root));
        solver
    }

    pub(super) fn has_work(&self) -> bool {
        self.graph.has_delta() || self.unread < self.solution.frames.next_idx()
    }

    pub(super) fn finish(self, watcher: &dyn Watcher) -> Solution {
        let Solver { mut solution, graph, steps, .. } = self;
        let instances = solution.whole.instances.len();
        let objects = solution.objects.len();
        let nodes = solution.owners_of_nodes.len();
        watcher.detail(&format!(
        "{steps} steps, {instances} copies of methods, {objects} objects, {nodes} variables and fields"
    ));
        let points_to = graph.finish(&mut solution.sets);
        Solution { is_complete: true, points_to, ..solution }
    }

    /// Propagates objects until nothing changes. Returns false if the steps run out first.
    pub(super) fn run_to_fixed_point(
        &mut self,
        max_steps: u64,
        watcher: &dyn Watcher,
    ) -> Result<bool, Interrupted> {
        let mut delivery = Delivery::default();
        for step in 1.. {
            if self.steps > max_steps {
                return Ok(false);
            }
            if step % STEPS_BETWEEN_REPORTS == 0 {
                watcher.check()?;
                watcher.progress(self.unread.index() as u64, None);
            }
            if self.unread < self.solution.frames.next_idx() {
                self.unread += 1;
                self.read(self.unread - 1);
            } else if self.is_time_to_collapse() {
                self.graph.collapse_cycles().into_iter().for_each(|it| self.deliver(&it));
                self.collapsed_at = self.steps;
            } else if self.graph.take_delta(&mut delivery) {
                self.deliver(&delivery);
            } else {
                break;
            }
        }
        Ok(true)
    }

    fn is_time_to_collapse(&self) -> bool {
        self.steps - self.collapsed_at > STEPS_BETWEEN_COLLAPSES * self.graph.size() as u64
    }

    fn instance(&mut self, key: Key) -> InstanceId {
        if let Some(&known) = self.solution.instance_ids.get(&key) {
            return known;
        }
        let instance = self.solution.whole.add(key.method, self.program);
        self.solution.instance_ids.insert(key, instance);
        self.solution
            .frames
            .push(Frame { key, first_node: self.solution.owners_of_nodes.next_idx() });
        let body = self.solution.whole.instances[instance].body.clone();
        for (&bound, uses) in body.bounds.iter().zip(&body.uses) {
            // A copy becomes an edge of the graph, so only the other statements need to be notified
            // of new objects.
            let is_watched = uses.iter().any(|it| !matches!(it, Statement::Copy { .. }));
            self.add_node(Some(instance), bound, is_watched);
        }
        instance
    }

    fn add_node(
        &mut self,
        home: Option<InstanceId>,
        bound: Option<TypeId>,
        is_watched: bool,
    ) -> NodeId {
        self.solution.owners_of_nodes.push(home);
        self.graph.add_node(bound.filter(|&it| !self.program.types[it].is_object()), is_watched)
    }

    /// Processes the statements of an instance that do not depend on any variable's objects.
    fn read(&mut self, instance: InstanceId) {
        let body = self.solution.whole.instances[instance].body.clone();
        let first = self.solution.frames[instance].first_node;
        let node = |var: Var| first + var.index();
        for &statement in &body.statements {
            match statement {
                Statement::New { to, shape } => {
                    let object =
                        self.heap.allocate(&mut self.solution, self.program, instance, shape);
                    self.add_one(node(to), object);
                }
                Statement::Constant { to, shape } => self.add_constant(node(to), shape),
                Statement::Opaque { to, shape } => {
                    let context = self.solution.frames[instance].key.context;
                    let object = self.heap.merged(&mut self.solution, self.program, shape, context);
                    self.add_one(node(to), object);
                }
                Statement::Copy { to, from } | Statement::Cast { to, from, .. } => {
                    self.connect(node(from), node(to))
                }
                Statement::LoadStatic { to, field } => {
                    let field = self.static_node(field);
                    self.connect(field, node(to));
                }
                Statement::StoreStatic { field, from } => {
                    let field = self.static_node(field);
                    self.connect(node(from), field);
                }
                Statement::Call(call) => self.call_fixed(instance, call),
                Statement::Initialize(method)
                    if !self.solution.instance_ids.contains_key(&Key::shared(method)) =>
                {
                    let initializer = self.instance(Key::shared(method));
                    self.solution.whole.initializers.push(initializer);
                }
                Statement::Guess { to, what, about } => {
                    self.unresolved_calls.push(UnresolvedCall {
                        instance,
                        what,
                        about: node(about),
                        to: node(to),
                    });
                }
                _ => {}
            }
        }
    }

    fn deliver(&mut self, Delivery { delta, successors, watched }: &Delivery) {
        successors.iter().for_each(|&successor| self.add(successor, delta));
        for &node in watched {
            let Some((instance, var)) = self.solution.variable(node) else { continue };
            let body = self.solution.whole.instances[instance].body.clone();
            body.uses[var]
                .iter()
                .for_each(|&statement| self.apply(instance, statement, var, delta));
        }
    }

    /// Processes a statement again after `var`, which it uses, has gained the objects in `delta`.
    fn apply(&mut self, instance: InstanceId, statement: Statement, var: Var, delta: &Set) {
        let first = self.solution.frames[instance].first_node;
        let node = |var: Var| first + var.index();
        match statement {
            Statement::Cast { to, class, .. } => {
                self.steps += 1 + delta.words() as u64;
                let opaque = delta.within(&self.solution.opaque);
                if opaque.iter().any(|it| self.program.may_be_cast_to(self.shape(it).class, class))
                {
                    let shape = self.program.shape(class, ObjectKind::Opaque);
                    self.add_constant(node(to), shape);
                    self.fill_opaque_array(shape);
                }
                if !opaque.is_empty() && self.may_find_retained(instance, class) {
                    self.connect_retained(node(to));
                }
            }
            Statement::Load { to, field, .. } => {
                for object in delta.iter() {
                    self.field_node(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(field, node(to)));
                }
            }
            Statement::Store { field, from, .. } => {
                for object in delta.iter() {
                    self.field_node(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(node(from), field));
                }
            }
            Statement::Call(call) => {
                self.dispatch(self.solution.whole.instances[instance].site(call), delta)
            }
            Statement::Derive { to, what, subject, name } => {
                let all = |it: Var| if it == var { delta } else { self.graph.objects(node(it)) };
                let shapes = |it: Var| {
                    Vec::from_iter(all(it).iter().map(|it| self.solution.objects[it].shape))
                };
                let names =
                    name.map_or(vec![None], |name| shapes(name).into_iter().map(Some).collect());
                self.derive(node(to), what, &shapes(subject), &names);
            }
            _ => {}
        }
    }

    /// Whether a cast to this class may yield an object that the application passed to a summarised
    /// method.
    fn may_find_retained(&mut self, instance: InstanceId, class: TypeId) -> bool {
        self.program.load(class);
        // An opaque `String` or `Class` already represents every possible value. Adding the
        // concrete ones would make reflection resolve to all of them.
        if self.program.types[class].treatment == Treatment::Value {
            return false;
        }
        let own = &self.solution.whole.instances[instance];
        let is_method_reference = self.program.methods[own.method].source == Source::Lambda;
        own.is_application
            || is_method_reference && self.program.types[class].origin == Origin::Application
    }

    fn connect_retained(&mut self, cast: NodeId) {
        if self.solution.casts_of_retained.insert(cast) {
            let retained = self.static_node(self.program.retained);
            self.solution.retained = Some(retained);
            self.connect(retained, cast);
        }
    }

    fn derive(
        &mut self,
        to: NodeId,
        what: Derivation,
        subjects: &[ShapeId],
        names: &[Option<ShapeId>],
    ) {
        for &subject in subjects {
            for &name in names {
                self.program
                    .derive(what, subject, name)
                    .into_iter()
                    .for_each(|it| self.add_constant(to, it));
            }
        }
    }

    /// Fills an opaque array with opaque elements, at every level of nesting.
    fn fill_opaque_array(&mut self, mut shape: ShapeId) {
        while let Some(element) = self.program.types[self.program.shapes[shape].class].element {
            let array = self.heap.merged(&mut self.solution, self.program, shape, Context::Shared);
            shape = self.program.shape(element, ObjectKind::Opaque);
            self.field_node(array, self.program.element)
                .into_iter()
                .for_each(|it| self.add_constant(it, shape));
        }
    }

    fn call_fixed(&mut self, caller: InstanceId, call: usize) {
        let site = self.solution.whole.instances[caller].site(call);
        let call = self.solution.whole.call(site);
        let (Callee::Fixed(method), receiver) = (call.callee, call.receiver) else { return };
        let callee = self.callee(site, method, None);
        self.bind(site, callee);
        if let Some((receiver, this)) =
            receiver.zip(self.solution.whole.instances[callee].body.this)
        {
            self.connect(self.solution.node(caller, receiver), self.solution.node(callee, this));
        }
    }

    fn dispatch(&mut self, site: SiteId, receivers: &Set) {
        let callee = self.solution.whole.call(site).callee;
        self.steps += receivers.len() as u64;
        let mut partition = Partition::default();
        let misses = self.solution.dispatched.look_up(callee, receivers, &mut partition);
        // Consecutive receivers often dispatch alike, so the last result is reused.
        let mut last_key = None;
        let mut instance = None;
        let mut is_for_any_site = false;
        for Miss { receiver, is_worth_caching } in misses {
            let Object { shape, owner } = self.solution.objects[receiver];
            let dispatch_key = (self.program.selection(shape, callee), owner);
            if last_key.replace(dispatch_key) != Some(dispatch_key) {
                let method = self.program.select(shape, callee);
                instance = method.map(|method| self.callee(site, method, Some(receiver)));
                is_for_any_site = method.is_none_or(|method| {
                    let solution = &self.solution;
                    solution
                        .key_for_any_site(self.program, callee, method, Some(receiver))
                        .is_some()
                });
            }
            if is_worth_caching && is_for_any_site {
                self.solution.dispatched.insert(callee, receiver, instance);
            }
            instance.into_iter().for_each(|instance| partition.insert(receiver, instance));
        }
        for (instance, receivers) in partition.groups() {
            self.bind(site, instance);
            if let Some(this) = self.solution.whole.instances[instance].body.this {
                self.add(self.solution.node(instance, this), &receivers);
            }
        }
    }

    fn callee(&mut self, site: SiteId, method: MethodId, receiver: Option<ObjectId>) -> InstanceId {
        if self.program.methods[method].body.is_none() {
            self.program.body(method);
        }
        self.instance(self.solution.key(self.program, site, method, receiver))
    }

    fn bind(&mut self, site: SiteId, callee: InstanceId) {
        if self.solution.whole.sites[site].callees.last() != Some(&callee)
            && self.bound_calls.insert((site, callee))
        {
            self.solution.whole.sites[site].callees.push(callee);
            for (from, to) in Vec::from_iter(self.solution.passed(site, callee)) {
                self.connect(from, to);
            }
        }
    }

    fn shape(&self, object: ObjectId) -> Shape {
        self.program.shapes[self.solution.objects[object].shape]
    }

    /// Returns the node for a field of an object, and creates it on first use. Returns `None` if
    /// the object cannot hold a reference there.
    fn field_node(&mut self, object: ObjectId, field: FieldId) -> Option<NodeId> {
        if let Some(known) = self.solution.field_node(object, field) {
            return Some(known);
        }
        let Shape { class, kind } = self.shape(object);
        let bound = if field == self.program.element {
            Some(self.program.types[class].element.filter(|_| kind != ObjectKind::Empty)?)
        } else {
            self.program.fields[field].class
        };
        let node = self.add_node(None, bound, false);
        self.solution.field_nodes.insert((object, field), node);
        Some(node)
    }

    fn static_node(&mut self, field: FieldId) -> NodeId {
        if let Some(&known) = self.static_nodes.get(&field) {
            return known;
        }
        let node = self.add_node(None, self.program.fields[field].class, false);
        self.static_nodes.insert(field, node);
        node
    }

    fn connect(&mut self, from: NodeId, to: NodeId) {
        self.steps += 1;
        if self.graph.add_edge(from, to) {
            self.steps += self.graph.objects(from).words() as u64;
            self.buffer.assign_difference(self.graph.objects(from), self.graph.objects(to));
            self.gain_buffer(to);
        }
    }

    pub(super) fn add_constant(&mut self, node: NodeId, shape: ShapeId) {
        let object = self.heap.merged(&mut self.solution, self.program, shape, Context::Shared);
        self.add_one(node, object);
    }

    fn add_one(&mut self, node: NodeId, object: ObjectId) {
        if !self.graph.objects(node).contains(object) {
            self.add(node, &Set::of(object));
        }
    }

    fn add(&mut self, node: NodeId, objects: &Set) {
        self.steps += 1 + objects.words() as u64;
        self.buffer.assign_difference(objects, self.graph.objects(node));
        self.gain_buffer(node);
    }

    /// Adds the buffer's objects that fit the node's type. The node must have none of them yet.
    fn gain_buffer(&mut self, node: NodeId) {
        if let Some(bound) = self.graph.bound(node).filter(|_| !self.buffer.is_empty()) {
            self.heap.keep_fitting(&self.solution, self.program, &mut self.buffer, bound);
        }
        if !self.buffer.is_empty() {
            self.graph.gain(node, &self.buffer);
        }
    }
}
