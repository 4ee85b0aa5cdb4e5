//! Which moves are ready, and in what order.

use crate::Reference;
use crate::eval::Scope;
use crate::state::await_at;
use whip_core::event::{Block, Event, Unhandled};
use whip_core::ir::{BODY, BlockId, Pattern, Rule, Trigger};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, FactId, Firing, FiringId, Tuple};
use whip_core::time::Millis;

/// One thing that a step can do. `rule` is a position in the active program's rules.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Continue { firing: FiringId, block: BlockId },
    Unhandled(Unhandled),
    Fire { rule: usize, facts: Vec<FactId> },
}

impl Reference {
    /// `priority`: the moves of the first rule that has any, in the order that we prefer.
    pub(crate) fn priority(&self) -> impl Iterator<Item = Move> {
        let rules = &self.state.program().rules;
        // `None` stands for the rules that revisions have removed.
        let ranks = [None].into_iter().chain((0..rules.len()).map(Some));
        let moves_of = |rank: Option<usize>| {
            let heir = rank.map(|position| &*rules[position].name);
            let tuples = rank.into_iter().flat_map(|position| self.ready(position));
            let mut moves =
                self.continuations(heir).chain(self.unhandled(heir)).chain(tuples).peekable();
            moves.peek()?;
            self.note(SemanticRule::Priority);
            Some(moves)
        };
        self.hold().ok().and_then(|()| { ranks }.find_map(moves_of)).into_iter().flatten()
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

    fn ready(&self, position: usize) -> impl Iterator<Item = Move> {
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

    /// `fire`: a new firing commits the rule's body.
    fn fire(&self, rule: &Rule, ids: &[FactId], now: Millis) -> Vec<Event> {
        self.note(SemanticRule::Fire);
        let facts: Vec<Fact> = ids.iter().map(|id| self.state.facts[id].clone()).collect();
        let firing = self.state.last_firing + 1;
        let block = Block { firing, rule: rule.name.clone(), facts: ids.to_vec(), id: BODY };
        self.commit(block, &rule.body, Scope::new(self.state.program(), &facts), now)
    }

    pub(crate) fn rule_of(&self, firing: FiringId) -> &Rule {
        self.state.rule_of(firing).expect("the fold takes in only its programs' firings")
    }

    /// What the blocks of a kept firing read.
    pub(crate) fn scope_of(&self, firing: FiringId) -> Scope<'_> {
        let Firing { facts, observed, .. } = &self.state.firings[&firing];
        Scope { firing, outcomes: observed, ..Scope::new(self.keep_version(firing), facts) }
    }

    fn continuations(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        let armed = self.state.firings.values().filter(|firing| !firing.armed.is_empty());
        armed.filter(move |firing| self.heir_of(firing.id) == heir).flat_map(|firing| {
            let ready = self.ready_blocks(firing).into_iter();
            ready.map(|block| Move::Continue { firing: firing.id, block })
        })
    }

    /// `continue`: an armed block commits with what its firing captured.
    fn r#continue(&self, firing: FiringId, id: BlockId, now: Millis) -> Vec<Event> {
        self.note(SemanticRule::Continue);
        let (scope, rule) = (self.scope_of(firing), self.rule_of(firing));
        let inner = await_at(rule, id).expect("a ready block is one of its rule's");
        let mut outcomes = scope.outcomes.to_vec();
        outcomes.extend(self.state.sighting(firing, &inner.trigger).map(|seen| (id, seen)));
        let facts = scope.facts.iter().map(|fact| fact.id).collect();
        let block = Block { firing, rule: rule.name.clone(), facts, id };
        self.commit(block, &inner.body, Scope { outcomes: &outcomes, ..scope }, now)
    }

    fn unhandled(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        self.state.effects.values().filter(|it| !it.reported).filter_map(move |effect| {
            let status = self.unanswered(effect).filter(|_| self.heir_of(effect.firing) == heir)?;
            let rule = self.rule_of(effect.firing);
            let rescued = rule.awaits().any(|inner| inner.trigger == Trigger::UnhandledFailure);
            let binding = self.request_of(effect).binding.clone()?;
            let failure =
                Unhandled { effect: effect.request.id, rule: rule.name.clone(), binding, status };
            (!rescued && !self.state.firings[&effect.firing].cancelled)
                .then_some(Move::Unhandled(failure))
        })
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
