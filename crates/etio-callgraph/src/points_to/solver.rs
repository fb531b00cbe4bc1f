//! Passes objects along until nothing changes.

use std::collections::VecDeque;
use std::mem::take;

use etio_core::{Interrupted, Watcher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{Context, Key};
use super::guesses::{Hints, UnresolvedCall};
use super::heap::Heap;
use super::{Frame, Node, Object, Set, Solution};
use crate::ids::{FieldId, InstanceId, MethodId, NodeId, ObjectId, ShapeId, SiteId, TypeId, Var};
use crate::ir::{Callee, Derivation, Nature, Shape, Statement};
use crate::models::Treatment;
use crate::program::{Origin, Program, Source};

const STEPS_BETWEEN_REPORTS: usize = 1 << 14;

pub(super) struct Solver<'p> {
    pub(super) program: &'p mut Program,
    pub(super) solution: Solution,
    pub(super) unresolved_calls: Vec<UnresolvedCall>,
    heap: Heap,
    static_nodes: FxHashMap<FieldId, NodeId>,
    bound_calls: FxHashSet<(SiteId, InstanceId)>,
    /// Instances from this one on have not had their statements read.
    unread: InstanceId,
    /// The nodes that have news.
    waiting: VecDeque<NodeId>,
    steps: u64,
}

/// It stops after `max_steps`.
pub(crate) fn solve(
    program: &mut Program,
    root: MethodId,
    hints: &Hints,
    max_steps: u64,
    watcher: &dyn Watcher,
) -> Result<Solution, Interrupted> {
    let (solution, unresolved_calls, heap, static_nodes, bound_calls, waiting) = Default::default();
    let mut solver = Solver {
        program,
        solution,
        unresolved_calls,
        heap,
        static_nodes,
        bound_calls,
        unread: InstanceId::new(0),
        waiting,
        steps: 0,
    };
    solver.instance(Key::shared(root));
    while !solver.waiting.is_empty() || solver.unread < solver.solution.frames.next_idx() {
        if !solver.settle(max_steps, watcher)? {
            return Ok(solver.solution);
        }
        solver.guess(hints);
    }
    let Solution { whole, objects, nodes, .. } = &solver.solution;
    let (instances, objects, nodes) = (whole.instances.len(), objects.len(), nodes.len());
    let steps = solver.steps;
    watcher.detail(&format!(
        "{steps} steps, {instances} copies of methods, {objects} objects, {nodes} variables and fields"
    ));
    Ok(Solution { is_complete: true, ..solver.solution })
}

impl Solver<'_> {
    /// False if the steps run out.
    fn settle(&mut self, max_steps: u64, watcher: &dyn Watcher) -> Result<bool, Interrupted> {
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
            } else if let Some(node) = self.waiting.pop_front() {
                self.pass_on(node);
            } else {
                break;
            }
        }
        Ok(true)
    }

    fn instance(&mut self, key: Key) -> InstanceId {
        let solution = &mut self.solution;
        *solution.instance_ids.entry(key).or_insert_with(|| {
            let instance = solution.whole.add(key.method, self.program);
            solution.frames.push(Frame { key, first_node: solution.nodes.next_idx() });
            let bounds = solution.whole.instances[instance].body.bounds.iter();
            solution.nodes.extend(bounds.map(|&bound| Node {
                bound,
                home: Some(instance),
                ..Node::default()
            }));
            instance
        })
    }

    /// The statements that wait for no object.
    fn read(&mut self, instance: InstanceId) {
        let (body, first) = (
            self.solution.whole.instances[instance].body.clone(),
            self.solution.frames[instance].first_node,
        );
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

    fn pass_on(&mut self, node: NodeId) {
        let news = take(&mut self.solution.nodes[node].news);
        for index in 0..self.solution.nodes[node].successors.len() {
            self.add(self.solution.nodes[node].successors[index], &news);
        }
        if let Some((instance, var)) = self.solution.variable(node) {
            let body = self.solution.whole.instances[instance].body.clone();
            body.uses[var]
                .iter()
                .for_each(|&statement| self.apply(instance, statement, var, &news));
        }
    }

    /// `var`, which the statement uses, has gained these objects.
    fn apply(&mut self, instance: InstanceId, statement: Statement, var: Var, news: &Set) {
        let first = self.solution.frames[instance].first_node;
        let node = |var: Var| first + var.index();
        match statement {
            Statement::Copy { to, .. } => self.add(node(to), news),
            Statement::Cast { to, class, .. } => {
                self.add(node(to), news);
                let opaque = news.within(&self.solution.opaque);
                if opaque.iter().any(|it| self.program.may_turn_out(self.shape(it).class, class)) {
                    let shape = self.program.shape(class, Nature::Opaque);
                    self.add_constant(node(to), shape);
                    self.fill_opaque_array(shape);
                }
                if !opaque.is_empty() && self.takes_back(instance, class) {
                    self.draw_on_handed(node(to));
                }
            }
            Statement::Load { to, field, .. } => {
                for object in news.iter() {
                    self.field_node(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(field, node(to)));
                }
            }
            Statement::Store { field, from, .. } => {
                for object in news.iter() {
                    self.field_node(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(node(from), field));
                }
            }
            Statement::Call(call) => {
                self.dispatch(self.solution.whole.instances[instance].site(call), news)
            }
            Statement::Derive { to, what, subject, name } => {
                let all = |it: Var| if it == var { news } else { self.solution.objects(node(it)) };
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

    /// Whether a cast to this class may find an object that the application gave to a summary.
    fn takes_back(&mut self, instance: InstanceId, class: TypeId) -> bool {
        self.program.load(class);
        // An opaque name or class stands for any already. Reflection would take up all the others.
        if self.program.types[class].treatment == Treatment::Value {
            return false;
        }
        let own = &self.solution.whole.instances[instance];
        let is_method_reference = self.program.methods[own.method].source == Source::Lambda;
        own.is_application
            || is_method_reference && self.program.types[class].origin == Origin::Application
    }

    fn draw_on_handed(&mut self, cast: NodeId) {
        if self.solution.drawing_casts.insert(cast) {
            let handed = self.static_node(self.program.handed);
            self.solution.handed = Some(handed);
            self.connect(handed, cast);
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

    /// An array that came out of the unknown holds unknown elements.
    fn fill_opaque_array(&mut self, mut shape: ShapeId) {
        while let Some(element) = self.program.types[self.program.shapes[shape].class].element {
            let array = self.heap.merged(&mut self.solution, self.program, shape, Context::Shared);
            shape = self.program.shape(element, Nature::Opaque);
            self.field_node(array, self.program.element)
                .into_iter()
                .for_each(|it| self.add_constant(it, shape));
        }
    }

    fn call_fixed(&mut self, caller: InstanceId, call: usize) {
        let site = self.solution.whole.instances[caller].site(call);
        let call = self.solution.whole.call(site);
        let (Callee::Fixed(method), receiver) = (call.callee, call.receiver) else { return };
        let callee = self.bind(site, method, None);
        if let Some((receiver, this)) =
            receiver.zip(self.solution.whole.instances[callee].body.this)
        {
            self.connect(self.solution.node(caller, receiver), self.solution.node(callee, this));
        }
    }

    fn dispatch(&mut self, site: SiteId, receivers: &Set) {
        let callee = self.solution.whole.call(site).callee;
        // Most receivers go the same way as the one before, and are handed over with it.
        let mut runs: Vec<(Option<InstanceId>, Set)> = Vec::new();
        let mut last = None;
        for receiver in receivers.iter() {
            self.steps += 1;
            let Object { shape, owner } = self.solution.objects[receiver];
            let way = (self.program.selection(shape, callee), owner);
            if last.replace(way) != Some(way) {
                let instance = self
                    .program
                    .select(shape, callee)
                    .map(|method| self.bind(site, method, Some(receiver)));
                if runs.last().is_none_or(|run| run.0 != instance) {
                    runs.push((instance, Set::default()));
                }
            }
            runs.last_mut().into_iter().for_each(|run| run.1.insert(receiver));
        }
        for (instance, receivers) in runs {
            if let Some((instance, this)) =
                instance.and_then(|it| Some((it, self.solution.whole.instances[it].body.this?)))
            {
                self.add(self.solution.node(instance, this), &receivers);
            }
        }
    }

    fn bind(&mut self, site: SiteId, method: MethodId, receiver: Option<ObjectId>) -> InstanceId {
        if self.program.methods[method].body.is_none() {
            self.program.body(method);
        }
        let callee = self.instance(self.solution.key(self.program, site, method, receiver));
        if self.solution.whole.sites[site].callees.last() != Some(&callee)
            && self.bound_calls.insert((site, callee))
        {
            self.solution.whole.sites[site].callees.push(callee);
            for (from, to) in Vec::from_iter(self.solution.passed(site, callee)) {
                self.connect(from, to);
            }
        }
        callee
    }

    fn shape(&self, object: ObjectId) -> Shape {
        self.program.shapes[self.solution.objects[object].shape]
    }

    /// `None` if the object cannot hold anything there.
    fn field_node(&mut self, object: ObjectId, field: FieldId) -> Option<NodeId> {
        if let Some(known) = self.solution.field_node(object, field) {
            return Some(known);
        }
        let Shape { class, nature } = self.shape(object);
        let bound = if field == self.program.element {
            Some(self.program.types[class].element.filter(|_| nature != Nature::Empty)?)
        } else {
            self.program.fields[field].class
        };
        let node = self.solution.nodes.push(Node { bound, ..Node::default() });
        self.solution.field_nodes.insert((object, field), node);
        Some(node)
    }

    fn static_node(&mut self, field: FieldId) -> NodeId {
        let (nodes, bound) = (&mut self.solution.nodes, self.program.fields[field].class);
        *self
            .static_nodes
            .entry(field)
            .or_insert_with(|| nodes.push(Node { bound, ..Node::default() }))
    }

    fn connect(&mut self, from: NodeId, to: NodeId) {
        self.solution.nodes[from].successors.push(to);
        self.steps += 1 + self.solution.objects(from).words() as u64;
        let news = self.solution.objects(from).without(self.solution.objects(to));
        self.gain(to, news);
    }

    pub(super) fn add_constant(&mut self, node: NodeId, shape: ShapeId) {
        let object = self.heap.merged(&mut self.solution, self.program, shape, Context::Shared);
        self.add_one(node, object);
    }

    fn add_one(&mut self, node: NodeId, object: ObjectId) {
        if !self.solution.objects(node).contains(object) {
            self.gain(node, Set::of(object));
        }
    }

    fn add(&mut self, node: NodeId, objects: &Set) {
        self.steps += 1 + objects.words() as u64;
        self.gain(node, objects.without(self.solution.objects(node)));
    }

    /// The node has none of these yet.
    fn gain(&mut self, id: NodeId, mut news: Set) {
        if let Some(bound) = self.solution.nodes[id].bound.filter(|_| !news.is_empty()) {
            self.heap.keep_fitting(&self.solution, self.program, &mut news, bound);
        }
        if news.is_empty() {
            return;
        }
        let node = &mut self.solution.nodes[id];
        node.objects.add(&news);
        if node.news.is_empty() {
            node.news = news;
            self.waiting.push_back(id);
        } else {
            node.news.add(&news);
        }
    }
}
