//! A linear support vector machine over yes-or-no features, by dual coordinate descent.

const ROUNDS: usize = 20;

pub(super) struct Example {
    /// The indexes of the features that the example has.
    pub(super) features: Vec<usize>,
    pub(super) is_positive: bool,
}

pub(super) struct Svm {
    weights: Vec<f64>,
    bias: f64,
}

impl Svm {
    /// Both classes get the same total weight, however few examples one of them has.
    pub(super) fn train(examples: &[&Example], features: usize) -> Self {
        let positives = examples.iter().filter(|example| example.is_positive).count();
        let mut svm = Self { weights: vec![0.0; features], bias: 0.0 };
        let mut duals = vec![0.0; examples.len()];
        for _ in 0..ROUNDS {
            for (example, dual) in examples.iter().zip(&mut duals) {
                let (sign, class_size) = if example.is_positive {
                    (1.0, positives)
                } else {
                    (-1.0, examples.len() - positives)
                };
                let step = (1.0 - sign * svm.margin(example)) / (example.features.len() + 1) as f64;
                let bound = examples.len() as f64 / (2 * class_size) as f64;
                let change = (*dual + step).clamp(0.0, bound) - *dual;
                if change != 0.0 {
                    *dual += change;
                    svm.bias += sign * change;
                    for &feature in &example.features {
                        svm.weights[feature] += sign * change;
                    }
                }
            }
        }
        svm
    }

    pub(super) fn margin(&self, example: &Example) -> f64 {
        self.bias + example.features.iter().map(|&feature| self.weights[feature]).sum::<f64>()
    }
}
