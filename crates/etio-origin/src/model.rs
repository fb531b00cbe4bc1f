//! A sum of small decision trees. `etio-eval` fits them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// Of this format.
    pub version: u32,
    pub features: Vec<String>,
    pub trees: Vec<Stump>,
}

/// A tree that asks the same question of all nodes on a level, so its answers spell a leaf's number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stump {
    /// Is this feature above this value?
    pub questions: Vec<(usize, f32)>,
    pub leaves: Vec<f32>,
}

impl Stump {
    pub fn score(&self, features: &[f32]) -> f64 {
        let answer = |leaf, &(feature, limit): &(usize, f32)| {
            2 * leaf + usize::from(features[feature] > limit)
        };
        self.leaves[self.questions.iter().fold(0, answer)].into()
    }
}

impl Model {
    pub const VERSION: u32 = 1;

    /// A saved model, with its features numbered as in `features`.
    pub fn read(text: &str, features: &[&str]) -> Result<Self, String> {
        let mut model: Self =
            serde_json::from_str(text).map_err(|error| format!("it is no model: {error}"))?;
        if model.version > Self::VERSION {
            return Err("it is of a later version than this etio reads; upgrade etio".to_owned());
        }
        for tree in &mut model.trees {
            if 1usize.checked_shl(tree.questions.len() as u32) != Some(tree.leaves.len()) {
                return Err("one of its trees has the wrong number of leaves".to_owned());
            }
            for (feature, _) in &mut tree.questions {
                let name = model.features.get(*feature).map_or("", String::as_str);
                let place = features.iter().position(|known| *known == name);
                *feature =
                    place.ok_or_else(|| format!("`{name}` is no feature of this kind of model"))?;
            }
        }
        Ok(Self { features: features.iter().map(ToString::to_string).collect(), ..model })
    }

    /// Whether one of its trees reads a feature with this number or a higher one.
    pub(crate) fn reads_features_from(&self, first: usize) -> bool {
        self.trees.iter().flat_map(|tree| &tree.questions).any(|&(feature, _)| feature >= first)
    }

    /// Log-odds.
    pub fn score(&self, features: &[f32]) -> f64 {
        self.trees.iter().map(|tree| tree.score(features)).sum()
    }

    pub fn probability(&self, features: &[f32]) -> f64 {
        1.0 / (1.0 + (-self.score(features)).exp())
    }
}

#[cfg(test)]
mod tests {
    use crate::{LINKER_FEATURES, Method, RANKER_FEATURES};

    #[test]
    fn the_shipped_models_were_fitted_on_todays_features() {
        let method = Method::default();
        assert_eq!(method.ranker.features, RANKER_FEATURES);
        assert_eq!(method.linkers.features, LINKER_FEATURES);
    }
}
