//! Which objects each variable and field may hold, for the whole program.
//!
//! The analysis is Andersen's: field-sensitive, blind to the order of statements, and building the
//! call graph as receivers arrive. The application's methods are analysed once. A library's are
//! analysed once for each [`Context`], which is how two lists keep their elements apart.

mod context;
mod cycles;
mod dispatch;
mod flow;
mod guesses;
mod heap;
mod interned;
mod set;
mod solver;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use self::context::{Context, Key};
use self::dispatch::{DispatchCache, Miss, Partition};
pub(crate) use self::guesses::Hints;
pub(crate) use self::interned::{EMPTY, SetCache, SetTable};
pub(crate) use self::set::Set;
pub(crate) use self::solver::solve;
use crate::ids::{FieldId, InstanceId, NodeId, ObjectId, SetId, ShapeId, SiteId, Var};
use crate::program::Program;
use crate::whole::Whole;

#[derive(Default)]
pub(crate) struct Solution {
    pub(crate) whole: Whole,
    /// False if the steps ran out. It then holds only a part of what is true.
    pub(crate) is_complete: bool,
    pub(crate) sets: SetTable,
    /// All objects that are opaque.
    opaque: Set,
    /// The node of [`Program::handed`], once a cast has drawn on it.
    handed: Option<NodeId>,
    /// The results of the casts that have.
    drawing_casts: FxHashSet<NodeId>,
    frames: IndexVec<InstanceId, Frame>,
    instance_ids: FxHashMap<Key, InstanceId>,
    dispatched: DispatchCache,
    objects: IndexVec<ObjectId, Object>,
    /// The instance whose variable each node is.
    homes: IndexVec<NodeId, Option<InstanceId>>,
    /// What each node holds. It is filled in when the solution is complete.
    points_to: IndexVec<NodeId, SetId>,
    field_nodes: FxHashMap<(ObjectId, FieldId), NodeId>,
}

struct Frame {
    key: Key,
    /// That of its first variable. The others follow.
    first_node: NodeId,
}

#[derive(Clone, Copy)]
struct Object {
    shape: ShapeId,
    /// The context in which a library's methods run on it.
    owner: Context,
}

impl Solution {
    pub(crate) fn node(&self, instance: InstanceId, var: Var) -> NodeId {
        self.frames[instance].first_node + var.index()
    }

    pub(crate) fn field_node(&self, object: ObjectId, field: FieldId) -> Option<NodeId> {
        self.field_nodes.get(&(object, field)).copied()
    }

    pub(crate) fn objects(&self, node: NodeId) -> &Set {
        self.sets.get(self.points_to[node])
    }

    pub(crate) fn set_id(&self, node: NodeId) -> SetId {
        self.points_to[node]
    }

    /// The variable that the node stands for, unless it is a field.
    pub(crate) fn variable(&self, node: NodeId) -> Option<(InstanceId, Var)> {
        let home = self.homes[node]?;
        Some((home, Var::new(node.index() - self.frames[home].first_node.index())))
    }

    pub(crate) fn receiver(&self, site: SiteId) -> Option<NodeId> {
        Some(self.node(self.whole.sites[site].caller, self.whole.call(site).receiver?))
    }

    /// The arguments of a call, and last its receiver. A number or `null` has no node.
    pub(crate) fn operands(&self, site: SiteId) -> impl Iterator<Item = Option<NodeId>> {
        let (call, caller) = (self.whole.call(site), self.whole.sites[site].caller);
        let vars = call.arguments.iter().chain([&call.receiver]);
        vars.map(move |var| var.map(|var| self.node(caller, var)))
    }

    pub(crate) fn has_opaque(&self, objects: &Set) -> bool {
        objects.intersects(&self.opaque)
    }

    /// What an opaque object may turn out to be at the cast with this result.
    pub(crate) fn revealed(&self, cast: NodeId) -> Set {
        let mut revealed = self.objects(cast).within(&self.opaque);
        if let Some(handed) = self.handed.filter(|_| self.drawing_casts.contains(&cast)) {
            revealed.add(&self.objects(cast).within(self.objects(handed)));
        }
        revealed
    }

    /// The shapes of all objects.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = ShapeId> {
        self.objects.iter().map(|object| object.shape)
    }

    /// What the site calls when this is the receiver.
    pub(crate) fn callee(
        &self,
        program: &Program,
        site: SiteId,
        receiver: ObjectId,
    ) -> Option<InstanceId> {
        let method =
            program.selected(self.objects[receiver].shape, self.whole.call(site).callee)?;
        self.instance_ids.get(&self.key(program, site, method, Some(receiver))).copied()
    }

    /// What the site calls for these receivers, each instance with those that go to it.
    pub(crate) fn partition(
        &self,
        program: &Program,
        site: SiteId,
        receivers: &Set,
    ) -> Vec<(InstanceId, Set)> {
        let mut partition = Partition::default();
        let callee = self.whole.call(site).callee;
        for Miss { receiver, .. } in self.dispatched.look_up(callee, receivers, &mut partition) {
            if let Some(instance) = self.callee(program, site, receiver) {
                partition.insert(receiver, instance);
            }
        }
        partition.groups().collect()
    }

    /// The nodes that a call joins, each source with its target. The receiver is not among them.
    pub(crate) fn passed(
        &self,
        site: SiteId,
        callee: InstanceId,
    ) -> impl Iterator<Item = (NodeId, NodeId)> + '_ {
        let (call, caller) = (self.whole.call(site), self.whole.sites[site].caller);
        let body = &self.whole.instances[callee].body;
        let arguments =
            call.arguments.iter().zip(&body.parameters).filter_map(move |(&from, &to)| {
                Some((self.node(caller, from?), self.node(callee, to?)))
            });
        arguments.chain(
            body.result
                .zip(call.result)
                .map(|(from, to)| (self.node(callee, from), self.node(caller, to))),
        )
    }
}
