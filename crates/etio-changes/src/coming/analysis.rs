//! Reports pattern instances and change frequencies in Coming's JSON format.

use std::ops::RangeInclusive;

use etio_syntax::Node;
use serde_json::{Value, json};

use crate::scan::{Change, ChangeTotals, count_changes};
use crate::{
    Action, Analyser, FileDiff, FilePair, Frequency, Header, Match, Operation, Part, Pattern,
    Search,
};

/// An analyser that finds instances and counts changes for Coming's output files.
pub struct Analysis<'p> {
    /// A pattern without a name was built from command-line flags.
    pub patterns: &'p [Pattern],
    /// A file whose number of changes is outside this range is skipped with a warning.
    pub changes_per_file: RangeInclusive<usize>,
    pub first_instance_only: bool,
    /// The prefix for the file paths in the output.
    pub location: &'p str,
}

/// What the analysis finds in one revision.
pub struct RevisionResult {
    /// The members of `instances` in `all_instances_found.json`.
    pub instances: Vec<Value>,
    pub warnings: Vec<String>,
    /// How many changed files were read.
    pub files: usize,
    changes: Vec<(Change, usize)>,
}

impl Analyser for Analysis<'_> {
    type Finding = RevisionResult;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        _: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> RevisionResult {
        let mut kept = Vec::new();
        let mut warnings = Vec::new();
        for file in diffs {
            match file.root_operations().count() {
                0 => {}
                count if self.changes_per_file.contains(&count) => kept.push(file),
                count => {
                    warnings.push(format!("{}: left out, since it has {count} changes", file.path))
                }
            }
        }
        let is_kept = |part: &Part| kept.iter().any(|file| file.path == part.file.path);
        let mut instances = Vec::new();
        for pattern in self.patterns {
            let mut search = Search::default();
            let mut matches = pattern.find(diffs, &mut search);
            matches.retain(|found| found.parts.iter().all(is_kept));
            if self.first_instance_only {
                matches.dedup_by_key(|found| found.parts[0].file.path);
            }
            instances.extend(matches.iter().map(|found| self.instance(header, pattern, found)));
            warnings.extend(search.warnings(&pattern.name));
        }
        RevisionResult { instances, warnings, files: diffs.len(), changes: count_changes(kept) }
    }
}

impl Analysis<'_> {
    fn instance(&self, header: &Header, pattern: &Pattern, found: &Match) -> Value {
        let mut instance = json!({ "revision": header.name });
        if !pattern.name.is_empty() {
            instance["pattern_name"] = json!(pattern.name);
        }
        instance["instance_detail"] = found.parts.iter().map(|part| self.detail(part)).collect();
        instance
    }

    fn detail(
        &self,
        &Part { file, operation: Operation { action, node }, entity }: &Part,
    ) -> Value {
        let (source, target) = match file.diff.partner(node) {
            Some(old) => (old, Some(node)),
            None => (node, None),
        };
        let kind = |node: Option<Node>| node.map_or("null", |node| node.kind().name());
        let code = |node: Option<Node>| match node {
            Some(node) => node.text().trim_end_matches(';').to_owned(),
            None => "null".to_owned(),
        };
        let source_parent = source.parent();
        let target_parent = target.and_then(Node::parent);
        let own = entity.map(|it| [&it.kind, &it.value, &it.role].map(String::clone));
        let chain = own.iter().chain(entity.iter().flat_map(|it| &it.parents));
        let described = chain.collect::<Vec<_>>().into_iter().rfold(json!("null"), |parent, [kind, value, role]| {
            json!({ "entity_type": kind, "entity_new value": value, "entity_role": role, "entity_parent": parent })
        });
        let written = entity.map_or("*", |it| &it.action);
        json!({
            "pattern_action": if written == "*" { "ANY" } else { written },
            "pattern_entity": described,
            "concrete_change": {
                "operator": operator(action),
                "src_type": kind(Some(source)), "dst_type": kind(target),
                "src": code(Some(source)), "dst": code(target),
                "src_parent_type": kind(source_parent), "dst_parent_type": kind(target_parent),
                "src_parent": code(source_parent), "dst_parent": code(target_parent),
            },
            "file": format!("{}{}", self.location, file.path),
            "line": source.line(),
        })
    }
}

fn operator(action: Action) -> &'static str {
    match action {
        Action::Insert => "insert-node",
        Action::Delete => "delete-node",
        Action::Update => "update-node",
        Action::Move => "move-tree",
    }
}

/// The content of `change_frequency.json`.
pub fn frequencies<'a>(found: impl IntoIterator<Item = &'a RevisionResult>) -> Value {
    let mut totals = ChangeTotals::default();
    found.into_iter().for_each(|found| totals.add(&found.changes));
    let [by_type, by_parent] = totals.frequencies();
    let table = |rows: &[Frequency], as_share: bool| -> Value {
        let row = |it: &Frequency| {
            let key = [it.action.map(operator), Some(&it.kind), it.parent.as_deref()];
            let figure =
                if as_share { format!("{:?}", it.probability) } else { it.count.to_string() };
            json!({ "c": key.into_iter().flatten().collect::<Vec<_>>().join("_"), "f": figure })
        };
        rows.iter().map(row).collect()
    };
    json!({
        "frequency": table(&by_type, false),
        "frequencyParent": table(&by_parent, false),
        "probability": table(&by_type, true),
        "probabilityParent": table(&by_parent, true),
    })
}
