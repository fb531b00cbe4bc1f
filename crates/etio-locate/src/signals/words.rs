//! Compares pieces of code by the words in their names, with TF-IDF.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

const SUFFIXES: [&str; 6] = ["ing", "ed", "es", "er", "s", "e"];

const PREFIX_LETTERS: usize = 4;

pub(super) type Words = BTreeSet<String>;

/// The stems of the words in some names. `parseHTTPHeaders` and `parser_http_header` give the same
/// three.
pub(super) fn words<'t>(texts: impl IntoIterator<Item = &'t str>) -> Words {
    let mut words = Words::new();
    for name in texts.into_iter().flat_map(|text| text.split(|it: char| !it.is_ascii_alphabetic()))
    {
        let is_lower = |at: usize| name.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let is_end = |&at: &usize| {
            at == name.len() || (!is_lower(at) && (is_lower(at - 1) || is_lower(at + 1)))
        };
        let mut start = 0;
        for end in (1..=name.len()).filter(is_end) {
            let word = name[std::mem::replace(&mut start, end)..end].to_ascii_lowercase();
            let without = |suffix| word.strip_suffix(suffix).filter(|stem| stem.len() > 2);
            let stem = SUFFIXES.into_iter().find_map(without).unwrap_or(&word);
            if stem.len() > 1 && stem != "test" && !words.contains(stem) {
                words.insert(stem.to_owned());
            }
        }
    }
    words
}

/// The first letters of each word, so that `param` matches `parameters`.
pub(super) fn prefixes<'t>(texts: impl IntoIterator<Item = &'t str>) -> Words {
    let cut = |mut word: String| {
        word.truncate(PREFIX_LETTERS);
        word
    };
    words(texts).into_iter().map(cut).collect()
}

/// A file's name without its directories and extensions.
pub(super) fn file_stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

/// An index of documents, each a set of words. A word weighs more if fewer documents have it.
pub(super) struct TfIdfIndex {
    /// For each word, the documents that have it.
    postings: FxHashMap<String, Vec<usize>>,
    /// The squared length of each document's vector.
    lengths: Vec<f64>,
}

impl TfIdfIndex {
    pub(super) fn new(documents: impl IntoIterator<Item = Words>) -> Self {
        let documents = Vec::from_iter(documents);
        let mut index =
            Self { postings: FxHashMap::default(), lengths: vec![0.0; documents.len()] };
        for (number, words) in documents.iter().enumerate() {
            for word in words {
                index.postings.entry(word.clone()).or_default().push(number);
            }
        }
        let length = |words: &Words| words.iter().map(|it| index.weight(&index.postings[it])).sum();
        index.lengths = documents.iter().map(length).collect();
        index
    }

    /// For each document, the total weight of the query's words in it. Each weight is multiplied by
    /// that word's `factor`.
    pub(super) fn overlap(&self, query: &Words, factor: impl Fn(&str) -> f64) -> Vec<f64> {
        let mut shared = vec![0.0; self.lengths.len()];
        for (word, postings) in query.iter().filter_map(|word| self.postings.get_key_value(word)) {
            let weight = self.weight(postings) * factor(word);
            postings.iter().for_each(|&document| shared[document] += weight);
        }
        shared
    }

    /// The cosine similarity of the query and each document.
    pub(super) fn similarity(&self, query: &Words) -> Vec<f64> {
        let shared = self.overlap(query, |_| 1.0);
        let known = query.iter().filter_map(|word| self.postings.get(word));
        let length: f64 = known.map(|postings| self.weight(postings)).sum();
        let cosine = |(shared, own): (f64, &f64)| {
            if shared > 0.0 { shared / (length * own).sqrt() } else { 0.0 }
        };
        shared.into_iter().zip(&self.lengths).map(cosine).collect()
    }

    fn weight(&self, postings: &[usize]) -> f64 {
        ((self.lengths.len() + 1) as f64 / postings.len() as f64).ln().powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_in_any_style_and_rare_words_count_most() {
        assert_eq!(words(["testParseHTTPHeaders2"]), words(["parser_http", "HEADERS"]));
        let index =
            TfIdfIndex::new(["get_name", "get_size", "get", "print_all"].map(|it| words([it])));
        let similarity = index.similarity(&words(["test_get_size"]));
        assert!(
            similarity[1] > 0.99 && similarity[0] < 0.1 && similarity[3] == 0.0,
            "{similarity:?}"
        );
    }
}
