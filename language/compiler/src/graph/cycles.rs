//! Cycles among things that are numbered from 0.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The groups that reach each other, each sorted, and each after all those that it reaches.
pub(crate) fn components(
    count: usize,
    edges: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::from_edges(edges);
    while graph.node_count() < count {
        graph.add_node(());
    }
    let sorted = |mut group: Vec<petgraph::graph::NodeIndex<usize>>| {
        group.sort();
        group.into_iter().map(|node| node.index()).collect()
    };
    kosaraju_scc(&graph).into_iter().map(sorted).collect()
}

/// Tells whether one of the edges lies on a cycle.
pub(crate) fn cyclic_edges<E: Iterator<Item = (usize, usize)>>(
    count: usize,
    edges: E,
) -> impl Fn(usize, usize) -> bool + use<E> {
    let mut groups = vec![0; count];
    for (position, group) in components(count, edges).into_iter().enumerate() {
        group.into_iter().for_each(|member| groups[member] = position);
    }
    move |from, to| groups[from] == groups[to]
}
