//! The limit on the work of lowering one method.

use crate::Malformed;
use crate::pool::Result;

/// The maximum number of steps for one method. The largest methods of the JDK need only a small
/// fraction of this.
const MAX_STEPS: usize = 30_000_000;

pub(super) fn check_budget(steps: usize) -> Result<()> {
    if steps <= MAX_STEPS { Ok(()) } else { Err(Malformed::new("its code is too tangled")) }
}
