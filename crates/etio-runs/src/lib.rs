//! What each test executed, in terms that fit every runtime, and the file that stores it.
//!
//! [`Runs`] holds a [`TestRun`] for each test. Its [`Trace`] has the lines that ran and the tree
//! of calling contexts, which a [`reduction`] makes smaller. [`TestCode`] tells the tests' files
//! from the product's.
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

mod experiment;
mod file;
pub mod reduction;
mod runs;
mod test_code;
mod trace;

pub use experiment::{Effect, Experiment};
pub use file::{ReadError, Stored, read, write};
pub use reduction::CallForm;
pub use runs::{Failure, Function, Outcome, Runs, Setup, SetupKind, SourceFile, Span, TestRun};
pub use test_code::TestCode;
pub use trace::{Call, Line, Trace};
