//! Scores the detection of fixes against labelled commit messages.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::Repository;
use etio_origin::FixFinder;
use etio_text::Key;

use crate::{EvalError, Score, Study, StudyTable};

const LABELS: &[&str] = &["is_fix", "is_corrective", "is_bug", "label"];
const YES: &str = "true t 1 yes y fix bug bugfix corrective c";
const NO: &str = "false f 0 no n other perfective p adaptive a";
/// The keyword baseline that most studies use, after Mockus and Votta.
const KEYWORDS: [&str; 6] = ["fix", "bug", "defect", "error", "patch", "solve"];

/// Each row of `truth` has a label, and either a `message` or a `commit` of the repository.
pub fn score_fixes(
    truth: &Path,
    finder: &FixFinder,
    repository: Option<&Repository>,
) -> Result<Study, EvalError> {
    let mut study = Study::default();
    let mut all_rules = Score::default();
    let mut baseline = Score::default();
    let mut by_rule = BTreeMap::<_, Score>::new();
    for record in etio_text::read_records(truth, Key::Column(LABELS))? {
        let of_commit = || {
            let repository = repository?;
            let id = repository.resolve(record.get(&["commit"])?).ok()?;
            Some(repository.commit(id).ok()?.message)
        };
        let Some(message) = record.get(&["message"]).map(str::to_owned).or_else(of_commit) else {
            study.failed += 1;
            study.warnings.push(format!(
                "{} has no `message`, and no `commit` of this repository",
                record.place
            ));
            continue;
        };
        let label = record.get(LABELS).unwrap_or_default();
        let [is_fix, is_other] =
            [YES, NO].map(|words| words.split(' ').any(|it| it.eq_ignore_ascii_case(label)));
        if !is_fix && !is_other {
            let problem = format!("{} has the label `{label}`; write true or false", record.place);
            return Err(EvalError::Malformed { path: truth.to_owned(), problem });
        }
        let rule = finder.rule(&message);
        all_rules += Score::of(rule.is_some(), is_fix);
        baseline +=
            Score::of(KEYWORDS.iter().any(|word| message.to_lowercase().contains(word)), is_fix);
        if let Some(kind) = rule.as_ref().and_then(|rule| rule.split(' ').next()) {
            *by_rule.entry(kind.to_owned()).or_default() += Score::of(true, is_fix);
        }
    }
    let all = all_rules.right + all_rules.missed;
    let mut table =
        StudyTable::new("scores", "Finding fixes", ["rule"].into_iter().chain(Score::COLUMNS));
    table.add(&["all rules"], all_rules.cells());
    for (rule, score) in &by_rule {
        table.add(&[rule], Score { missed: all - score.right, ..*score }.cells());
    }
    table.add(&["plain keywords"], baseline.cells());
    study.tables.push(table);
    Ok(study)
}
