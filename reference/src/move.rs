//! Which move comes next, and what making it does.

use crate::Reference;
use crate::evaluate::Scope;
use crate::state::await_at;
use whip_core::command::Refusal;
use whip_core::event::{Block, Event, Unhandled};
use whip_core::ir::{Await, BODY, BlockId, Pattern, Rule, Trigger};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, FactId, Firing, FiringId, InstanceStatus, Tuple};
use whip_core::time::Millis;

/// One thing that a step can do. `rule` is a position in the active program's rules.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Continue { firing: FiringId, block: BlockId },
    Unhandled(Unhandled),
    Fire { rule: usize, facts: Vec<FactId> },
}

/// A rule's position in the active program. `None` stands for the rules that revisions have removed,
/// whose firings move before all others.
type Rank = Option<usize>;

impl Reference {
    /// `final`: a finished instance takes no new work.
    pub(crate) fn unfinished(&self) -> Result<(), Refusal> {
        let finished =
            !matches!(self.state.status, Some(InstanceStatus::Running | InstanceStatus::Paused));
        self.refuse(SemanticRule::Final, finished, Refusal::Finished)
    }

    /// `priority`: only the first rule that has any move may move. Its continuations come first, then
    /// its unhandled failures, then its ready tuples. Gives the first of them that `is_wanted`.
    pub(crate) fn priority(&self, mut is_wanted: impl FnMut(&Move) -> bool) -> Option<Move> {
        self.hold().ok()?;
        for rank in self.ranks() {
            let mut has_move = false;
            for candidate in self.moves_of(rank) {
                self.note(SemanticRule::Priority);
                has_move = true;
                if is_wanted(&candidate) {
                    return Some(candidate);
                }
            }
            if has_move {
                break;
            }
        }
        None
    }

    fn ranks(&self) -> impl Iterator<Item = Rank> {
        std::iter::once(None).chain((0..self.state.program().rules.len()).map(Some))
    }

    fn moves_of(&self, rank: Rank) -> impl Iterator<Item = Move> {
        let heir = rank.map(|position| &*self.state.program().rules[position].name);
        let tuples = rank.into_iter().flat_map(|position| self.ready_tuples(position));
        self.continuations(heir).chain(self.unhandled_failures(heir)).chain(tuples)
    }

    fn continuations(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        let armed = self.state.firings.values().filter(|firing| !firing.armed.is_empty());
        armed.filter(move |firing| self.heir_of(firing.id) == heir).flat_map(|firing| {
            let ready = self.ready_blocks(firing).into_iter();
            ready.map(|block| Move::Continue { firing: firing.id, block })
        })
    }

    /// The firing's ready blocks in source order. If any is urgent, only the first such may move.
    fn ready_blocks(&self, firing: &Firing) -> Vec<BlockId> {
        let ready = self.armed(firing).filter(|inner| self.is_ready(firing, &inner.trigger));
        let (urgent, others): (Vec<&Await>, _) = ready.partition(|inner| is_urgent(&inner.trigger));
        urgent.get(..1).unwrap_or(&others).iter().map(|inner| inner.block).collect()
    }

    fn unhandled_failures(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        self.state.effects.values().filter(|it| !it.reported).filter_map(move |effect| {
            let status = self.unanswered(effect).filter(|_| self.heir_of(effect.firing) == heir)?;
            let rule = self.rule_of(effect.firing);
            let is_handled = rule.awaits().any(|inner| inner.trigger == Trigger::UnhandledFailure);
            let binding = self.request_of(effect).binding.clone()?;
            let failure =
                Unhandled { effect: effect.request.id, rule: rule.name.clone(), binding, status };
            (!is_handled && !self.state.firings[&effect.firing].cancelled)
                .then_some(Move::Unhandled(failure))
        })
    }

    fn ready_tuples(&self, position: usize) -> impl Iterator<Item = Move> {
        let rule = &self.state.program().rules[position];
        self.tuples(&rule.patterns).filter_map(move |facts| {
            let ids: Vec<FactId> = facts.iter().map(|fact| fact.id).collect();
            let scope = Scope::new(self.state.program(), &facts);
            let ready =
                !self.refract(rule, &ids) && rule.guards.iter().all(|g| self.holds(g, scope));
            ready.then_some(Move::Fire { rule: position, facts: ids })
        })
    }

    /// Every choice of one live fact for each pattern, oldest first.
    fn tuples<'a>(&'a self, patterns: &'a [Pattern]) -> Box<dyn Iterator<Item = Vec<Fact>> + 'a> {
        let Some((last, earlier)) = patterns.split_last() else {
            return Box::new(std::iter::once(vec![]));
        };
        Box::new(self.tuples(earlier).flat_map(|prefix| {
            let extended = move |fact: &Fact| prefix.iter().chain([fact]).cloned().collect();
            self.state.facts_named(&last.fact).map(extended)
        }))
    }

    /// `refract`: a tuple fires at most once.
    fn refract(&self, rule: &Rule, facts: &[FactId]) -> bool {
        let tuple = Tuple { rule: rule.name.clone(), facts: facts.to_vec() };
        self.noting(SemanticRule::Refract, self.state.fired.contains(&tuple))
    }

    /// The events of a move that is ready.
    pub(crate) fn make(&self, chosen: &Move, now: Millis) -> Vec<Event> {
        match chosen {
            Move::Fire { rule, facts } => self.fire(&self.state.program().rules[*rule], facts, now),
            Move::Continue { firing, block } => self.r#continue(*firing, *block, now),
            Move::Unhandled(failure) if self.state.program().service => {
                self.service_failure(failure)
            }
            Move::Unhandled(failure) => self.auto_fail(failure),
        }
    }

    /// `fire`: a new firing commits the rule's body.
    fn fire(&self, rule: &Rule, ids: &[FactId], now: Millis) -> Vec<Event> {
        self.note(SemanticRule::Fire);
        let facts: Vec<Fact> = ids.iter().map(|id| self.state.facts[id].clone()).collect();
        let firing = self.state.last_firing + 1;
        let block = Block { firing, rule: rule.name.clone(), facts: ids.to_vec(), id: BODY };
        self.commit(block, &rule.body, Scope::new(self.state.program(), &facts), now)
    }

    /// `continue`: an armed block commits with what its firing captured.
    fn r#continue(&self, firing: FiringId, id: BlockId, now: Millis) -> Vec<Event> {
        self.note(SemanticRule::Continue);
        let (scope, rule) = (self.scope_of(firing), self.rule_of(firing));
        let inner = await_at(rule, id).expect("a ready block is one of its rule's");
        let mut outcomes = scope.outcomes.to_vec();
        outcomes.extend(self.state.observation(firing, &inner.trigger).map(|seen| (id, seen)));
        let facts = scope.facts.iter().map(|fact| fact.id).collect();
        let block = Block { firing, rule: rule.name.clone(), facts, id };
        self.commit(block, &inner.body, Scope { outcomes: &outcomes, ..scope }, now)
    }

    /// `auto-fail`: a failure that nothing observes fails the instance.
    fn auto_fail(&self, failure: &Unhandled) -> Vec<Event> {
        self.note(SemanticRule::AutoFail);
        vec![Event::AutoFailed(failure.clone())]
    }

    /// `service-failure`: a service only reports it.
    fn service_failure(&self, failure: &Unhandled) -> Vec<Event> {
        self.note(SemanticRule::ServiceFailure);
        vec![Event::FailureReported(failure.clone())]
    }
}

fn is_urgent(trigger: &Trigger) -> bool {
    matches!(trigger, Trigger::Quiet { .. } | Trigger::Broken { .. } | Trigger::Notice { .. })
}
