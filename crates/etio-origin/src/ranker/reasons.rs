//! Puts the evidence against a candidate into words, with the strongest reason first.

use etio_core::counted;
use rustc_hash::FxHashMap;

use super::evidence::CandidateEvidence;
use super::fixed_file::Role;
use super::search_terms::SearchTerms;
use super::unscored::FoundBy;
use super::words::Key;
use crate::Reason;

pub(super) fn reasons(
    evidence: &CandidateEvidence,
    source: FoundBy,
    search_terms: &SearchTerms,
    rarities: &FxHashMap<Key, f32>,
) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (&role, (count, location)) in &evidence.locations {
        let (kind, which) = match role {
            Role::Removed => ("removed", "that the fix rewrites or removes"),
            Role::Displaced => ("displaced", "that the fix moves, or that hold no code"),
            Role::Context | Role::TopLevelContext => ("context", "next to the fix"),
            Role::Enclosing => ("enclosing", "leading into the fixed block"),
            Role::Related => ("related", "on the same variables, in the fixed function"),
            Role::Auxiliary => ("side", "where the fix changes tests or documentation"),
            Role::Mention => ("mention", "with names that the fix uses"),
            Role::Function => ("function", "in the fixed function"),
        };
        let votes = evidence.votes[role as usize];
        let edit = match (votes.cosmetic < votes.touched, votes.wrote > 0.0) {
            (false, _) => "moved or reformatted",
            (true, false) => "changed",
            (true, true) => "wrote",
        };
        let text = format!("{edit} {} {which}", counted(*count, "line"));
        reasons.push(Reason { kind: kind.to_owned(), text, ..location.clone() });
    }
    if evidence.locations.is_empty() && evidence.functions > 0 {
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
        let names = Vec::from_iter(names.iter().map(|name| search_terms.names[name].text.as_str()));
        reasons.push(Reason::new("names", uses_of(&names)));
    }
    let searched_for = match source {
        FoundBy::Blame => None,
        FoundBy::CodeSearch => Some("code"),
        FoundBy::MessageSearch => Some("message or issue"),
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

/// The reason for a candidate that adds or removes names from the fix's message or issue.
pub(super) fn message_reason(names: &[&str]) -> Option<Reason> {
    let text = format!("{}, named in the fix's message or issue", uses_of(names));
    (!names.is_empty()).then(|| Reason::new("message-names", text))
}

fn uses_of(names: &[&str]) -> String {
    let quoted = Vec::from_iter(names.iter().take(3).map(|name| format!("`{name}`")));
    format!("added or removed uses of {}", quoted.join(", "))
}
