//! The heap abstraction: which allocations get objects of their own, and which objects have a type.

use rustc_hash::FxHashMap;

use super::context::Context;
use super::set::{Set, members, word_of};
use super::solution::{Object, Solution};
use crate::ids::{InstanceId, ObjectId, ShapeId, TypeId};
use crate::ir::Shape;
use crate::jvm_names::{STRING, THROWABLE};
use crate::models::Treatment;
use crate::program::{Origin, Program};

/// The maximum number of allocation sites of one application class that get separate objects. The
/// objects share their constructors, and therefore most of what their fields hold, so a higher
/// limit would be costly and gain no precision.
const MAX_SITES: usize = 8;
const CONTAINERS: [&str; 2] = ["java/util/Collection", "java/util/Map"];

#[derive(Default)]
pub(super) struct Heap {
    merged: FxHashMap<(ShapeId, Context), ObjectId>,
    sites: FxHashMap<ShapeId, usize>,
    /// Caches which objects are instances of each type, with one mask for every 64 objects.
    masks: FxHashMap<TypeId, Vec<Mask>>,
}

#[derive(Clone, Copy, Default)]
struct Mask {
    checked: u64,
    fitting: u64,
}

impl Heap {
    /// Returns the abstract object for an allocation in this instance.
    pub(super) fn allocate(
        &mut self,
        solution: &mut Solution,
        program: &Program,
        instance: InstanceId,
        shape: ShapeId,
    ) -> ObjectId {
        let class = program.shapes[shape].class;
        let own = &program.types[class];
        let is_by_application = solution.whole.instances[instance].is_application;
        let is_alike = own.treatment == Treatment::Value
            || own.is_array() && own.element.is_none()
            || program.extends(class, THROWABLE)
            || program.is_plain && is_text(&own.name);
        if is_alike
            || own.origin == Origin::Application
                && !self.has_room(program, shape, is_by_application)
        {
            return self.merged(solution, program, shape, Context::Shared);
        }
        let context = solution.frames[instance].key.context;
        // A container that a library keeps for itself becomes its own owner. Otherwise it would be
        // filled separately in the context of each caller.
        let is_orphan = context == Context::Shared
            && CONTAINERS.iter().any(|it| program.extends(class, it))
            && !program.reference_fields(class).is_empty();
        let is_owner = !program.is_plain
            && (is_by_application || own.origin == Origin::Application || is_orphan);
        let owner = if is_owner { Context::Object(solution.objects.next_idx()) } else { context };
        solution.add_object(program, Object { shape, owner })
    }

    /// Returns the single object of this shape in this context, and creates it on first use.
    pub(super) fn merged(
        &mut self,
        solution: &mut Solution,
        program: &Program,
        shape: ShapeId,
        owner: Context,
    ) -> ObjectId {
        *self
            .merged
            .entry((shape, owner))
            .or_insert_with(|| solution.add_object(program, Object { shape, owner }))
    }

    pub(super) fn keep_fitting(
        &mut self,
        solution: &Solution,
        program: &Program,
        objects: &mut Set,
        bound: TypeId,
    ) {
        let masks = self.masks.entry(bound).or_default();
        objects.retain_words(|place, bits| {
            if masks.len() <= place as usize {
                masks.resize(place as usize + 1, Mask::default());
            }
            let mask = &mut masks[place as usize];
            for object in members(place, bits & !mask.checked) {
                if program.is_subtype(program.shapes[solution.objects[object].shape].class, bound) {
                    mask.fitting |= word_of(object).1;
                }
            }
            mask.checked |= bits;
            mask.fitting
        });
    }

    fn has_room(&mut self, program: &Program, shape: ShapeId, is_by_application: bool) -> bool {
        let Shape { class, .. } = program.shapes[shape];
        // A subclass of a library's container keeps its elements in the library's fields. It is
        // exempt from the limit, because merging its objects would mix their elements.
        let is_container = program
            .superclasses(class)
            .map(|it| &program.types[it])
            .any(|it| it.origin != Origin::Application && it.treatment != Treatment::Share);
        let sites = self.sites.entry(shape).or_default();
        *sites += 1;
        *sites <= MAX_SITES || is_container && is_by_application
    }
}

/// Whether the class is `String`, `StringBuilder` or `StringBuffer`. Even a plain analysis merges
/// the objects of these classes.
fn is_text(class: &str) -> bool {
    class.strip_prefix(STRING).is_some_and(|rest| ["", "Builder", "Buffer"].contains(&rest))
}
