//! What was found for one fix. The fields are the keys of the JSON lines.

use etio_git::{Commit, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Fix;

const CONFIRMED: &str = "confirmed";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// A whole id, the name of a set, or what was typed if that names nothing.
    pub fix: String,
    pub inducing: Vec<Id>,
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
    pub verdict: Verdict,
    pub subject: String,
    /// The commits that were analysed: the fix, or those of its set.
    pub commits: Vec<Id>,
    /// What marked it as a fix, if etio found it.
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
    /// The likeliest is that no commit of this repository caused it.
    Outside,
    NotAnalysed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub commit: Id,
    pub confidence: f64,
    pub subject: String,
    /// The day on which it was committed.
    pub date: String,
    /// Its files that the evidence lies in, by their names then.
    pub files: Vec<String>,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    /// A short fixed word.
    pub kind: String,
    pub text: String,
    /// A place in the fix's parent, and the source there.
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
    /// The candidates that are the answer.
    pub fn causes(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|it| self.inducing.contains(&it.commit))
    }

    /// An experiment outweighs the ranking, so its culprits take the place of that answer.
    /// `place` is a file and a line of the fix's parent.
    pub fn confirm(&mut self, culprit: &Commit, proof: String, place: Option<(String, usize)>) {
        let known = self.candidates.iter().position(|it| it.commit == culprit.id);
        let mut candidate =
            known.map_or_else(|| Candidate::new(culprit, 1.0), |it| self.candidates.remove(it));
        candidate.confidence = 1.0;
        let (file, line) = place.unzip();
        candidate.reasons.insert(0, Reason { file, line, ..Reason::new(CONFIRMED, proof) });
        let place = self.candidates.partition_point(Candidate::is_confirmed);
        self.candidates.insert(place, candidate);
        self.candidates[place + 1..].iter_mut().for_each(|it| it.confidence = 0.0);
        self.inducing = self.candidates[..=place].iter().map(|it| it.commit).collect();
        self.verdict = Verdict::Found;
    }

    pub(crate) fn blank(fix: &Fix) -> Self {
        Self {
            fix: fix.name.clone(),
            inducing: Vec::new(),
            candidates: Vec::new(),
            verdict: Verdict::NotAnalysed,
            subject: String::new(),
            commits: Vec::new(),
            rule: fix.rule.clone(),
            inducing_sets: None,
            affected: None,
            warnings: Vec::from_iter(fix.problem.clone()),
        }
    }
}

impl Candidate {
    pub fn new(commit: &Commit, confidence: f64) -> Self {
        let (subject, date) = (commit.subject().to_owned(), commit.day());
        Self { commit: commit.id, confidence, subject, date, files: vec![], reasons: vec![] }
    }

    pub fn is_confirmed(&self) -> bool {
        self.reasons.iter().any(|reason| reason.kind == CONFIRMED)
    }
}

impl Reason {
    pub fn new(kind: &str, text: String) -> Self {
        Self { kind: kind.to_owned(), text, file: None, line: None, source: None }
    }

    /// `line` counts from 0.
    pub(crate) fn at(self, file: &crate::patch::FilePatch, line: usize) -> Self {
        let source = etio_text::lines(&file.old).nth(line).map(etio_text::decode);
        Self {
            file: Some(file.older.path.to_string_lossy().into_owned()),
            line: Some(line + 1),
            source: source.map(|source| source.trim().to_owned()),
            ..self
        }
    }
}
