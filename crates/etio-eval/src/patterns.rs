//! Scores the detection of change patterns against labels on whole revisions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_changes::{Criteria, Input, Miner, Outcome, Pattern, PatternScanner, ScanResult};
use etio_core::{Watcher, counted};
use serde::Deserialize;
use serde_json::Value;

use crate::{EvalError, Evaluation, Score, read_text};

/// The shortest abbreviation of a commit id that is accepted.
const MIN_ID_LENGTH: usize = 7;

/// The patterns that each of some revisions is known to have.
pub struct Labels {
    /// Maps a revision's normalized name to its name as written and its labels.
    revisions: BTreeMap<String, (String, Vec<String>)>,
    scored: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct LabelFile {
    #[serde(alias = "revisions")]
    bugs: BTreeMap<String, Vec<String>>,
    scored_patterns: Option<Vec<String>>,
}

/// An entry of the Defects4J Dissection's own file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DissectionEntry {
    project: String,
    bug_id: u64,
    repair_patterns: Vec<String>,
}

impl Labels {
    pub fn read(path: &Path) -> Result<Self, EvalError> {
        let text = read_text(path)?;
        let malformed = |error: serde_json::Error| EvalError::Malformed {
            path: path.to_owned(),
            problem: format!(
                r#"{error}; labels are written {{"bugs": {{"Math-3": ["wrapsIf"]}}}}"#
            ),
        };
        let file = match serde_json::from_str(&text).map_err(malformed)? {
            Value::Array(_) => {
                let bugs: Vec<DissectionEntry> = serde_json::from_str(&text).map_err(malformed)?;
                let named = |bug: DissectionEntry| {
                    (format!("{}-{}", bug.project, bug.bug_id), bug.repair_patterns)
                };
                LabelFile { bugs: bugs.into_iter().map(named).collect(), scored_patterns: None }
            }
            _ => serde_json::from_str(&text).map_err(malformed)?,
        };
        let revisions = file.bugs.into_iter().map(|(name, labels)| (key(&name), (name, labels)));
        Ok(Self { revisions: revisions.collect(), scored: file.scored_patterns })
    }

    /// The revisions, as the file names them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.revisions.values().map(|(name, _)| name.as_str())
    }

    pub fn has(&self, revision: &str) -> bool {
        self.find(revision).is_some()
    }

    fn find(&self, revision: &str) -> Option<&(String, Vec<String>)> {
        let key = key(revision);
        let is_id = key.len() >= 40 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut lengths = if is_id { MIN_ID_LENGTH } else { key.len() }..=key.len();
        lengths.find_map(|length| self.revisions.get(&key[..length]))
    }

    /// Finds the patterns in the labelled revisions and scores them. A label is a pattern's name in
    /// etio or in the Defects4J Dissection.
    pub fn score(
        &self,
        input: &dyn Input,
        patterns: &[Pattern],
        watcher: &dyn Watcher,
    ) -> Result<Evaluation, EvalError> {
        if input.count() == 0 {
            return Err(EvalError::NothingInCommon(
                self.names().next().unwrap_or_default().to_owned(),
            ));
        }
        let (scored, warnings) = self.scored_labels(patterns);
        let mut evaluation = Evaluation::with_rows(scored.iter().map(String::as_str));
        evaluation.warnings = warnings;

        let mut unseen: BTreeSet<_> = self.names().collect();
        let mut take = |outcome: Outcome<ScanResult>| {
            let Some((name, labels)) = self.find(&outcome.header.name) else { return Ok(()) };
            evaluation.warn(name, outcome.warnings);
            if outcome.has_failed {
                return Ok(());
            }
            unseen.remove(name.as_str());
            let ScanResult { instances, warnings, .. } = outcome.finding.unwrap_or_default();
            evaluation.warn(name, warnings);
            evaluation.add(
                name,
                scored.iter().map(|label| {
                    let is_found = instances
                        .iter()
                        .any(|it| it.pattern == *label || it.dissection.as_ref() == Some(label));
                    Score::of(is_found, labels.iter().any(|it| is_same_label(it, label)))
                }),
            );
            Ok(())
        };
        Miner::new(input, &Criteria::default(), &PatternScanner::of(patterns))
            .run(&mut take, watcher)?;
        evaluation.failed = unseen.len();
        if let Some(first) = unseen.first() {
            let count = counted(unseen.len(), "labelled revision");
            evaluation
                .warnings
                .push(format!("{count} could not be found or read, such as `{first}`"));
        }
        Ok(evaluation)
    }

    /// The labels that get a row, spelt as the patterns spell them, and warnings about labels that
    /// name no pattern.
    fn scored_labels(&self, patterns: &[Pattern]) -> (Vec<String>, Vec<String>) {
        let names_of =
            |pattern: &'_ Pattern| [Some(pattern.name.clone()), pattern.dissection.clone()];
        let known: BTreeSet<_> = patterns.iter().flat_map(names_of).flatten().collect();
        let spelt = |label| {
            known.iter().find(|it| is_same_label(it, String::as_str(label))).unwrap_or(label)
        };
        let used: BTreeSet<_> =
            self.revisions.values().flat_map(|(_, labels)| labels).map(spelt).collect();
        let (mut scored, mut unknown): (Vec<_>, Vec<_>) =
            used.into_iter().partition(|label| known.contains(*label));
        let mut unscored = Vec::new();
        if let Some(chosen) = &self.scored {
            scored = chosen.iter().map(spelt).collect();
            unscored.extend(unknown.iter().filter(|it| !scored.contains(it)).map(|it| it.as_str()));
            unknown = scored.iter().copied().filter(|it| !known.contains(*it)).collect();
        }
        let mut warnings = Vec::new();
        if !unscored.is_empty() {
            let labels = unscored.join(", ");
            warnings.push(format!("these labels name no pattern, and are not scored: {labels}"));
        }
        for label in unknown {
            let nearest = etio_text::nearest(label, known.iter().map(String::as_str));
            let hint = nearest.map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
            warnings.push(format!("no pattern has the label `{label}`{hint}"));
        }
        (scored.into_iter().cloned().collect(), warnings)
    }
}

fn is_same_label(a: &str, b: &str) -> bool {
    let bare = |label: &str| label.trim_matches(|it: char| !it.is_alphanumeric()).to_lowercase();
    bare(a) == bare(b)
}

/// Normalizes a revision's name, so that `Math-3`, `math_3` and `Math/3` are the same.
fn key(name: &str) -> String {
    name.trim().to_lowercase().replace(['/', '_', ' '], "-")
}
