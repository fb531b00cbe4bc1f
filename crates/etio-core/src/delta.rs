//! Delta debugging: Zeller and Hildebrandt's ddmin.

use std::collections::HashMap;
use std::hash::Hash;

/// The smallest subset that [`minimize`] found.
#[derive(Debug, PartialEq, Eq)]
pub struct Minimized<T> {
    pub items: Vec<T>,
    /// Whether no single item can be left out. False if the budget ran out before that was known.
    pub is_minimal: bool,
}

/// Shrinks `items`, which must satisfy `suffices`, to a subset that still does.
///
/// Earlier items are tried first, so put the likeliest in front. `suffices` is called at most
/// `budget` times, never twice with the same set, and never with the empty set.
pub fn minimize<T: Clone + Eq + Hash, E>(
    mut items: Vec<T>,
    budget: usize,
    mut suffices: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Minimized<T>, E> {
    let mut answers: HashMap<Vec<T>, bool> = HashMap::new();
    let mut parts = 2;
    'shrink: while items.len() > 1 {
        parts = parts.min(items.len());
        // Try each part alone, and then the complement of each part.
        for step in 0..2 * parts {
            let part = step % parts;
            let start = part * items.len() / parts;
            let end = (part + 1) * items.len() / parts;
            let (subset, next_parts) = if step < parts {
                (items[start..end].to_vec(), 2)
            } else {
                ([&items[..start], &items[end..]].concat(), (parts - 1).max(2))
            };
            let answer = match answers.get(&subset) {
                Some(&answer) => answer,
                None if answers.len() >= budget => {
                    return Ok(Minimized { items, is_minimal: false });
                }
                None => suffices(&subset)?,
            };
            answers.insert(subset.clone(), answer);
            if answer {
                items = subset;
                parts = next_parts;
                continue 'shrink;
            }
        }
        if parts == items.len() {
            break;
        }
        parts *= 2;
    }
    Ok(Minimized { items, is_minimal: true })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn finds_exactly_the_needed_items(needed in prop::collection::btree_set(0..40, 1..5)) {
            let has_all = |set: &[i32]| Ok::<_, ()>(needed.iter().all(|item| set.contains(item)));
            let found = minimize((0..40).collect(), usize::MAX, has_all).unwrap();
            prop_assert!(found.is_minimal);
            prop_assert_eq!(found.items, Vec::from_iter(needed));
        }
    }

    #[test]
    fn a_spent_budget_keeps_a_set_that_suffices() {
        let mut asked = 0;
        let found = minimize((0..64).collect(), 3, |set: &[i32]| {
            asked += 1;
            Ok::<_, ()>(set.contains(&0))
        });
        assert_eq!(found, Ok(Minimized { items: (0..8).collect(), is_minimal: false }));
        assert_eq!(asked, 3);
    }
}
