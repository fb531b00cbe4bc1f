//! Computes which objects each variable and field may hold, for the whole program.
//!
//! This is Andersen's analysis. It is field-sensitive and flow-insensitive, and builds the call
//! graph on the fly. The application's methods are analysed once. A library's methods are analysed
//! once for each context, which keeps the elements of two lists apart.

mod context;
mod cycles;
mod dispatch;
mod flow;
mod guesses;
mod heap;
mod interned;
mod set;
mod solution;
mod solver;

use etio_core::{Interrupted, Watcher};

pub(crate) use self::guesses::Hints;
pub(crate) use self::interned::{EMPTY, SetCache, SetTable};
pub(crate) use self::set::Set;
pub(crate) use self::solution::Solution;
use self::solver::Solver;
use crate::ids::MethodId;
use crate::program::Program;

/// Solves the program that starts at `root`. After `max_steps` it returns an incomplete solution.
pub(crate) fn solve(
    program: &mut Program,
    root: MethodId,
    hints: &Hints,
    max_steps: u64,
    watcher: &dyn Watcher,
) -> Result<Solution, Interrupted> {
    let mut solver = Solver::new(program, root);
    while solver.has_work() {
        if !solver.run_to_fixed_point(max_steps, watcher)? {
            return Ok(solver.solution);
        }
        solver.guess(hints);
    }
    Ok(solver.finish(watcher))
}
