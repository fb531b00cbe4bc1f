//! The result for one fix. The field names are the keys of the JSON output.

use etio_git::{Commit, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::patch::FilePatch;

const CONFIRMED: &str = "confirmed";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// A full commit id, the name of a commit-set, or the user's input if that names nothing.
    pub fix: String,
    /// The bug-inducing commits: the candidates that make up the answer.
    pub inducing: Vec<Id>,
    /// All candidates, the likeliest first.
    pub candidates: Vec<Candidate>,
    pub verdict: Verdict,
    pub subject: String,
    /// The commits that were analysed: the fix, or those of its set.
    pub commits: Vec<Id>,
    /// The rule by which it counts as a fix, if etio found the fix itself.
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inducing_sets: Option<Vec<Set>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub affected: Option<Affected>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Found,
    /// No candidate is likely enough.
    Unsure,
    /// The cause is most likely outside this repository, such as a new version of a dependency.
    Outside,
    NotAnalysed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub commit: Id,
    pub confidence: f64,
    pub subject: String,
    /// The day of the commit.
    pub date: String,
    /// The files that hold the evidence, by their paths in this commit.
    pub files: Vec<String>,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    /// A short fixed word for the kind of reason, such as `removed` or `context`.
    pub kind: String,
    pub text: String,
    /// With `line`, a location in the fix's parent. `source` is the text of that line.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub source: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Set {
    pub name: String,
    pub commits: Vec<Id>,
}

/// The refs that have the bug and not its fix.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Affected {
    pub tags: Vec<String>,
    pub branches: Vec<String>,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["found", "unsure", "outside", "not-analysed"][self as usize]
    }
}

impl Origin {
    /// Iterates over the candidates that were chosen as the answer.
    pub fn causes(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|it| self.inducing.contains(&it.commit))
    }

    /// Records a culprit that test runs have confirmed. Confirmed culprits replace the ranker's
    /// answer. `location` is a file and a line of the fix's parent.
    pub fn confirm(&mut self, culprit: &Commit, proof: String, location: Option<(String, usize)>) {
        let known = self.candidates.iter().position(|it| it.commit == culprit.id);
        let mut candidate =
            known.map_or_else(|| Candidate::new(culprit, 1.0), |it| self.candidates.remove(it));
        candidate.confidence = 1.0;
        let (file, line) = location.unzip();
        candidate.reasons.insert(0, Reason { file, line, ..Reason::new(CONFIRMED, proof) });
        let position = self.candidates.partition_point(Candidate::is_confirmed);
        self.candidates.insert(position, candidate);
        self.candidates[position + 1..].iter_mut().for_each(|it| it.confidence = 0.0);
        self.inducing = self.candidates[..=position].iter().map(|it| it.commit).collect();
        self.verdict = Verdict::Found;
    }
}

impl Candidate {
    pub fn new(commit: &Commit, confidence: f64) -> Self {
        Self {
            commit: commit.id,
            confidence,
            subject: commit.subject().to_owned(),
            date: commit.day(),
            files: vec![],
            reasons: vec![],
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.reasons.iter().any(|reason| reason.kind == CONFIRMED)
    }
}

impl Reason {
    pub fn new(kind: &str, text: String) -> Self {
        Self { kind: kind.to_owned(), text, file: None, line: None, source: None }
    }

    /// Adds a location in the fix's parent. `line` counts from 0.
    pub(crate) fn at(self, file: &FilePatch, line: usize) -> Self {
        let source = etio_text::lines(&file.old).nth(line).map(etio_text::decode);
        Self {
            file: Some(file.older.path.to_string_lossy().into_owned()),
            line: Some(line + 1),
            source: source.map(|source| source.trim().to_owned()),
            ..self
        }
    }
}
