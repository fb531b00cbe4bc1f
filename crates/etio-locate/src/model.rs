//! The signals of the default ranker and their weights. `etio-eval` fits the weights.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Version 1 has the same format, with fewer signals.
const VERSION: u32 = 2;

/// The names of the signals, which `docs/methods.md` explains. A higher value always makes a
/// function more suspicious. Stored models refer to these names, so each must keep its meaning.
pub const SIGNALS: [&str; 20] = [
    "spectrum",
    "lead",
    "agreement",
    "rarity",
    "neighbours",
    "size",
    "function",
    "stack",
    "innermost",
    "recency",
    "file",
    "name",
    "words",
    "subject",
    "data_subject",
    "id_words",
    "test_words",
    "experiment",
    "progress",
    "youth",
];

pub type Signals = [f64; SIGNALS.len()];

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub weights: Signals,
}

#[derive(Serialize, Deserialize)]
struct ModelFile {
    version: u32,
    weights: BTreeMap<String, f64>,
}

impl Default for Model {
    fn default() -> Self {
        Self::read(include_str!("../models/default.json")).expect("the shipped model is valid")
    }
}

impl Model {
    /// Parses a saved model. A signal that the file leaves out gets the weight 0.
    pub fn read(text: &str) -> Result<Self, String> {
        let file: ModelFile = serde_json::from_str(text)
            .map_err(|error| format!("the file is not a model: {error}"))?;
        if file.version > VERSION {
            return Err(
                "the model has a newer format than this etio reads; upgrade etio".to_owned()
            );
        }
        let mut weights = [0.0; SIGNALS.len()];
        for (name, weight) in file.weights {
            let index = SIGNALS.iter().position(|&known| known == name);
            weights[index
                .ok_or_else(|| format!("`{name}` is not a signal of the default ranker"))?] =
                weight;
        }
        Ok(Self { weights })
    }

    pub fn to_json(&self) -> String {
        let rounded = self.weights.iter().map(|weight| (weight * 100.0).round() / 100.0);
        let weights = SIGNALS.into_iter().map(str::to_owned).zip(rounded).collect();
        serde_json::to_string_pretty(&ModelFile { version: VERSION, weights }).unwrap_or_default()
            + "\n"
    }

    /// For each function, the probability that it is the faulty one, given that one of them is.
    /// This is a softmax over the weighted sums.
    pub fn probabilities<'a>(&self, functions: impl IntoIterator<Item = &'a Signals>) -> Vec<f64> {
        let sum = |signals: &Signals| signals.iter().zip(self.weights).map(|(a, b)| a * b).sum();
        let sums: Vec<f64> = functions.into_iter().map(sum).collect();
        let highest = sums.iter().copied().fold(f64::MIN, f64::max);
        let odds: Vec<f64> = sums.into_iter().map(|sum| (sum - highest).exp()).collect();
        let total: f64 = odds.iter().sum();
        odds.into_iter().map(|odds| odds / total).collect()
    }
}
