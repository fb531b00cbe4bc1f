//! What each test executed, in a form that fits every runtime, and the file format that stores it.
//!
//! [`Runs`] is one recording, with a [`TestRun`] for each test. A test's [`Trace`] holds the lines
//! that it covered and its call tree, which a [`reduction`] can make smaller. A [`MutantResult`] is
//! the outcome of a failing test on a mutant. [`TestCode`] tells test files from product files.
//!
//! ```
//! use etio_runs::{Outcome, Runs, TestRun};
//!
//! let mut runs = Runs::default();
//! runs.tests.push(TestRun::new("test_parse", Outcome::Passed));
//! let mut file = Vec::new();
//! etio_runs::write(&runs, &mut file)?;
//! assert_eq!(etio_runs::read(&file[..])?.runs, runs);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod file;
mod mutant;
pub mod reduction;
mod runs;
mod test_code;
mod trace;

pub use call::Call;
pub use file::{ReadError, Stored, read, write};
pub use mutant::{MutantOutcome, MutantResult};
pub use reduction::CallForm;
pub use runs::{Failure, Function, Outcome, Runs, Setup, SetupKind, SourceFile, Span, TestRun};
pub use test_code::TestCode;
pub use trace::{Line, Trace};
