//! SZZ on real regressions, with and without recorded runs.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::regressions::{Arguments, Regression, Subject};
use crate::run::{git, timed};

const WAYS: [(&str, Option<bool>); 3] =
    [("no runs", None), ("runs before the fix", Some(false)), ("runs at the fix", Some(true))];

#[derive(Clone, Copy, Default)]
struct Score {
    first: usize,
    in_top_3: usize,
    right_answers: usize,
    answers: usize,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut groups =
        ["shares a file", "shares none"].map(|name| (name, 0, [Score::default(); WAYS.len()]));
    for regression in arguments.regressions()? {
        let scratch = tempfile::tempdir()?;
        let subject = Subject::create(&regression, arguments, scratch.path())?;
        let Regression { repo, fix, first_failing, .. } = &regression;
        // The truth is a first-parent commit, so any commit that it brought in is right.
        let causes = git(&subject.dir, &["rev-list", &format!("{first_failing}^-")])?;
        let is_right = |commit: &Value| causes.lines().any(|it| commit == it);
        let shares_none = sources(first_failing, &subject)?.is_disjoint(&sources(fix, &subject)?);
        let (name, count, scores) = &mut groups[usize::from(shares_none)];
        *count += 1;
        print!("{repo:28} {fix:.7} {name:13}");
        for ((_, is_fixed), score) in WAYS.into_iter().zip(scores) {
            let mut origin = Command::new(etio);
            origin.current_dir(&subject.dir).args([
                "origin",
                fix,
                "--ignore-message",
                "--format=jsonl",
            ]);
            if let Some(is_fixed) = is_fixed {
                timed(&mut subject.under(etio, &["record", "-o", "../runs"], is_fixed)?)?;
                origin.arg("--runs=../runs");
            }
            let answer: Value =
                serde_json::from_slice(&timed(&mut origin)?.0.stdout).unwrap_or_default();
            let items = |key: &str| answer[key].as_array().into_iter().flatten();
            let rank = items("candidates").position(|it| is_right(&it["commit"]));
            print!(" {:>2}", rank.map_or("-".to_owned(), |it| (it + 1).to_string()));
            score.first += usize::from(rank == Some(0));
            score.in_top_3 += usize::from(rank.is_some_and(|it| it < 3));
            score.right_answers += items("inducing").filter(|it| is_right(it)).count();
            score.answers += items("inducing").count();
        }
        println!();
    }
    for (group, count, scores) in groups {
        for ((way, _), Score { first, in_top_3, right_answers, answers }) in
            WAYS.into_iter().zip(scores)
        {
            println!(
                "{group}, {way}: of {count}, {first} first and {in_top_3} in the top 3; {right_answers} of {answers} answers right"
            );
        }
    }
    Ok(())
}

/// The Python files outside the tests that a commit changed.
fn sources(commit: &str, subject: &Subject) -> Result<HashSet<String>> {
    let paths = git(&subject.dir, &["diff", "--name-only", &format!("{commit}^"), commit])?;
    let paths = paths.lines().filter(|path| path.ends_with(".py") && !path.contains("test"));
    // A project may move its package in between.
    Ok(paths.map(|path| path.rsplit('/').next().unwrap_or(path).to_owned()).collect())
}
