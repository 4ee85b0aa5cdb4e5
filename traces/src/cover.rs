//! Paths from the initial state that, together, take every edge of a graph.

use crate::graph::{Edge, Graph};

impl Graph {
    /// Each path goes by a shortest way to an edge that none has taken, and then takes new edges
    /// for as long as there is one.
    pub fn cover(&self) -> Vec<Vec<Edge>> {
        let mut untaken = self.edges.clone();
        for (state, edges) in untaken.iter_mut().enumerate() {
            // Refusals and other loops are popped first, since they cost no further path.
            edges.sort_by_key(|edge| edge.to == state);
        }
        let mut paths = vec![];
        for (state, prefix) in self.shortest_paths().into_iter().enumerate() {
            while !untaken[state].is_empty() {
                let (mut path, mut at) = (prefix.clone(), state);
                while let Some(edge) = untaken[at].pop() {
                    path.push(edge);
                    at = edge.to;
                }
                paths.push(path);
            }
        }
        paths
    }

    /// States are numbered breadth first, so the first edge to each one ends a shortest path.
    fn shortest_paths(&self) -> Vec<Vec<Edge>> {
        let mut paths = vec![vec![]];
        for (state, edges) in self.edges.iter().enumerate() {
            for edge in edges {
                if edge.to == paths.len() {
                    paths.push([&paths[state][..], &[*edge]].concat());
                }
            }
        }
        paths
    }
}
