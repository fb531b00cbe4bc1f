//! Scores the engines against ground truth.
//!
//! [`Labels`] say which patterns each revision has, and an [`Oracle`] which statement of one
//! version is which of the next. Either gives an [`Evaluation`]: a [`Score`] for each thing judged.
//!
//! ```
//! let score = etio_eval::Score { right: 3, wrong: 1, missed: 0 };
//! assert_eq!((score.precision(), score.recall()), (Some(0.75), Some(1.0)));
//! ```

mod mappings;
mod patterns;
mod score;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use mappings::Oracle;
pub use patterns::Labels;
pub use score::{Evaluation, Row, Score};

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("none of the labelled revisions is among those given, such as `{0}`")]
    NothingInCommon(String),
    #[error(transparent)]
    Stopped(#[from] io::Error),
}

fn read_text(path: &Path) -> Result<String, EvalError> {
    let bytes =
        fs::read(path).map_err(|cause| EvalError::Unreadable { path: path.to_owned(), cause })?;
    Ok(etio_text::decode(&bytes).into_owned())
}
