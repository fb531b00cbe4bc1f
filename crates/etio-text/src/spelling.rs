//! Suggestions for misspelt names.

/// Below this similarity a suggestion confuses more than it helps.
const MIN_SIMILARITY: f64 = 0.4;

/// The known name that is most similar to `typed`, if any is similar enough. Ignores letter case.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|&(similarity, _)| similarity >= MIN_SIMILARITY)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_near() {
        assert_eq!(nearest("Ochai", ["default", "ochiai"]), Some("ochiai"));
        assert_eq!(nearest("zzz", ["default", "ochiai"]), None);
    }
}
