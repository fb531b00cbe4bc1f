//! Implements the refined form of data reachability, after Zhang and Ryder. It keeps a set of
//! objects for each variable, and tracks the fields of new objects until they escape.
//!
//! The search is a points-to analysis of one call, which stops at the application's methods. Each
//! object has two copies. The old one existed before the call, so its fields hold what the
//! whole-program solution says. The fresh one was allocated during the call, and until it escapes,
//! its fields hold only what this call has stored.
//!
//! No variable can hold more here than in the whole-program solution. So each flow is intersected
//! with that solution, which also filters by casts and declared types.
//!
//! Sets are interned, so propagating a large one mostly takes one lookup.

use std::collections::VecDeque;
use std::mem::replace;

use rustc_hash::{FxHashMap, FxHashSet};

use super::feasible::{Feasible, OverBudget, Start};
use super::targets::Targets;
use crate::ids::{FieldId, InstanceId, NodeId, ObjectId, SetId, SiteId, Var};
use crate::ir::{Callee, Statement};
use crate::points_to::{EMPTY, Set, SetCache, Solution};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    Old,
    Fresh,
}

const AGES: [Age; 2] = [Age::Old, Age::Fresh];

/// A variable, or a field of a fresh object. Its sets are indexed by [`Age`].
struct Cell {
    objects: [SetId; 2],
    /// The objects that have been propagated to the successors.
    passed: [SetId; 2],
    successors: Vec<NodeId>,
    /// Whether the cell's objects escape, which means that code outside this call can see them.
    leaks: bool,
}

impl Default for Cell {
    fn default() -> Self {
        Self { objects: [EMPTY; 2], passed: [EMPTY; 2], successors: Vec::new(), leaks: false }
    }
}

struct RefinedSearch<'a> {
    solution: &'a Solution,
    targets: &'a Targets<'a>,
    sets: SetCache<'a>,
    cells: FxHashMap<NodeId, Cell>,
    /// The fields of each fresh object that have been used.
    fields: FxHashMap<ObjectId, Vec<NodeId>>,
    escaped: Set,
    reached: FxHashSet<InstanceId>,
    unread: Vec<InstanceId>,
    waiting: VecDeque<NodeId>,
    escaping: Vec<ObjectId>,
    feasible: Feasible,
    steps: u64,
}

/// Finds the feasible calls from `start`. The search ends early once it has found `possible`
/// callbacks, which is the upper bound.
pub(super) fn search(
    solution: &Solution,
    targets: &Targets,
    start: Start,
    possible: usize,
    budget: u64,
) -> Result<Feasible, OverBudget> {
    let (cells, fields, escaped, reached, unread, waiting, escaping, feasible) = Default::default();
    let mut search = RefinedSearch {
        solution,
        targets,
        sets: solution.sets.cache(),
        cells,
        fields,
        escaped,
        reached,
        unread,
        waiting,
        escaping,
        feasible,
        steps: 0,
    };
    search.begin(start);
    while search.feasible.called_back.len() < possible {
        if search.steps + search.sets.steps > budget {
            return Err(OverBudget);
        } else if let Some(instance) = search.unread.pop() {
            search.read(instance);
        } else if let Some(object) = search.escaping.pop() {
            search.share_fields(object);
        } else if let Some(node) = search.waiting.pop_front() {
            search.propagate(node);
        } else {
            break;
        }
    }
    Ok(search.feasible)
}

impl RefinedSearch<'_> {
    fn begin(&mut self, start: Start) {
        let solution = self.solution;
        match start {
            Start::Initializer(instance) => {
                self.feasible.entered.push(instance);
                self.reach(instance);
            }
            Start::Call(site) => {
                solution.operands(site).flatten().for_each(|node| self.fill(node, Age::Old));
                match (solution.whole.call(site).callee, solution.receiver(site)) {
                    (Callee::Fixed(_), _) | (_, None) => self.call_fixed(site),
                    (_, Some(receiver)) => {
                        self.dispatch(site, Age::Old, solution.objects(receiver))
                    }
                }
            }
        }
    }

    fn reach(&mut self, instance: InstanceId) {
        if self.reached.insert(instance) {
            self.unread.push(instance);
        }
    }

    /// Processes the statements of an instance that do not depend on any variable's objects.
    fn read(&mut self, instance: InstanceId) {
        let solution = self.solution;
        let own = &solution.whole.instances[instance];
        let node = |var| solution.node(instance, var);
        for &statement in &own.body.statements {
            self.steps += 1;
            match statement {
                Statement::New { to, .. } => self.fill(node(to), Age::Fresh),
                Statement::Constant { to, .. }
                | Statement::Opaque { to, .. }
                | Statement::LoadStatic { to, .. }
                | Statement::Derive { to, .. }
                | Statement::Guess { to, .. } => self.fill(node(to), Age::Old),
                Statement::StoreStatic { from, .. } => self.leak(node(from)),
                Statement::Call(call)
                    if matches!(own.body.calls[call].callee, Callee::Fixed(_)) =>
                {
                    self.call_fixed(own.site(call))
                }
                _ => {}
            }
        }
    }

    fn propagate(&mut self, node: NodeId) {
        let solution = self.solution;
        let cell = self.cells.entry(node).or_default();
        let objects = cell.objects;
        let successors = cell.successors.clone();
        let leaks = cell.leaks;
        let passed = replace(&mut cell.passed, objects);
        let variable = solution.variable(node).filter(|(home, _)| self.reached.contains(home));
        for age in AGES.into_iter().filter(|&age| objects[age as usize] != passed[age as usize]) {
            let objects = objects[age as usize];
            let passed = passed[age as usize];
            if leaks && age == Age::Fresh {
                self.escape(objects);
            }
            // The whole set is propagated, because it is more likely to be cached than its new
            // part.
            successors.iter().for_each(|&successor| self.add(successor, age, objects));
            let Some((instance, var)) = variable else { continue };
            for &statement in &solution.whole.instances[instance].body.uses[var] {
                if let Statement::Copy { to, .. } | Statement::Cast { to, .. } = statement {
                    self.add(solution.node(instance, to), age, objects);
                }
                if !matches!(statement, Statement::Copy { .. }) {
                    let delta = self.sets.difference(objects, passed);
                    self.apply(instance, statement, age, &self.sets.get(delta).clone());
                }
            }
        }
    }

    fn apply(&mut self, instance: InstanceId, statement: Statement, age: Age, delta: &Set) {
        let solution = self.solution;
        let node = |var: Var| solution.node(instance, var);
        self.steps += delta.words() as u64;
        match (statement, age) {
            (Statement::Cast { to, .. }, _) if solution.has_opaque(delta) => {
                let revealed = self.sets.intern(&solution.revealed(node(to)));
                self.add(node(to), Age::Old, revealed);
            }
            (Statement::Load { to, field, .. }, Age::Old) => {
                for field in delta.iter().filter_map(|object| solution.field_node(object, field)) {
                    self.add(node(to), Age::Old, solution.set_id(field));
                }
            }
            (Statement::Load { to, field, .. }, Age::Fresh) => {
                for object in delta.iter() {
                    self.local_field(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(field, node(to)));
                }
            }
            (Statement::Store { from, .. }, Age::Old) => self.leak(node(from)),
            (Statement::Store { field, from, .. }, Age::Fresh) => {
                for object in delta.iter() {
                    self.local_field(object, field)
                        .into_iter()
                        .for_each(|field| self.connect(node(from), field));
                }
            }
            (Statement::Call(call), _) => {
                self.dispatch(solution.whole.instances[instance].site(call), age, delta)
            }
            _ => {}
        }
    }

    fn call_fixed(&mut self, site: SiteId) {
        let solution = self.solution;
        let whole = &self.solution.whole;
        let receiver = solution.receiver(site);
        for &callee in &whole.sites[site].callees {
            self.bind(site, callee);
            match receiver.zip(whole.instances[callee].body.this) {
                Some((receiver, _)) if whole.instances[callee].is_application => {
                    self.leak(receiver)
                }
                Some((receiver, this)) => self.connect(receiver, solution.node(callee, this)),
                None => {}
            }
        }
    }

    fn dispatch(&mut self, site: SiteId, age: Age, receivers: &Set) {
        let solution = self.solution;
        let is_all = solution.receiver(site).is_some_and(|it| solution.objects(it) == receivers);
        let mut common = Set::default();
        for target in self.targets.covering(site, receivers).iter() {
            self.steps += 1;
            if !is_all && !target.receivers.intersects(receivers) {
                continue;
            }
            self.bind(site, target.callee);
            let callee = &solution.whole.instances[target.callee];
            let this = callee.body.this.filter(|_| !callee.is_application);
            let this = this.map(|this| solution.node(target.callee, this));
            if this.map_or(age == Age::Old, |this| self.is_full(this, age)) {
                continue;
            }
            let own = target.id.filter(|_| is_all).unwrap_or_else(|| {
                common.assign_intersection(&target.receivers, receivers);
                self.sets.intern(&common)
            });
            match this {
                Some(this) => self.add(this, age, own),
                None => self.escape(own),
            }
        }
    }

    /// Whether the node already has all objects that the whole-program solution has for it.
    fn is_full(&self, node: NodeId, age: Age) -> bool {
        let possible = self.solution.set_id(node);
        self.cells.get(&node).is_some_and(|cell| cell.objects[age as usize] == possible)
    }

    fn bind(&mut self, site: SiteId, callee: InstanceId) {
        let solution = self.solution;
        if !self.feasible.add(&solution.whole, site, callee) {
            return;
        }
        if !solution.whole.instances[callee].is_application {
            self.reach(callee);
            return solution.passed(site, callee).for_each(|(from, to)| self.connect(from, to));
        }
        // The application's method is not analysed. Its arguments escape, and it may return
        // anything that the whole-program solution allows.
        for (from, to) in solution.passed(site, callee) {
            if solution.variable(from).is_some_and(|(home, _)| home == callee) {
                self.add(to, Age::Old, solution.set_id(from));
            } else {
                self.leak(from);
            }
        }
    }

    fn local_field(&mut self, object: ObjectId, field: FieldId) -> Option<NodeId> {
        let node = self.solution.field_node(object, field)?;
        let used = self.fields.entry(object).or_default();
        if !used.contains(&node) {
            used.push(node);
            if self.escaped.contains(object) {
                self.share(node);
            }
        }
        Some(node)
    }

    fn share_fields(&mut self, escaped: ObjectId) {
        for field in self.fields.get(&escaped).cloned().unwrap_or_default() {
            self.share(field);
        }
    }

    /// Marks a field of a fresh object as one that code outside this call may read and write.
    fn share(&mut self, field: NodeId) {
        self.fill(field, Age::Old);
        self.leak(field);
    }

    fn leak(&mut self, node: NodeId) {
        let cell = self.cells.entry(node).or_default();
        if !replace(&mut cell.leaks, true) {
            let fresh = cell.objects[Age::Fresh as usize];
            self.escape(fresh);
        }
    }

    fn escape(&mut self, objects: SetId) {
        let objects = self.sets.get(objects);
        self.steps += objects.words() as u64;
        let delta = objects.without(&self.escaped);
        self.escaped.add(&delta);
        self.escaping.extend(delta.iter());
    }

    fn connect(&mut self, from: NodeId, to: NodeId) {
        let cell = self.cells.entry(from).or_default();
        cell.successors.push(to);
        let objects = cell.objects;
        AGES.into_iter().zip(objects).for_each(|(age, objects)| self.add(to, age, objects));
    }

    /// Gives the node all objects that the whole-program solution has for it.
    fn fill(&mut self, node: NodeId, age: Age) {
        self.add(node, age, self.solution.set_id(node));
    }

    fn add(&mut self, node: NodeId, age: Age, objects: SetId) {
        self.steps += 1;
        let possible = self.solution.set_id(node);
        if objects == EMPTY || possible == EMPTY {
            return;
        }
        let cell = self.cells.entry(node).or_default();
        let known = cell.objects[age as usize];
        if known == possible || known == objects {
            return;
        }
        let admitted = self.sets.intersection(objects, possible);
        let all = if admitted == possible { possible } else { self.sets.union(known, admitted) };
        if all != known && cell.objects == cell.passed {
            self.waiting.push_back(node);
        }
        cell.objects[age as usize] = all;
    }
}
