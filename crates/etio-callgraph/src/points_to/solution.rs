//! The result of the points-to analysis, which the solver fills in as it goes.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{Context, Key};
use super::dispatch::{DispatchCache, Miss, Partition};
use super::{Set, SetTable};
use crate::ids::{FieldId, InstanceId, MethodId, NodeId, ObjectId, SetId, ShapeId, SiteId, Var};
use crate::ir::{Callee, ObjectKind, Sharing};
use crate::program::Program;
use crate::whole_graph::WholeGraph;

#[derive(Default)]
pub(crate) struct Solution {
    pub(crate) whole: WholeGraph,
    /// This is false if the step budget ran out, in which case the sets lack some objects.
    pub(crate) is_complete: bool,
    pub(crate) sets: SetTable,
    /// All objects that are opaque.
    pub(super) opaque: Set,
    /// The node of [`Program::retained`], once a cast has used it.
    pub(super) retained: Option<NodeId>,
    /// The result nodes of the casts that read from `retained`.
    pub(super) casts_of_retained: FxHashSet<NodeId>,
    pub(super) frames: IndexVec<InstanceId, Frame>,
    pub(super) instance_ids: FxHashMap<Key, InstanceId>,
    pub(super) dispatched: DispatchCache,
    pub(super) objects: IndexVec<ObjectId, Object>,
    /// For each node that is a variable, the instance that it belongs to.
    pub(super) owners_of_nodes: IndexVec<NodeId, Option<InstanceId>>,
    /// The set of objects that each node holds. This is filled in when the solution is complete.
    pub(super) points_to: IndexVec<NodeId, SetId>,
    pub(super) field_nodes: FxHashMap<(ObjectId, FieldId), NodeId>,
}

pub(super) struct Frame {
    pub(super) key: Key,
    /// The node of the instance's first variable. The others follow in order.
    pub(super) first_node: NodeId,
}

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub(super) shape: ShapeId,
    /// The context in which a library's methods are analysed when this object is their receiver.
    pub(super) owner: Context,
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

    /// Returns the variable that the node represents, or `None` if the node is a field.
    pub(crate) fn variable(&self, node: NodeId) -> Option<(InstanceId, Var)> {
        let home = self.owners_of_nodes[node]?;
        Some((home, Var::new(node.index() - self.frames[home].first_node.index())))
    }

    pub(crate) fn receiver(&self, site: SiteId) -> Option<NodeId> {
        Some(self.node(self.whole.sites[site].caller, self.whole.call(site).receiver?))
    }

    /// Returns the nodes of a call's arguments, followed by that of its receiver. A primitive value
    /// or `null` has no node.
    pub(crate) fn operands(&self, site: SiteId) -> impl Iterator<Item = Option<NodeId>> {
        let call = self.whole.call(site);
        let caller = self.whole.sites[site].caller;
        let vars = call.arguments.iter().chain([&call.receiver]);
        vars.map(move |var| var.map(|var| self.node(caller, var)))
    }

    pub(crate) fn has_opaque(&self, objects: &Set) -> bool {
        objects.intersects(&self.opaque)
    }

    /// Returns the objects that an opaque object may turn out to be after a cast. `cast` is the
    /// node of the cast's result.
    pub(crate) fn revealed(&self, cast: NodeId) -> Set {
        let mut revealed = self.objects(cast).within(&self.opaque);
        if let Some(retained) = self.retained.filter(|_| self.casts_of_retained.contains(&cast)) {
            revealed.add(&self.objects(cast).within(self.objects(retained)));
        }
        revealed
    }

    /// Returns the shape of every object.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = ShapeId> {
        self.objects.iter().map(|object| object.shape)
    }

    /// Returns the instance that the site calls for this receiver.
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

    /// Groups these receivers by the instance that the site calls for them.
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

    /// Returns the assignments that pass a call's arguments and its result, as pairs of a source
    /// node and a target node.
    pub(crate) fn passed(
        &self,
        site: SiteId,
        callee: InstanceId,
    ) -> impl Iterator<Item = (NodeId, NodeId)> + '_ {
        let call = self.whole.call(site);
        let caller = self.whole.sites[site].caller;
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

    pub(super) fn add_object(&mut self, program: &Program, object: Object) -> ObjectId {
        let id = self.objects.push(object);
        if program.shapes[object.shape].kind == ObjectKind::Opaque {
            self.opaque.insert(id);
        }
        id
    }

    /// Returns the key of the instance that a call goes to. The method's body must have been built.
    pub(super) fn key(
        &self,
        program: &Program,
        site: SiteId,
        method: MethodId,
        receiver: Option<ObjectId>,
    ) -> Key {
        let callee = self.whole.call(site).callee;
        if let Some(key) = self.key_for_any_site(program, callee, method, receiver) {
            return key;
        }
        let caller = self.whole.sites[site].caller;
        let is_from_application = self.whole.instances[caller].is_application;
        let above = self.frames[caller].key;
        let inherited = if is_from_application && !program.is_plain {
            Context::Call(site)
        } else {
            above.context
        };
        if matches!(callee, Callee::Accessor(_)) {
            return Key { method, context: inherited, site: above.site };
        }
        if program.methods[method].model.is_some_and(|model| model.is_per_site) {
            return Key { method, context: inherited, site: above.site.or(Some(site)) };
        }
        let context = match self.owner(receiver) {
            // A receiver without an owner takes the caller's context. Otherwise all callers of
            // `Optional.empty().orElse(x)` would get each other's `x`.
            Context::Shared => inherited,
            // The method adds a link to a chain, such as a stream pipeline, so each call by the
            // application gets its own context.
            _ if is_from_application => inherited,
            owner => owner,
        };
        Key { method, context, site: None }
    }

    /// Returns the key if it is the same for all call sites. The method's body must have been
    /// built.
    pub(super) fn key_for_any_site(
        &self,
        program: &Program,
        callee: Callee,
        method: MethodId,
        receiver: Option<ObjectId>,
    ) -> Option<Key> {
        if program.is_application(method) {
            return Some(Key::shared(method));
        }
        if let Callee::Accessor(action) = callee {
            return (!action.only_moves_objects()).then_some(Key::shared(method));
        }
        let own = &program.methods[method];
        if own.model.is_some_and(|model| model.is_per_site) {
            return None;
        }
        let sharing = own.body.as_ref().map_or(Sharing::Never, |body| body.sharing);
        let context = match (sharing, self.owner(receiver)) {
            (Sharing::Always, _) | (Sharing::IfUnowned, Context::Shared) => Context::Shared,
            (Sharing::NotByReceiver, _) | (_, Context::Shared) => return None,
            (_, owner) => owner,
        };
        Some(Key { method, context, site: None })
    }

    fn owner(&self, receiver: Option<ObjectId>) -> Context {
        receiver.map_or(Context::Shared, |receiver| self.objects[receiver].owner)
    }
}
