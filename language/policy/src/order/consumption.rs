//! Which `done`s of a class can make a difference to a pattern or to a `record`.

use super::{MomentId, Order, RuleId, is_changeable};

/// With more rules that consume one class, each reader is taken to see them all. That keeps the
/// check linear.
const MOST_TOLD_APART: usize = 64;

/// The `done`s of one rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Consumption {
    rule: RuleId,
}

impl Order<'_> {
    pub fn consumption(&self, moment: MomentId) -> Consumption {
        Consumption { rule: self.moments[moment].rule }
    }

    /// `None` stands for all.
    fn consumptions(
        &self,
        class: &str,
        matters: impl Fn(&Consumption) -> bool,
    ) -> Option<Vec<Consumption>> {
        let all = &self.classes.get(class)?.consumptions;
        let is_told_apart = self.is_trusted && all.len() <= MOST_TOLD_APART;
        is_told_apart.then(|| all.iter().copied().filter(matters).collect())
    }

    /// Those that can take a fact before the rule has fired on it.
    pub fn before_pattern(&self, rule: RuleId, at: usize) -> Option<Vec<Consumption>> {
        let reader = &self.rules[rule];
        let patterns = &reader.rule.patterns;
        let is_fixed = |name: &str| {
            let class = &self.classes[name];
            let is_table = |maker: &MomentId| self.rules[self.moments[*maker].rule].rule.table;
            class.is_single && class.makers.iter().all(is_table)
        };
        // Each fact is then in one tuple, which is complete as soon as the fact is there.
        let is_alone =
            (patterns.iter().enumerate()).all(|(it, other)| it == at || is_fixed(&other.fact));
        let is_prompt = reader.is_constant && !reader.rule.guards.iter().any(is_changeable);
        self.consumptions(&patterns[at].fact, |done| {
            let consumer = &self.rules[done.rule];
            let is_own =
                consumer.rule.name == reader.rule.name && consumer.rule.patterns == *patterns;
            let is_lower = consumer.priority.zip(reader.priority).is_some_and(|(it, own)| it > own);
            // The first rule that has a move makes it.
            !(is_alone && (is_own || is_prompt && is_lower))
        })
    }

    /// Those that decide whether a `record` finds its content live, and so adds nothing.
    pub fn before_record(&self, class: &str, moment: MomentId) -> Option<Vec<Consumption>> {
        let maker = &self.rules[self.moments[moment].rule];
        let is_first = self.classes[class].is_single || maker.rule.table && maker.is_constant;
        self.consumptions(class, |_| !is_first)
    }
}
