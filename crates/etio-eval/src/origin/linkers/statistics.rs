//! Rank statistics: the area under the ROC curve, and Spearman's correlation.

/// The rank of each value, from 1. Equal values get the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        (sorted.partition_point(|it| it < value) + sorted.partition_point(|it| it <= value) + 1)
            as f64
            / 2.0
    };
    values.iter().map(rank).collect()
}

/// The probability that a good example scores higher than a bad one.
pub(super) fn area_under_curve(scores: &[f64], are_good: impl Iterator<Item = bool>) -> f64 {
    let good_ranks: Vec<_> = ranks(scores)
        .into_iter()
        .zip(are_good)
        .filter_map(|(rank, is_good)| is_good.then_some(rank))
        .collect();
    let good = good_ranks.len() as f64;
    let bad = (scores.len() - good_ranks.len()) as f64;
    (good_ranks.iter().sum::<f64>() - good * (good + 1.0) / 2.0) / (good * bad)
}

pub(super) fn spearman(one: &[f64], other: &[f64]) -> f64 {
    let middle = (one.len() + 1) as f64 / 2.0;
    let one = ranks(one);
    let other = ranks(other);
    let product = |a: &[f64], b: &[f64]| {
        a.iter().zip(b).map(|(a, b)| (a - middle) * (b - middle)).sum::<f64>()
    };
    product(&one, &other) / (product(&one, &one) * product(&other, &other)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_half() {
        assert_eq!(
            area_under_curve(&[0.1, 0.5, 0.5, 0.9], [false, false, true, true].into_iter()),
            0.875
        );
        assert_eq!(spearman(&[1.0, 2.0, 30.0], &[9.0, 4.0, 1.0]), -1.0);
    }
}
