//! Scores the tree diff against an oracle of statement mappings, in the format of DiffBenchmark.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use etio_changes::{Analyser, Criteria, FileDiff, FilePair, Header, Input, Miner, Outcome};
use etio_core::Watcher;
use etio_syntax::{Kind, Node, Role, Tree};
use serde::Deserialize;

use crate::{EvalError, Evaluation, Score, read_text};

const ROWS: [&str; 2] = ["statements in changed functions", "statements elsewhere"];

/// A directory with a file `REVISION/FILE/GOD.json` for each pair, where `FILE` has no extension.
pub struct Oracle(pub PathBuf);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OracleFile {
    intra_file_mappings: Mappings,
}

#[derive(Deserialize)]
struct Mappings {
    mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
struct Mapping {
    /// The two nodes, such as `IfStatement[120-180]:IfStatement[150-210]`. Offsets are in UTF-16
    /// units.
    info: String,
}

impl Oracle {
    pub fn has(&self, revision: &str) -> bool {
        self.0.join(revision).is_dir()
    }

    pub fn score(&self, input: &dyn Input, watcher: &dyn Watcher) -> Result<Evaluation, EvalError> {
        if input.count() == 0 {
            return Err(EvalError::NothingInCommon(self.0.join("REVISION").display().to_string()));
        }
        let mut evaluation = Evaluation::with_rows(ROWS);
        let mut take = |outcome: Outcome<Result<[Score; 2], EvalError>>| {
            let name = &outcome.header.name;
            evaluation.warn(name, outcome.warnings);
            evaluation.failed += usize::from(!matches!(outcome.finding, Some(Ok(_))));
            match outcome.finding {
                Some(Ok(scores)) => evaluation.add(name, scores),
                Some(Err(error)) => evaluation.warn(name, [error.to_string()]),
                None => evaluation.warn(name, ["the revision has no file to compare".to_owned()]),
            }
            Ok(())
        };
        Miner::new(input, &Criteria::default(), self).run(&mut take, watcher)?;
        Ok(evaluation)
    }
}

impl Analyser for Oracle {
    type Finding = Result<[Score; 2], EvalError>;

    fn analyse(&self, header: &Header, _: &[FilePair], diffs: &[FileDiff]) -> Self::Finding {
        let mut scores = [Score::default(); 2];
        for file in diffs {
            let stem = Path::new(file.path).file_stem().unwrap_or_default();
            let truth = read(&self.0.join(&header.name).join(stem).join("GOD.json"))?;
            for (total, score) in scores.iter_mut().zip(compare(file, &truth)) {
                *total += score;
            }
        }
        Ok(scores)
    }
}

/// Where each mapped statement starts in the old version and in the new.
fn read(path: &Path) -> Result<BTreeSet<(usize, usize)>, EvalError> {
    // Some of the published files have raw control characters in their strings.
    let text = read_text(path)?.replace(|character: char| character.is_ascii_control(), " ");
    let file: OracleFile = serde_json::from_str(&text).map_err(|error| EvalError::Malformed {
        path: path.to_owned(),
        problem: error.to_string(),
    })?;
    let start = |node: &str| {
        let (kind, span) = node.split_once('[')?;
        let is_statement = kind.ends_with("Statement") && kind != "EmptyStatement"
            || kind.ends_with("ConstructorInvocation");
        span.split('-').next().filter(|_| is_statement)?.parse().ok()
    };
    let pair = |mapping: &Mapping| {
        mapping.info.split_once(':').and_then(|(old, new)| start(old).zip(start(new)))
    };
    Ok(file.intra_file_mappings.mappings.iter().filter_map(pair).collect())
}

fn compare(file: &FileDiff, truth: &BTreeSet<(usize, usize)>) -> [Score; 2] {
    let old = file.diff.old_tree();
    let new = file.diff.new_tree();
    let old_starts = starts(old);
    let new_starts = starts(new);
    let found: BTreeSet<_> = old_starts
        .iter()
        .filter_map(|(&node, &start)| Some((start, *new_starts.get(&file.diff.partner(node)?)?)))
        .collect();

    // Unchanged functions are found by fingerprint, because the split into rows must not depend on
    // the diff that is being scored.
    let unchanged: HashSet<_> =
        new.root().subtree().filter(|it| it.is_function()).map(Node::fingerprint).collect();
    let is_outside_changed_functions = |node: Node| {
        node.ancestors()
            .find(|it| it.is_function())
            .is_none_or(|it| unchanged.contains(&it.fingerprint()))
    };
    let elsewhere: HashSet<_> = old_starts
        .iter()
        .filter(|(node, _)| is_outside_changed_functions(**node))
        .map(|(_, start)| *start)
        .collect();

    let mut scores = [Score::default(); 2];
    for pair in found.union(truth) {
        let row = usize::from(elsewhere.contains(&pair.0));
        scores[row] += Score::of(found.contains(pair), truth.contains(pair));
    }
    scores
}

/// Where each statement starts, in UTF-16 units, including leading parentheses that the tree leaves
/// out.
fn starts(tree: &Tree) -> HashMap<Node<'_>, usize> {
    let statements =
        tree.root().subtree().filter(|it| it.role() == Role::Statement && it.kind() != Kind::Block);
    let mut statements: Vec<_> = statements.collect();
    statements.sort_by_key(|node| node.span().start);
    let mut byte = 0;
    let mut unit = 0;
    let start = |node| {
        let start = tree.source()[..Node::span(node).start].trim_end_matches('(').len().max(byte);
        unit += tree.source()[byte..start].encode_utf16().count();
        byte = start;
        (node, unit)
    };
    statements.into_iter().map(start).collect()
}
