//! Finds the methods that the graph does not reach, but that may still run.
//!
//! The graph aims at few false edges, so it guesses at reflection and summarises most of the JDK.
//! A list of dead code needs the opposite. So a second analysis starts from every method that the
//! graph reaches, and reads the bytecode of the application and its libraries again, without
//! tracking objects:
//!
//! - `closure` is rapid type analysis, in which the JDK may call whatever overrides its methods.
//! - `scan` reads one method, and `locals` infers what the operands of its calls may hold.
//! - `reflection` resolves the reflective lookups among those calls, using the table in `effects`.
//! - `outside` adds the methods that frameworks and launchers call.
//! - `serialization` adds the methods that object streams call.
//!
//! `required` then adds the methods that cannot run, but that the rest needs in order to compile.

mod cause;
mod closure;
mod effects;
mod locals;
mod lookups;
mod outside;
mod reflection;
mod required;
mod scan;
mod serialization;

use etio_core::{Interrupted, Watcher};

use self::cause::Cause;
use self::closure::Closure;
use crate::ids::MethodId;
use crate::program::{Origin, Program};
use crate::{Method, PossiblyReachable, Reason, Request};

/// Finds the possibly reachable methods, in the order of `methods`. `analysed` lists the methods of
/// the whole program's graph.
pub(crate) fn find(
    program: &mut Program,
    methods: &[Method],
    analysed: impl Iterator<Item = MethodId>,
    request: &Request,
    watcher: &dyn Watcher,
) -> Result<Vec<PossiblyReachable>, Interrupted> {
    let ids = Vec::from_iter(methods.iter().map(|it| program.by_symbol(&it.name)));
    let with_ids = || methods.iter().zip(&ids).filter_map(|(method, id)| Some((method, (*id)?)));
    let is_in_library =
        |it: &MethodId| program.types[program.methods[*it].owner].origin == Origin::Library;
    let mut reachable = Vec::from_iter(with_ids().filter(|it| it.0.reachable).map(|it| it.1));
    reachable.extend(analysed.filter(is_in_library));

    // The warning about missing classes should list only those that the call graph needs, so the
    // set is saved here and restored after this analysis.
    let missing = program.missing.clone();
    let mut closure = Closure::new(program, reachable);
    closure.enter_observed(request);
    closure.run_to_fixed_point(watcher)?;
    closure.enter_from_outside(methods, request);
    closure.complete(watcher)?;
    // This step needs to know which types have no implementation, so it follows a complete pass.
    closure.enter_by_containers();
    closure.complete(watcher)?;
    let serialized = closure.serialized_classes();
    let mut causes = closure.into_causes();
    required::add(program, &mut causes, &serialized, watcher)?;
    program.missing = missing;

    let written = with_ids().filter(|(method, _)| !method.synthetic);
    let possible = written.filter_map(|(method, id)| {
        let Cause { reason, text } = causes.get(&id)?.clone()?;
        Some(PossiblyReachable { method: method.name.clone(), reason, text })
    });
    Ok(possible.collect())
}

impl Closure<'_> {
    fn complete(&mut self, watcher: &dyn Watcher) -> Result<(), Interrupted> {
        loop {
            self.run_to_fixed_point(watcher)?;
            let before = self.size();
            self.enter_by_serialization();
            self.enter_by_reflection();
            if self.size() == before {
                return Ok(());
            }
        }
    }

    fn enter_observed(&mut self, request: &Request) {
        let cause = Cause::new(Reason::Observed, "a recorded run entered it");
        for symbol in request.observed.iter().flat_map(|it| it.entered()) {
            if let Some(method) = self.program.by_symbol(symbol) {
                self.enter(method, &cause);
            }
        }
    }
}
