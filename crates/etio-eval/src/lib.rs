//! Scores the engines against ground truth.
//!
//! [`Labels`] say which patterns each revision has, and an [`Oracle`] which statement of one
//! version is which of the next. Either gives an [`Evaluation`]: a [`Score`] for each thing judged.
//! A [`RankerEvaluation`] scores rankers of functions on [`Bug`]s, and fits the default one.
//! A [`Link`] names a fix's cause. [`Subjects`] are scored against links, and fit SZZ's models.
//!
//! ```
//! let score = etio_eval::Score { right: 3, wrong: 1, missed: 0 };
//! assert_eq!((score.precision(), score.recall()), (Some(0.75), Some(1.0)));
//! ```

mod boosting;
mod fixes;
mod locate;
mod mappings;
mod origin;
mod patterns;
mod score;
mod sheet;

use std::io;
use std::path::{Path, PathBuf};

pub use fixes::score_fixes;
pub use locate::{Bug, RankerEvaluation};
pub use mappings::Oracle;
pub use origin::{Link, Plan, Subjects, Validation};
pub use patterns::Labels;
pub use score::{Evaluation, Row, Score};
pub use sheet::{Sheet, Study};

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("none of the labelled revisions is among those given, such as `{0}`")]
    NothingInCommon(String),
    #[error("none of the links can be used: {0}")]
    NoLinks(String),
    #[error("none of the bugs can be used: {0}")]
    NoBugs(String),
    #[error(
        "a model is tested on projects that it never saw, so the truth must be from two or more"
    )]
    OneProject,
    #[error("only the default algorithm has models; add --algorithm default")]
    NoDefault,
    #[error(
        "good linkers are learnt from a classic variant on fixes of several commits; add --algorithm r"
    )]
    NoLinkers,
    #[error(transparent)]
    Fitting(#[from] smartcore::error::Failed),
    #[error(transparent)]
    Table(#[from] etio_text::TableError),
    #[error(transparent)]
    Git(#[from] etio_git::GitError),
    #[error(transparent)]
    Interrupted(#[from] etio_core::Interrupted),
    #[error(transparent)]
    Stopped(#[from] io::Error),
}

fn read_text(path: &Path) -> Result<String, EvalError> {
    etio_text::read(path).map_err(|cause| EvalError::Unreadable { path: path.to_owned(), cause })
}
