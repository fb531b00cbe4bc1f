//! The weights of the default ranker. `etio-eval` fits them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{SIGNALS, Signals};

/// Version 1 has the same form, and fewer signals.
const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub weights: Signals,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    weights: BTreeMap<String, f64>,
}

impl Default for Model {
    fn default() -> Self {
        Self::read(include_str!("../models/default.json")).expect("the shipped model is valid")
    }
}

impl Model {
    /// A signal that the text leaves out weighs nothing.
    pub fn read(text: &str) -> Result<Self, String> {
        let stored: Stored =
            serde_json::from_str(text).map_err(|error| format!("it is no model: {error}"))?;
        if stored.version > VERSION {
            return Err("it is of a later version than this etio reads; upgrade etio".to_owned());
        }
        let mut weights = [0.0; SIGNALS.len()];
        for (name, weight) in stored.weights {
            let place = SIGNALS.iter().position(|&known| known == name);
            weights[place.ok_or_else(|| format!("`{name}` is none of the signals"))?] = weight;
        }
        Ok(Self { weights })
    }

    pub fn to_json(&self) -> String {
        let rounded = self.weights.iter().map(|weight| (weight * 100.0).round() / 100.0);
        let weights = SIGNALS.into_iter().map(str::to_owned).zip(rounded).collect();
        serde_json::to_string_pretty(&Stored { version: VERSION, weights }).unwrap_or_default()
            + "\n"
    }

    /// For each function, the chance that it is the faulty one, if any of them is.
    pub fn chances<'a>(&self, functions: impl IntoIterator<Item = &'a Signals>) -> Vec<f64> {
        let sum = |signals: &Signals| signals.iter().zip(self.weights).map(|(a, b)| a * b).sum();
        let sums: Vec<f64> = functions.into_iter().map(sum).collect();
        let highest = sums.iter().copied().fold(f64::MIN, f64::max);
        let odds: Vec<f64> = sums.into_iter().map(|sum| (sum - highest).exp()).collect();
        let total: f64 = odds.iter().sum();
        odds.into_iter().map(|odds| odds / total).collect()
    }
}
