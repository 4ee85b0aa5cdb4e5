//! `earlier-block`: a block that waits for an effect has the names of the place that requested it.

use super::scope::Binding;
use std::collections::{BTreeSet, HashMap};
use whip_core::Text;

/// A point in the scopes of a rule. `None` is its beginning.
pub(super) type Point = Option<usize>;

struct Step {
    binding: Option<(Text, Binding)>,
    /// The points that must have been passed before it. They come earlier in the rule.
    follows: [Point; 2],
}

/// Every binding so far, also of the blocks that have been closed.
#[derive(Default)]
pub(super) struct Trail {
    steps: Vec<Step>,
    /// Where each name was first bound.
    first: HashMap<Text, usize>,
    pub here: Point,
}

impl Trail {
    fn step(&mut self, binding: Option<(Text, Binding)>, also: Point) {
        self.steps.push(Step { binding, follows: [self.here, also] });
        self.here = Some(self.steps.len() - 1);
    }

    pub fn bind(&mut self, name: &Text, binding: &Binding) {
        self.first.entry(name.clone()).or_insert(self.steps.len());
        self.step(Some((name.clone(), binding.clone())), None);
    }

    /// What comes next can only run once `point` has been passed.
    pub fn join(&mut self, point: Point) {
        if point != self.here {
            self.step(None, point);
        }
    }

    /// Of the bindings of `name` that must have been passed, the last that was written.
    pub fn find(&self, name: &str) -> Option<&Binding> {
        let first = *self.first.get(name)?;
        let mut passed = BTreeSet::from_iter(self.here);
        while let Some(last) = passed.pop_last().filter(|last| *last >= first) {
            match &self.steps[last] {
                Step { binding: Some((own, binding)), .. } if **own == *name => {
                    return Some(binding);
                }
                Step { follows, .. } => passed.extend(follows.iter().flatten()),
            }
        }
        None
    }
}
