//! How alike two pieces of code are in their words.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

const ENDINGS: [&str; 6] = ["ing", "ed", "es", "er", "s", "e"];

const PREFIX_LETTERS: usize = 4;

pub(super) type Words = BTreeSet<String>;

/// `parseHTTPHeaders` and `parser_http_header` have the same three.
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
            let without = |ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2);
            let stem = ENDINGS.into_iter().find_map(without).unwrap_or(&word);
            if stem.len() > 1 && stem != "test" && !words.contains(stem) {
                words.insert(stem.to_owned());
            }
        }
    }
    words
}

/// The first letters of each word, which `param` shares with `parameters`.
pub(super) fn prefixes<'t>(texts: impl IntoIterator<Item = &'t str>) -> Words {
    let cut = |mut word: String| {
        word.truncate(PREFIX_LETTERS);
        word
    };
    words(texts).into_iter().map(cut).collect()
}

/// Without its directories and extensions.
pub(super) fn file_stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

/// Sets of words, in which a word weighs the more, the fewer of them have it.
pub(super) struct Library {
    holders: FxHashMap<String, Vec<usize>>,
    /// The squared length of each.
    lengths: Vec<f64>,
}

impl Library {
    pub(super) fn new(documents: impl IntoIterator<Item = Words>) -> Self {
        let documents = Vec::from_iter(documents);
        let mut library =
            Self { holders: FxHashMap::default(), lengths: vec![0.0; documents.len()] };
        for (number, words) in documents.iter().enumerate() {
            words
                .iter()
                .for_each(|word| library.holders.entry(word.clone()).or_default().push(number));
        }
        let length =
            |words: &Words| words.iter().map(|it| library.weight(&library.holders[it])).sum();
        library.lengths = documents.iter().map(length).collect();
        library
    }

    /// For each set, the weights of the query's words in it, each times a factor of its own.
    pub(super) fn overlap(&self, query: &Words, factor: impl Fn(&str) -> f64) -> Vec<f64> {
        let mut shared = vec![0.0; self.lengths.len()];
        for (word, holders) in query.iter().filter_map(|word| self.holders.get_key_value(word)) {
            let weight = self.weight(holders) * factor(word);
            holders.iter().for_each(|&holder| shared[holder] += weight);
        }
        shared
    }

    /// The cosine between the query and each set.
    pub(super) fn likeness(&self, query: &Words) -> Vec<f64> {
        let shared = self.overlap(query, |_| 1.0);
        let known = query.iter().filter_map(|word| self.holders.get(word));
        let length: f64 = known.map(|holders| self.weight(holders)).sum();
        let cosine = |(shared, own): (f64, &f64)| {
            if shared > 0.0 { shared / (length * own).sqrt() } else { 0.0 }
        };
        shared.into_iter().zip(&self.lengths).map(cosine).collect()
    }

    fn weight(&self, holders: &[usize]) -> f64 {
        ((self.lengths.len() + 1) as f64 / holders.len() as f64).ln().powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_in_any_style_and_rare_words_count_most() {
        assert_eq!(words(["testParseHTTPHeaders2"]), words(["parser_http", "HEADERS"]));
        let library =
            Library::new(["get_name", "get_size", "get", "print_all"].map(|it| words([it])));
        let likeness = library.likeness(&words(["test_get_size"]));
        assert!(likeness[1] > 0.99 && likeness[0] < 0.1 && likeness[3] == 0.0, "{likeness:?}");
    }
}
