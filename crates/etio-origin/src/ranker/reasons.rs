//! From evidence to reasons for people, the strongest first.

use etio_core::counted;
use rustc_hash::FxHashMap;

use super::Source;
use super::evidence::Evidence;
use super::sites::{Clues, Role};
use super::words::Key;
use crate::Reason;

pub(super) fn reasons(
    evidence: &Evidence,
    source: Source,
    clues: &Clues,
    rarities: &FxHashMap<Key, f32>,
) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (&role, (count, place)) in &evidence.places {
        let (kind, which) = match role {
            Role::Removed => ("removed", "that the fix rewrites or removes"),
            Role::Displaced => ("displaced", "that the fix moves, or that hold no code"),
            Role::Context | Role::Beside => ("context", "next to the fix"),
            Role::Enclosing => ("enclosing", "leading into the fixed block"),
            Role::Related => ("related", "on the same variables, in the fixed function"),
            Role::Side => ("side", "where the fix changes tests or documents"),
            Role::Mention => ("mention", "with names that the fix uses"),
            Role::Function => ("function", "in the fixed function"),
        };
        let votes = evidence.votes[role as usize];
        let edit = match (votes.restyled < votes.touched, votes.wrote > 0.0) {
            (false, _) => "moved or restyled",
            (true, false) => "changed",
            (true, true) => "wrote",
        };
        let text = format!("{edit} {} {which}", counted(*count, "line"));
        reasons.push(Reason { kind: kind.to_owned(), text, ..place.clone() });
    }
    if evidence.places.is_empty() && evidence.functions > 0 {
        reasons.push(Reason::new("function", "changed the fixed function".to_owned()));
    }
    if evidence.restored_lines > 0 {
        let text =
            format!("removed {} that the fix puts back", counted(evidence.restored_lines, "line"));
        reasons.insert(0, Reason::new("restored", text));
    }
    let mut names: Vec<_> = evidence.added_names.union(&evidence.removed_names).collect();
    names.sort_by(|a, b| rarities[b].total_cmp(&rarities[a]));
    if !names.is_empty() {
        let names = Vec::from_iter(names.iter().map(|name| clues.names[name].2.as_str()));
        reasons.push(Reason::new("names", uses_of(&names)));
    }
    let searched_for = match source {
        Source::Blame => None,
        Source::CodeSearch => Some("code"),
        Source::MessageSearch => Some("message or issue"),
    };
    if let Some(text) = searched_for {
        reasons
            .push(Reason::new("words", format!("its message shares words with the fix's {text}")));
    }
    if reasons.is_empty() {
        let text = if evidence.files.is_empty() {
            "came shortly before the fix"
        } else {
            "changed a file of the fix"
        };
        reasons.push(Reason::new("recent", text.to_owned()));
    }
    reasons
}

/// For the names of the fix's message or issue that a candidate adds or removes.
pub(super) fn message_reason(names: &[&str]) -> Option<Reason> {
    let text = format!("{}, named in the fix's message or issue", uses_of(names));
    (!names.is_empty()).then(|| Reason::new("message-names", text))
}

fn uses_of(names: &[&str]) -> String {
    let quoted = Vec::from_iter(names.iter().take(3).map(|name| format!("`{name}`")));
    format!("added or removed uses of {}", quoted.join(", "))
}
