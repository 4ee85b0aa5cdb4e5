//! A commit: a block's intents are applied all together, or not at all.

use crate::Reference;
use crate::evaluate::Scope;
use crate::intent::{Intent, deadline_of};
use crate::state::rule_named;
use crate::value::equal;
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Fault};
use whip_core::ir::{Request, Site, Statement};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, FiringId, Requested, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

impl Reference {
    pub(crate) fn commit(
        &self,
        block: Block,
        body: &[Statement],
        scope: Scope,
        now: Millis,
    ) -> Vec<Event> {
        let intents = self.intents(body, scope, now);
        let mut commit = Commit {
            block: block.clone(),
            recorded: vec![],
            consumed: vec![],
            requested: vec![],
            armed: vec![],
            terminal: None,
        };
        for intent in &intents {
            match intent {
                Intent::Faults(at, subject, fault) => {
                    return self.discard(block, at, subject.clone(), fault.clone());
                }
                Intent::Records(class, value) => self.record(class, value, &mut commit),
                Intent::Consumes(pattern) => self.consume(&scope.facts[*pattern], &mut commit),
                Intent::Requests { request, target, input, due } => {
                    self.request(request, target, input, *due, now, &mut commit)
                }
                Intent::Arms(block) => commit.armed.push(*block),
                Intent::Ends(first) if commit.terminal.is_none() => {
                    commit.terminal = Some(first.clone())
                }
                Intent::Ends(_) | Intent::Cancels(_) | Intent::Resolves(..) => {}
            }
        }
        commit.consumed.retain(|id| !self.keep(&self.state.facts[id], &intents));
        let ended = commit.terminal.clone().map(|t| Event::Ended { rule: block.rule, terminal: t });
        let mut events = vec![Event::Committed(commit)];
        self.settle_all(intents, block.firing, &mut events);
        events.extend(ended);
        events
    }

    /// `discard`: a fault commits nothing, and uses up the block.
    fn discard(&self, block: Block, at: &Statement, subject: Text, fault: Fault) -> Vec<Event> {
        self.note(SemanticRule::Discard);
        let rule =
            rule_named(self.state.program_at(self.state.epoch_of(block.firing)), &block.rule);
        let statement = rule.and_then(|rule| rule.leaves().position(|it| std::ptr::eq(it, at)));
        vec![Event::Discarded { block, subject, fault, statement: statement.map(|it| it as u32) }]
    }

    /// `record`: new content becomes a new fact.
    fn record(&self, class: &Text, value: &Value, commit: &mut Commit) {
        if !self.record_live(class, value, &commit.recorded) {
            self.note(SemanticRule::Record);
            let id = self.state.last_fact + commit.recorded.len() as u64 + 1;
            commit.recorded.push(Fact { id, name: class.clone(), value: value.clone() });
        }
    }

    /// `record-live`: facts are a set.
    fn record_live(&self, class: &Text, value: &Value, recorded: &[Fact]) -> bool {
        let mut live = self.state.facts.values().chain(recorded);
        self.noting(SemanticRule::RecordLive, live.any(|fact| has_content(fact, class, value)))
    }

    /// `consume`: removes the very fact that was matched.
    fn consume(&self, fact: &Fact, commit: &mut Commit) {
        if !self.consume_gone(fact) && !commit.consumed.contains(&fact.id) {
            self.note(SemanticRule::Consume);
            commit.consumed.push(fact.id);
        }
    }

    /// `consume-gone`: equal content that is live again is another fact.
    fn consume_gone(&self, fact: &Fact) -> bool {
        self.noting(SemanticRule::ConsumeGone, !self.state.facts.contains_key(&fact.id))
    }

    /// `keep`: content that one commit consumes and records stays, as the same fact.
    fn keep(&self, fact: &Fact, intents: &[Intent]) -> bool {
        let again = intents.iter().any(|intent| {
            matches!(intent, Intent::Records(class, value) if has_content(fact, class, value))
        });
        self.noting(SemanticRule::Keep, again)
    }

    /// `request`: queues an effect under a key that only this firing and site can have.
    fn request(
        &self,
        request: &Request,
        target: &Option<Text>,
        input: &Value,
        due: Option<Millis>,
        now: Millis,
        commit: &mut Commit,
    ) {
        self.note(SemanticRule::Request);
        let Commit { block, requested, .. } = commit;
        let earlier =
            self.state.effects_left_out + (self.state.effects.len() + requested.len()) as u64;
        requested.push(Requested {
            id: earlier + 1,
            site: request.site,
            key: self.state.key(block.firing, &block.rule, &block.facts, request.site),
            kind: request.kind.clone(),
            target: target.clone(),
            input: input.clone(),
            due,
            deadline: deadline_of(now, request),
        });
    }

    /// Each `cancel` and `resolve` sees the commit, and the settlements before its own.
    fn settle_all(&self, intents: Vec<Intent>, firing: FiringId, events: &mut Vec<Event>) {
        for intent in intents {
            match intent {
                Intent::Cancels(sites) => self.then(events, |later| later.cancel(firing, sites)),
                Intent::Resolves(resolve, value) => {
                    self.then(events, |later| later.resolve(firing, resolve, value))
                }
                _ => {}
            }
        }
    }

    /// `cancel`: settles the firing's effect, if it is pending.
    fn cancel(&self, firing: FiringId, sites: &[Site]) -> Vec<Event> {
        let Some(effect) = self.state.pending_at(firing, sites) else { return vec![] };
        self.note(SemanticRule::Cancel);
        self.interrupt(effect, Settled::Cancelled, "cancelled by rule")
    }
}

pub fn has_content(fact: &Fact, class: &Text, value: &Value) -> bool {
    fact.name == *class && equal(&fact.value, value)
}
