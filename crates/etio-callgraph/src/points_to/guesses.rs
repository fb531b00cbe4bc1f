//! Resolves reflection whose operands are not constants, by guessing from the surrounding code.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::solver::Solver;
use crate::ids::{InstanceId, MethodId, ShapeId, SiteId, TypeId};
use crate::ir::{Guess, ObjectKind, Statement};
use crate::jvm_names::{OBJECT, SERIALIZABLE};
use crate::program::Origin;

/// These types are so general that a cast to one of them does not tell which class is expected.
const UNINFORMATIVE_CASTS: [&str; 4] =
    [OBJECT, SERIALIZABLE, "java/lang/Cloneable", "java/lang/Comparable"];
/// The maximum number of returns through which a new object is followed to find its cast.
const MAX_RETURNS: usize = 3;

/// Maps a method to the methods that it was seen to call back in recorded runs.
pub(crate) type Hints = FxHashMap<MethodId, Vec<MethodId>>;

type Callers = FxHashMap<InstanceId, Vec<SiteId>>;

impl Solver<'_> {
    /// Resolves each reflective call from the current solution, which may have grown since the
    /// previous round.
    pub(super) fn guess(&mut self, hints: &Hints) {
        let callers = OnceCell::new();
        for call in self.unresolved_calls.clone() {
            let Some(site) = self.solution.frames[call.instance].key.site else { continue };
            let caller =
                self.solution.whole.instances[self.solution.whole.sites[site].caller].method;
            let mut answers = self.hinted(call.what, hints.get(&caller).map_or(&[], Vec::as_slice));
            let is_open = self.solution.has_opaque(self.graph.objects(call.about));
            if is_open
                && self.program.types[self.program.methods[caller].owner].origin != Origin::Jdk
            {
                answers.extend(self.inferred(call.what, site, &callers));
            }
            answers.into_iter().for_each(|shape| self.add_constant(call.to, shape));
        }
    }

    fn hinted(&mut self, what: Guess, seen: &[MethodId]) -> Vec<ShapeId> {
        let wants_constructors = match what {
            Guess::BareConstructor | Guess::Constructor => true,
            Guess::Method => false,
            Guess::Class | Guess::Serialized => return Vec::new(),
        };
        let mut seen = seen.to_vec();
        seen.retain(|&it| self.program.methods[it].is_constructor() == wants_constructors);
        seen.into_iter().map(|method| self.program.method_mirror(method)).collect()
    }

    fn inferred(&mut self, what: Guess, site: SiteId, callers: &OnceCell<Callers>) -> Vec<ShapeId> {
        let classes = match what {
            Guess::Method => return Vec::new(),
            Guess::Class => self.nameable(site),
            Guess::Serialized => {
                let casts = self.casts(site, callers);
                let casts = if casts.is_empty() { vec![self.program.named(OBJECT)] } else { casts };
                self.program.serialized_with(casts)
            }
            Guess::BareConstructor | Guess::Constructor => {
                let casts = self.casts(site, callers);
                return self.constructors(casts, what == Guess::BareConstructor);
            }
        };
        classes.into_iter().map(|class| self.program.class_mirror(class, true)).collect()
    }

    /// Returns the mirrors of the constructors of the application's classes that have these types.
    fn constructors(&mut self, types: Vec<TypeId>, only_bare: bool) -> Vec<ShapeId> {
        let program = &mut *self.program;
        let classes = types.into_iter().flat_map(|it| program.implementations(it));
        let mut methods =
            Vec::from_iter(classes.flat_map(|it| &program.types[it].methods).copied());
        methods.retain(|&it| {
            let method = &program.methods[it];
            method.is_constructor() && (!only_bare || *method.descriptor == *"()V")
        });
        methods.into_iter().map(|it| program.method_mirror(it)).collect()
    }

    /// Returns the classes that a computed or externally read name may refer to.
    fn nameable(&self, site: SiteId) -> Vec<TypeId> {
        let program = &*self.program;
        let whole = &self.solution.whole;
        let body = &whole.instances[whole.sites[site].caller].body;
        let starts = Vec::from_iter(
            body.texts.iter().filter(|it| it.contains('.')).map(|it| it.replace('.', "/")),
        );
        let spelt: FxHashSet<_> = (self.solution.objects.iter())
            .filter_map(|object| match program.shapes[object.shape].kind {
                ObjectKind::Text(text) => Some(program.texts[text].replace('.', "/")),
                _ => None,
            })
            .collect();
        // If the caller discards the `Class`, it loads the class only to run its static
        // initialiser, as is common for drivers.
        let is_dropped = whole.call(site).result.is_some_and(|result| body.ignores(result));
        let fits = |&class: &TypeId| {
            let name = &*program.types[class].name;
            spelt.contains(name)
                || starts.iter().any(|start| name.starts_with(start))
                || is_dropped && starts.is_empty() && program.initializer(class).is_some()
        };
        program.application.iter().copied().filter(fits).collect()
    }

    /// Returns the types that the result of a call is cast to, in the calling method or its
    /// callers.
    fn casts(&self, site: SiteId, callers: &OnceCell<Callers>) -> Vec<TypeId> {
        let whole = &self.solution.whole;
        let result = |site: SiteId, returns| {
            Some((whole.sites[site].caller, whole.call(site).result?, returns))
        };
        let mut casts = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(result(site, 0));
        while let Some((instance, var, returns)) = pending.pop() {
            if !seen.insert((instance, var, returns)) {
                continue;
            }
            let body = &whole.instances[instance].body;
            for statement in &body.uses[var] {
                match *statement {
                    Statement::Cast { class, .. }
                        if !UNINFORMATIVE_CASTS.contains(&&*self.program.types[class].name) =>
                    {
                        casts.push(class)
                    }
                    Statement::Cast { to, .. } | Statement::Copy { to, .. } => {
                        pending.push((instance, to, returns))
                    }
                    _ => {}
                }
            }
            if body.result == Some(var) && returns < MAX_RETURNS {
                let sites = callers.get_or_init(|| self.callers()).get(&instance);
                pending.extend(
                    sites.into_iter().flatten().filter_map(|&site| result(site, returns + 1)),
                );
            }
        }
        casts.sort_unstable();
        casts.dedup();
        casts
    }

    fn callers(&self) -> Callers {
        let whole = &self.solution.whole;
        let mut callers = Callers::default();
        let is_jdk = |it: InstanceId| {
            self.program.types[self.program.methods[whole.instances[it].method].owner].origin
                == Origin::Jdk
        };
        for (id, site) in whole.sites.iter_enumerated() {
            site.callees
                .iter()
                .filter(|&&it| !is_jdk(it))
                .for_each(|&callee| callers.entry(callee).or_default().push(id));
        }
        callers
    }
}
