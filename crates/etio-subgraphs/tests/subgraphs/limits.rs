//! Tests inputs that have far too many frequent patterns to enumerate.

use etio_core::Unwatched;
use etio_subgraphs::{Edge, Graph, Search, Stopped, mine};

fn tree(size: u32, label: fn(u32) -> u32, parent: fn(u32) -> u32) -> Graph {
    let edges = (1..size).map(|to| Edge { from: parent(to), to, label: 0, weight: 1.0 });
    Graph { labels: (0..size).map(label).collect(), edges: edges.collect() }
}

fn sizes(graphs: &[Graph], is_directed: bool) -> Result<Vec<usize>, Stopped> {
    let search = Search { is_closed: true, is_directed, budget: 20_000_000, ..Search::default() };
    let mut sizes = mine(graphs, &search, &Unwatched, |found| found.pattern.edges.len())?;
    sizes.sort_unstable();
    Ok(sizes)
}

#[test]
fn shared_structure_is_not_enumerated() {
    let pair = |size| [size, size - 10].map(|size| tree(size, |it| it, |it| (it - 1) / 3));
    assert_eq!(sizes(&pair(60), false), Ok(vec![49, 59]));
    assert_eq!(sizes(&pair(20_000), true), Ok(vec![19_989, 19_999]));
}

#[test]
fn a_star_of_equal_leaves_runs_out_of_budget() {
    assert_eq!(sizes(&[tree(40, |it| it.min(1), |_| 0)], true), Err(Stopped::OverBudget));
}

#[test]
fn any_number_of_threads_gives_the_same_order() {
    let graphs = [9, 11, 12].map(|size| tree(size, |it| it % 4, |it| (it - 1) / 2));
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| mine(&graphs, &Search::default(), &Unwatched, |found| found.pattern))
    });
    assert!(one.as_ref().is_ok_and(|patterns| patterns.len() > 100));
    assert_eq!(one, four);
}
