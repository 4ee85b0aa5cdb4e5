//! Which moves are ready, and in what order.

use crate::Reference;
use crate::eval::Scope;
use crate::state::{await_at, outcome_of};
use whip_core::event::{Block, Event, Unhandled};
use whip_core::ir::{BODY, BlockId, Pattern, Predicate, Rule, Trigger};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, Fact, FactId, FiringId, Settled, Tuple};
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

    fn rule_of(&self, firing: FiringId) -> &Rule {
        self.state.rule_of(firing).expect("the fold takes in only its programs' firings")
    }

    fn continuations(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        let firings =
            self.state.firings.values().filter(move |firing| self.heir_of(firing.id) == heir);
        firings.flat_map(move |firing| {
            let rule = self.rule_of(firing.id);
            let armed = rule.awaits().filter(|inner| firing.armed.contains(&inner.block));
            let ready = armed.filter(|inner| match &inner.trigger {
                Trigger::Outcome { sites, predicate } => {
                    let outcome = self.state.effect_at(firing.id, sites).and_then(outcome_of);
                    outcome.is_some_and(|outcome| takes(*predicate, outcome.status))
                }
                Trigger::UnhandledFailure => self.on_failure(rule, firing.id),
            });
            ready.map(move |inner| Move::Continue { firing: firing.id, block: inner.block })
        })
    }

    /// `continue`: an armed block commits with what its firing captured.
    fn r#continue(&self, firing: FiringId, id: BlockId, now: Millis) -> Vec<Event> {
        self.note(SemanticRule::Continue);
        let (captured, rule) = (&self.state.firings[&firing], self.rule_of(firing));
        let inner = await_at(rule, id).expect("a ready block is one of its rule's");
        let mut outcomes = captured.observed.clone();
        if let Trigger::Outcome { sites, .. } = &inner.trigger {
            let outcome = self.state.effect_at(firing, sites).and_then(outcome_of);
            outcomes.extend(outcome.map(|outcome| (id, outcome.clone())));
        }
        let facts = captured.facts.iter().map(|fact| fact.id).collect();
        let block = Block { firing, rule: rule.name.clone(), facts, id };
        let scope =
            Scope { outcomes: &outcomes, ..Scope::new(self.keep_version(firing), &captured.facts) };
        self.commit(block, &inner.body, scope, now)
    }

    /// `on-failure`: ready once an effect of the firing has ended badly with no block for that.
    fn on_failure(&self, rule: &Rule, firing: FiringId) -> bool {
        let own = self.state.effects.values().filter(|effect| effect.firing == firing);
        let mut causes = own.filter_map(|effect| unmatched(rule, effect));
        self.noting(SemanticRule::OnFailure, causes.any(|status| status != Settled::Completed))
    }

    fn unhandled(&self, heir: Option<&str>) -> impl Iterator<Item = Move> {
        let own =
            self.state.effects.values().filter(move |effect| self.heir_of(effect.firing) == heir);
        own.filter(|effect| !effect.reported).filter_map(|effect| {
            let rule = self.rule_of(effect.firing);
            let rescued = rule.awaits().any(|inner| inner.trigger == Trigger::UnhandledFailure);
            let status = unmatched(rule, effect)?;
            let binding = self.request_of(effect).binding.clone()?;
            let failure =
                Unhandled { effect: effect.request.id, rule: rule.name.clone(), binding, status };
            (!rescued && matches!(status, Settled::Failed | Settled::TimedOut))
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

fn takes(predicate: Predicate, status: Settled) -> bool {
    match predicate {
        Predicate::Succeeds => status == Settled::Completed,
        Predicate::Fails => status == Settled::Failed,
        Predicate::TimesOut => status == Settled::TimedOut,
        Predicate::Cancelled => status == Settled::Cancelled,
        Predicate::Completes => true,
    }
}

/// How the effect settled, if no `after` in the rule's text takes that outcome.
fn unmatched(rule: &Rule, effect: &Effect) -> Option<Settled> {
    let status = outcome_of(effect)?.status;
    let matched = rule.awaits().any(|inner| match &inner.trigger {
        Trigger::Outcome { sites, predicate } => {
            sites.contains(&effect.request.site) && takes(*predicate, status)
        }
        Trigger::UnhandledFailure => false,
    });
    (!matched).then_some(status)
}
