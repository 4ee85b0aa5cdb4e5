//! Which endings of the instance can cut a write short.

use super::{Answer, Moment, MomentId, Order, Question, RuleId};
use crate::Act;
use std::cell::Cell;
use std::collections::HashMap;
use whip_core::ir::{CompareOp, Expr, Predicate, Site, Source, Trigger};
use whip_core::value::Value;

/// Each question walks the whole workflow. After this many moments in all, every ending is taken to
/// cut every write short, which keeps the check linear.
const MOST_WORK: usize = 4_000_000;

/// How long after its commit an ending can still stop a write.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lasts {
    /// Not at all: a terminal, a milestone.
    Commit,
    /// Until it has its outcome. Any effect can be left queued while later ones run.
    Outcome(Site),
}

/// What each moment needs first. The nodes after the moments stand for "any of these".
#[derive(Default)]
pub(super) struct Needs {
    counts: Vec<usize>,
    enables: Vec<Vec<usize>>,
    work: Cell<usize>,
}

/// The classes that must have a fact for the guard to hold.
fn counted(guard: &Expr) -> Vec<&str> {
    match guard {
        Expr::And(parts) => parts.iter().flat_map(counted).collect(),
        Expr::Compare(operator, count, least) => match (operator, &**count, &**least) {
            (CompareOp::Greater, Expr::Count(query), Expr::Constant(Value::Int(0..)))
            | (
                CompareOp::Equal | CompareOp::GreaterOrEqual,
                Expr::Count(query),
                Expr::Constant(Value::Int(1..)),
            ) => match &query.source {
                Source::Facts(class) => vec![class],
                Source::Effects(_) => vec![],
            },
            _ => vec![],
        },
        _ => vec![],
    }
}

impl Needs {
    pub fn of(order: &Order) -> Self {
        let size = order.moments.len();
        let mut needs =
            Self { counts: vec![0; size], enables: vec![vec![]; size], ..<_>::default() };
        if order.endings.is_empty() {
            return needs;
        }
        let made = order.classes.iter().filter(|(_, it)| it.inputs == 0 && !it.is_outside);
        let classes: HashMap<_, _> =
            made.map(|(name, class)| (*name, needs.any(class.makers.iter().copied()))).collect();
        for (id, moment) in order.moments.iter().enumerate() {
            moment.parent.inspect(|parent| needs.link(*parent, id));
        }
        for outline in &order.rules {
            let matched = outline.rule.patterns.iter().map(|pattern| &*pattern.fact);
            let wanted = matched.chain(outline.rule.guards.iter().flat_map(counted));
            wanted.filter_map(|it| classes.get(it)).for_each(|it| needs.link(*it, outline.body));
            let blocks = (outline.body + 1..).filter(|it| order.moments[*it].commit == *it);
            for (inner, moment) in outline.rule.awaits().zip(blocks) {
                let Trigger::Outcome { sites, predicate } = &inner.trigger else { continue };
                let causes = sites.iter().flat_map(|site| {
                    let effect = &outline.effects[*site as usize];
                    match *predicate == Predicate::Succeeds && !effect.resolved.is_empty() {
                        true => effect.resolved.clone(),
                        false => vec![effect.requested],
                    }
                });
                let cause = needs.any(causes);
                needs.link(cause, moment);
            }
        }
        needs
    }

    fn link(&mut self, first: usize, then: usize) {
        self.enables[first].push(then);
        self.counts[then] += 1;
    }

    fn any(&mut self, causes: impl Iterator<Item = MomentId>) -> usize {
        let node = self.counts.len();
        causes.for_each(|cause| self.enables[cause].push(node));
        self.counts.push(1);
        self.enables.push(Vec::new());
        node
    }
}

impl<'a> Order<'a> {
    /// Which moments can come about without any that is `barred`.
    fn possible(&self, barred: impl Fn(MomentId, &Moment<'a>) -> bool) -> Vec<bool> {
        let Needs { counts, enables, .. } = &self.needs;
        let (mut lacking, mut reached) = (counts.clone(), vec![false; counts.len()]);
        let mut ready: Vec<_> = (0..counts.len()).filter(|node| counts[*node] == 0).collect();
        while let Some(node) = ready.pop() {
            if self.moments.get(node).is_some_and(|moment| barred(node, moment)) {
                continue;
            }
            reached[node] = true;
            for next in &enables[node] {
                ready.extend((lacking[*next] == 1).then_some(*next));
                lacking[*next] = lacking[*next].saturating_sub(1);
            }
        }
        reached
    }

    fn is_retried(&self, rule: RuleId, sites: &[Site]) -> bool {
        let name = &self.rules[rule].rule.name;
        self.acts
            .iter()
            .any(|it| matches!(it, Act::Retry(own, site) if own == name && sites.contains(site)))
    }

    /// What must have been chosen on the way to a moment whose rule fires once.
    fn chosen(&self, moment: MomentId) -> HashMap<&Question<'a>, Answer<'a>> {
        let (mut chosen, mut pending) = (HashMap::new(), vec![moment]);
        let mut seen = vec![false; self.moments.len()];
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut seen[id], true) {
                continue;
            }
            let Moment { rule, parent, choices, .. } = &self.moments[id];
            let lasting = choices.iter().filter(|(question, _)| match question {
                Question::Status(rule, sites) => !self.is_retried(*rule, sites),
                Question::Outcome(rule, sites, _) => !self.is_retried(*rule, sites),
                _ => true,
            });
            chosen.extend(lasting.map(|(question, answer)| (question, *answer)));
            pending.extend(parent);
            for pattern in self.rules[*rule].rule.patterns.iter().filter(|_| parent.is_none()) {
                if let [maker] = *self.classes[&*pattern.fact].makers {
                    pending.push(maker);
                }
            }
        }
        chosen
    }

    /// The endings that can stop a write of this moment. `None` stands for all.
    pub fn cutting(&self, moment: MomentId, lasts: Lasts) -> Option<Vec<MomentId>> {
        if self.endings.is_empty() {
            return Some(Vec::new());
        }
        let Moment { rule, commit, .. } = self.moments[moment];
        let work = &self.needs.work;
        if !self.rules[rule].is_single || work.replace(work.get() + self.moments.len()) > MOST_WORK
        {
            return None;
        }
        // What can come about while the write's own commit has not.
        let earlier = self.possible(|id, _| id == commit);
        let chosen = self.chosen(moment);
        let site = match lasts {
            Lasts::Commit => None,
            Lasts::Outcome(site) => Some(site),
        };
        if self.is_retried(rule, site.as_slice()) {
            return None;
        }
        let in_time = self.possible(|id, other| {
            let is_excluded = (other.choices.iter()).any(|(question, answer)| {
                chosen.get(question).is_some_and(|it| it.excludes(*answer))
            });
            let follows_it = match site {
                None => !earlier[id] && other.commit != commit,
                Some(site) => {
                    let is_it = |it: &Site| *it == site || self.keeps_turns && *it > site;
                    other.rule == rule
                        && (other.waits_for.iter().any(is_it) || other.outlasts.contains(&site))
                }
            };
            is_excluded || follows_it
        });
        Some(self.endings.iter().copied().filter(|ending| in_time[*ending]).collect())
    }
}
