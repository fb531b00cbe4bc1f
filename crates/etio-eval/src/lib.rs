//! Scores etio's engines against ground truth, and fits their models.
//!
//! - [`Labels`] lists the change patterns of each revision, and an [`Oracle`] maps the statements
//!   of one version to those of the next. Each gives an [`Evaluation`] made of [`Score`]s.
//! - A [`RankerEvaluation`] scores fault localization on known [`Bug`]s, and fits the default
//!   ranker.
//! - A [`Link`] names the cause of a fix. An [`OriginDataset`] scores the SZZ variants against
//!   links, and fits their models.
//!
//! The last two return a [`Study`], which is a list of [`StudyTable`]s.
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
mod table;

use std::io;
use std::path::{Path, PathBuf};

pub use fixes::score_fixes;
pub use locate::{Bug, RankerEvaluation};
pub use mappings::Oracle;
pub use origin::{DatasetOptions, Link, OriginDataset, Validation};
pub use patterns::Labels;
pub use score::{Evaluation, Row, Score};
pub use table::{Study, StudyTable};

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("none of the labelled revisions is among those given, such as `{0}`")]
    NothingInCommon(String),
    #[error("none of the links between fixes and causes can be used: {0}")]
    NoLinks(String),
    #[error("none of the bugs can be used: {0}")]
    NoBugs(String),
    #[error(
        "a model is tested on projects that it was not fitted on, so the ground truth must come \
         from two or more projects"
    )]
    OneProject,
    #[error("only the default algorithm has models; add --algorithm default")]
    NoDefault,
    #[error(
        "the linker model is fitted on the results of a classic variant for fixes of several \
         commits; add --algorithm r"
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
