//! Precision and recall.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::Serialize;

/// True positives, false positives and false negatives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(into = "Figures")]
pub struct Score {
    pub right: usize,
    pub wrong: usize,
    pub missed: usize,
}

impl Score {
    /// `None` if nothing was found.
    pub fn precision(self) -> Option<f64> {
        share(self.right, self.right + self.wrong)
    }

    /// `None` if there was nothing to find.
    pub fn recall(self) -> Option<f64> {
        share(self.right, self.right + self.missed)
    }

    pub fn f1(self) -> Option<f64> {
        share(2 * self.right, 2 * self.right + self.wrong + self.missed)
    }

    /// The score of a single yes-or-no prediction.
    pub(crate) fn of(predicted: bool, actual: bool) -> Self {
        let [right, wrong, missed] =
            [predicted && actual, predicted && !actual, !predicted && actual].map(usize::from);
        Self { right, wrong, missed }
    }

    pub(crate) const COLUMNS: [&str; 5] = ["identified", "correct", "precision", "recall", "f1"];

    pub(crate) fn cells(self) -> [serde_json::Value; 5] {
        [
            (self.right + self.wrong).into(),
            self.right.into(),
            self.precision().into(),
            self.recall().into(),
            self.f1().into(),
        ]
    }
}

impl std::iter::Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        let mut sum = Self::default();
        scores.for_each(|score| sum += score);
        sum
    }
}

pub(crate) fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.right += other.right;
        self.wrong += other.wrong;
        self.missed += other.missed;
    }
}

#[derive(Serialize, JsonSchema)]
struct Figures {
    true_positives: usize,
    false_positives: usize,
    false_negatives: usize,
    precision: Option<f64>,
    recall: Option<f64>,
}

impl From<Score> for Figures {
    fn from(score: Score) -> Self {
        Self {
            true_positives: score.right,
            false_positives: score.wrong,
            false_negatives: score.missed,
            precision: score.precision(),
            recall: score.recall(),
        }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Evaluation {
    /// How many revisions were scored, and how many could not be.
    pub judged: usize,
    pub failed: usize,
    /// The sum of the rows.
    #[serde(flatten)]
    pub total: Score,
    pub rows: Vec<Row>,
    pub warnings: Vec<String>,
}

/// The score on one label or one class of statements.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Row {
    pub name: String,
    #[serde(flatten)]
    pub score: Score,
    /// The revisions with a false positive, and those with a false negative.
    pub wrong_in: Vec<String>,
    pub missed_in: Vec<String>,
}

impl Evaluation {
    pub(crate) fn with_rows<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let row = |name: &str| Row { name: name.to_owned(), ..Row::default() };
        Self { rows: names.into_iter().map(row).collect(), ..Self::default() }
    }

    /// Adds a revision's score for each row.
    pub(crate) fn add(&mut self, revision: &str, scores: impl IntoIterator<Item = Score>) {
        self.judged += 1;
        for (row, score) in self.rows.iter_mut().zip(scores) {
            row.score += score;
            self.total += score;
            row.wrong_in.extend((score.wrong > 0).then(|| revision.to_owned()));
            row.missed_in.extend((score.missed > 0).then(|| revision.to_owned()));
        }
    }

    pub(crate) fn warn(&mut self, revision: &str, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings.into_iter().map(|text| format!("{revision}: {text}")));
    }
}
