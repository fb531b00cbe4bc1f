//! How well fixes are told from other commits, against people's labels on messages.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::Repository;
use etio_origin::Finder;
use etio_text::Key;

use crate::{EvalError, Score, Sheet, Study};

const LABELS: &[&str] = &["is_fix", "is_corrective", "is_bug", "label"];
const YES: &str = "true t 1 yes y fix bug bugfix corrective c";
const NO: &str = "false f 0 no n other perfective p adaptive a";
/// The rule of Mockus and Votta's kind that most studies use.
const KEYWORDS: [&str; 6] = ["fix", "bug", "defect", "error", "patch", "solve"];

/// Each row has a label, and a `message` or else a `commit` of the repository.
pub fn score_fixes(
    truth: &Path,
    finder: &Finder,
    repository: Option<&Repository>,
) -> Result<Study, EvalError> {
    let mut study = Study::default();
    let (mut own, mut peer, mut by_rule) =
        (Score::default(), Score::default(), BTreeMap::<_, Score>::new());
    for record in etio_text::read_records(truth, Key::Column(LABELS))? {
        let of_commit = || {
            Some(
                repository?
                    .commit(repository?.resolve(record.get(&["commit"])?).ok()?)
                    .ok()?
                    .message,
            )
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
        own += Score::of(rule.is_some(), is_fix);
        peer +=
            Score::of(KEYWORDS.iter().any(|word| message.to_lowercase().contains(word)), is_fix);
        if let Some(kind) = rule.as_ref().and_then(|rule| rule.split(' ').next()) {
            *by_rule.entry(kind.to_owned()).or_default() += Score::of(true, is_fix);
        }
    }
    let all = own.right + own.missed;
    let mut sheet =
        Sheet::new("scores", "Finding fixes", ["rule"].into_iter().chain(Score::COLUMNS));
    sheet.add(&["all rules"], own.cells());
    by_rule.iter().for_each(|(rule, score)| {
        sheet.add(&[rule], Score { missed: all - score.right, ..*score }.cells())
    });
    sheet.add(&["plain keywords"], peer.cells());
    study.sheets.push(sheet);
    Ok(study)
}
