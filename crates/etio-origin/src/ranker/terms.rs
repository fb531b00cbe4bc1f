//! Represents prose and code as sets of terms, and compares them by TF-IDF.

use rustc_hash::FxHashMap;

use super::words::{self, Key, key};

/// A set of terms, sorted and without duplicates.
#[derive(Clone, Default)]
pub(super) struct Terms(Box<[Key]>);

impl Terms {
    /// The stems of the text's words. A compound name or a name with a digit is also a term as a
    /// whole.
    pub(super) fn of(text: &[u8]) -> Self {
        Self::of_words(words::words(text))
    }

    pub(super) fn of_words<'a>(all: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut terms = Vec::new();
        for word in all {
            terms.extend(words::stems(word));
            if words::is_compound(word) || word.iter().any(u8::is_ascii_digit) {
                terms.push(key(word));
            }
        }
        Self::from_iter(terms)
    }

    pub(super) fn extend(&mut self, more: impl Iterator<Item = Key>) {
        *self = self.iter().chain(more).collect();
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Key> + '_ {
        self.0.iter().copied()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn contains(&self, term: Key) -> bool {
        self.0.binary_search(&term).is_ok()
    }

    pub(super) fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Key> + 'a {
        let (few, many) = if self.len() < other.len() { (self, other) } else { (other, self) };
        few.iter().filter(|&term| many.contains(term))
    }
}

impl FromIterator<Key> for Terms {
    fn from_iter<I: IntoIterator<Item = Key>>(terms: I) -> Self {
        let mut terms = words::sorted(terms.into_iter());
        terms.dedup();
        Self(terms.into())
    }
}

/// The document frequency of each term in a collection of documents.
pub(super) struct Frequencies {
    counts: FxHashMap<Key, u32>,
    /// The square of the inverse document frequency, indexed by the document frequency.
    weights: Vec<f32>,
}

impl Frequencies {
    pub(super) fn of<'a>(documents: impl Iterator<Item = &'a Terms>) -> Self {
        let mut counts = FxHashMap::default();
        let mut total = 0;
        for document in documents {
            total += 1;
            document.iter().for_each(|term| *counts.entry(term).or_default() += 1);
        }
        let weight = |count| ((total + 2) as f32 / (count + 1) as f32).ln().powi(2);
        Self { counts, weights: (0..=total).map(weight).collect() }
    }

    pub(super) fn weight(&self, term: Key) -> f32 {
        self.weights[self.counts.get(&term).map_or(0, |&count| count as usize)]
    }

    fn total(&self, terms: impl Iterator<Item = Key>) -> f32 {
        terms.map(|term| self.weight(term)).sum()
    }

    pub(super) fn query<'a>(&'a self, terms: &'a Terms) -> Query<'a> {
        Query { frequencies: self, terms, weight: self.total(terms.iter()) }
    }
}

/// A set of terms with its total weight, prepared for comparison with many documents.
pub(super) struct Query<'a> {
    frequencies: &'a Frequencies,
    terms: &'a Terms,
    weight: f32,
}

impl Query<'_> {
    /// Returns the fraction of the query's weight that comes from terms in the document.
    pub(super) fn coverage(&self, document: &Terms) -> f32 {
        self.frequencies.total(self.terms.shared(document)) / self.weight.max(1e-6)
    }

    pub(super) fn cosine(&self, document: &Terms) -> f32 {
        let shared = self.frequencies.total(self.terms.shared(document));
        if shared == 0.0 {
            return 0.0;
        }
        shared / (self.weight * self.frequencies.total(document.iter())).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_word_counts_for_more_and_prose_matches_code() {
        let documents = ["Fix the parser", "Fix the build", "Add retry_limit", "Fix the docs"];
        let documents = documents.map(|text| Terms::of(text.as_bytes()));
        let frequencies = Frequencies::of(documents.iter());
        let terms = Terms::of(b"Fix the retry");
        let query = frequencies.query(&terms);
        assert!(query.coverage(&documents[2]) > query.coverage(&documents[0]));
        assert!((query.cosine(&terms) - 1.0).abs() < 1e-6);
        assert_eq!(query.cosine(&Terms::default()), 0.0);
    }
}
