//! Gradient-boosted decision trees: a model's score is the sum over its trees. `etio-eval` fits
//! them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// The version of the file format.
    pub version: u32,
    pub features: Vec<String>,
    pub trees: Vec<ObliviousTree>,
}

/// A decision tree with the same split in all nodes of a level, so the outcomes of the splits are
/// the bits of a leaf's index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObliviousTree {
    /// For each level, a feature and the threshold that it is compared with.
    #[serde(rename = "questions")]
    pub splits: Vec<(usize, f32)>,
    pub leaves: Vec<f32>,
}

impl ObliviousTree {
    pub fn score(&self, features: &[f32]) -> f64 {
        let descend = |leaf, &(feature, threshold): &(usize, f32)| {
            2 * leaf + usize::from(features[feature] > threshold)
        };
        self.leaves[self.splits.iter().fold(0, descend)].into()
    }
}

impl Model {
    pub const VERSION: u32 = 1;

    /// Parses a saved model, and renumbers its features to match `features`.
    pub fn read(text: &str, features: &[&str]) -> Result<Self, String> {
        let mut model: Self = serde_json::from_str(text)
            .map_err(|error| format!("the file is not a model: {error}"))?;
        if model.version > Self::VERSION {
            return Err(
                "the model has a newer format than this etio reads; upgrade etio".to_owned()
            );
        }
        for tree in &mut model.trees {
            if 1usize.checked_shl(tree.splits.len() as u32) != Some(tree.leaves.len()) {
                return Err("a tree of the model has the wrong number of leaves".to_owned());
            }
            for (feature, _) in &mut tree.splits {
                let name = model.features.get(*feature).map_or("", String::as_str);
                let index = features.iter().position(|known| *known == name);
                *feature = index
                    .ok_or_else(|| format!("`{name}` is not a feature of this kind of model"))?;
            }
        }
        Ok(Self { features: features.iter().map(ToString::to_string).collect(), ..model })
    }

    /// Whether any tree reads a feature whose index is `first` or higher.
    pub(crate) fn reads_features_from(&self, first: usize) -> bool {
        self.trees.iter().flat_map(|tree| &tree.splits).any(|&(feature, _)| feature >= first)
    }

    /// The score in log-odds.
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
    fn the_shipped_models_were_fitted_on_the_current_features() {
        let method = Method::default();
        assert_eq!(method.ranker.features, RANKER_FEATURES);
        assert_eq!(method.linkers.features, LINKER_FEATURES);
    }
}
