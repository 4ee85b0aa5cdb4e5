//! The oracle, as it follows a binary's commits.
//!
//! A log need not show a move that changes nothing, and one commit may hold several blocks of a
//! firing. So a commit can have several readings, and each is followed.

use super::content::{self, Change};
use super::dry_run::Stage;
use super::log::SeenCommit;
use super::{block_of, differing};
use crate::campaign::gist;
use crate::target::Fault;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use whip_conformance::judge::{Account, applied, links, readiness};
use whip_core::Text;
use whip_core::event::Event;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, Snapshot};
use whip_reference::Move;

/// A bound on the search through the orders in which one commit's blocks could have run.
const MOST_TRIES: usize = 400;

#[derive(Clone)]
pub(super) struct Follower {
    pub stage: Stage,
    /// The oracle's key for each of the binary's effect ids.
    pub keys: BTreeMap<String, Text>,
}

struct Made {
    follower: Follower,
    change: Change,
    events: Vec<Event>,
}

impl Follower {
    /// Each state to which the commit can lead. With none, says what is wrong with it.
    pub fn commit(&self, seen: &SeenCommit) -> Result<Vec<Self>, Fault> {
        let before = self.stage.state();
        let net = seen.net(&content::declared_facts(&before));
        let (mut readings, mut tries) = (vec![], MOST_TRIES);
        for start in self.after_silent_moves() {
            start.search(seen, &before, &net, &mut readings, &mut tries);
        }
        if net.is_empty() {
            readings.push(self.clone());
        }
        if readings.is_empty() { Err(self.explain(seen, &net)) } else { Ok(readings) }
    }

    /// Once a step is over, nothing that can be seen may be ready.
    pub fn rest(&self) -> Result<Self, Fault> {
        let last = self.after_silent_moves().last().expect("it starts with this one");
        let Some(left) = last.stage.oracle.allowed().into_iter().next() else { return Ok(last) };
        let Made { change, events, .. } = last.make(&left, &last.stage.state());
        let (symptom, report) = change.against(&Change::default()).expect("it is not silent");
        let rule = block_of(&events).map(|block| block.rule.to_string());
        let what = match left {
            Move::Fire { .. } => "firing",
            Move::Continue { .. } => "continuation",
            Move::Unhandled(_) => "failure",
        };
        let place = rule.as_ref().map_or(String::new(), |rule| format!(" of `{rule}`"));
        let why = match &left {
            Move::Fire { rule, facts } => {
                let rule = &last.stage.program.rules[*rule];
                let Account { text, rules } = readiness(&last.stage.oracle, rule, facts).1;
                format!("\nit must fire {text}{}", links(rules))
            }
            Move::Continue { .. } => links([SemanticRule::Continue]),
            Move::Unhandled(_) => links([SemanticRule::AutoFail]),
        };
        let report = format!("`step` leaves a {what}{place} ready: {report}{why}");
        Err(Fault { rule, ..differing((format!("left-{what}.{symptom}"), report)) })
    }

    fn make(&self, chosen: &Move, since: &Snapshot) -> Made {
        let (mut follower, mut events) = (self.clone(), vec![]);
        follower.stage.oracle.follow(chosen, self.stage.now, &mut events);
        let change = Change::between(&self.stage.program, since, &follower.stage.state());
        Made { follower, change, events }
    }

    /// This state, and each that follows as the oracle makes one more move that changes nothing.
    fn after_silent_moves(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), |last| {
            let (state, allowed) = (last.stage.state(), last.stage.oracle.allowed());
            let mut made = allowed.iter().map(|chosen| last.make(chosen, &state));
            made.find(|it| it.change.is_empty()).map(|it| it.follower)
        })
    }

    fn search(
        &self,
        seen: &SeenCommit,
        before: &Snapshot,
        net: &Change,
        readings: &mut Vec<Self>,
        tries: &mut usize,
    ) {
        for chosen in self.moves_like(seen) {
            let Some(left) = tries.checked_sub(1) else { return };
            *tries = left;
            let Made { follower, change, .. } = self.make(&chosen, before);
            if change == *net {
                readings.push(follower.with_keys(seen, before));
            } else if change.is_part_of(net) {
                follower.search(seen, before, net, readings, tries);
            }
        }
    }

    fn with_keys(mut self, seen: &SeenCommit, before: &Snapshot) -> Self {
        let (state, mut theirs) = (self.stage.state(), seen.effects.clone());
        for ours in content::listed(&self.stage.program, &state.effects[before.effects.len()..]) {
            let at = theirs.iter().position(|it| it.1 == content::requested_by(ours));
            let (id, _) = theirs.remove(at.expect("the two commits are equal"));
            self.keys.insert(id, ours.request.key.clone());
        }
        self
    }

    /// The allowed moves of the commit's rule on the commit's facts.
    fn moves_like(&self, seen: &SeenCommit) -> Vec<Move> {
        let (state, rules) = (self.stage.state(), &self.stage.program.rules);
        let is_named = |name: &str| seen.rule.as_deref() == Some(name);
        // A table's commit has a name of the implementation's own.
        let is_table =
            seen.rule.is_some() && !rules.iter().any(|it| !it.table && is_named(&it.name));
        let is_like = |chosen: &Move| match chosen {
            Move::Unhandled(_) => seen.rule.is_none(),
            Move::Fire { rule, .. } if rules[*rule].table => is_table,
            Move::Fire { rule, facts } => {
                let live = |id| state.facts.iter().find(|fact| fact.id == id);
                is_named(&rules[*rule].name)
                    && self.matched(seen, facts.iter().copied().filter_map(live))
            }
            Move::Continue { firing, .. } => (state.firings.iter()).any(|it| {
                it.id == *firing && is_named(&it.rule) && self.matched(seen, it.facts.iter())
            }),
        };
        self.stage.oracle.allowed().into_iter().filter(is_like).collect()
    }

    /// Whether these are the commit's facts, in order. An outcome is known by its effect.
    fn matched<'a>(&self, seen: &SeenCommit, facts: impl Iterator<Item = &'a Fact>) -> bool {
        let identity = |name: &str, value: &Json| match &value["effect_id"] {
            Json::String(id) if !content::is_declared(name) => {
                json!(self.keys.get(id).map_or(&**id, |key| key))
            }
            _ => content::fact(name, value),
        };
        let mut theirs = seen.matched.iter().map(|(name, value)| identity(name, value));
        let mut ours = facts.map(|fact| identity(&fact.name, &fact.value.to_plain()));
        // A log may list more, such as the agent of an `is available`.
        ours.all(|ours| theirs.any(|theirs| theirs == ours))
    }

    /// The guard that forbids a commit, if its facts are live and one does.
    fn false_guard(&self, seen: &SeenCommit) -> Option<String> {
        let (state, mut theirs) = (self.stage.state(), seen.matched.iter());
        let rule =
            self.stage.program.rules.iter().find(|it| seen.rule.as_deref() == Some(&it.name))?;
        let ids = rule.patterns.iter().map(|pattern| {
            let (name, value) = theirs.find(|(name, _)| **name == *pattern.fact)?;
            let is_it = |it: &&Fact| {
                content::fact(&it.name, &it.value.to_plain()) == content::fact(name, value)
            };
            state.facts.iter().find(is_it).map(|fact| fact.id)
        });
        let ids: Vec<_> = ids.collect::<Option<_>>()?;
        let (is_ready, Account { text, rules }) = readiness(&self.stage.oracle, rule, &ids);
        (!is_ready).then(|| format!("\nit must not fire {text}{}", links(rules)))
    }

    fn explain(&self, seen: &SeenCommit, net: &Change) -> Fault {
        let before = self.stage.state();
        let tried = self.after_silent_moves().flat_map(|start| {
            start.moves_like(seen).iter().map(|it| start.make(it, &before)).collect::<Vec<_>>()
        });
        let is_discard = |made: &Made| matches!(made.events[..], [Event::Discarded { .. }]);
        // A block that the commit holds in full is not the one to blame.
        let nearest =
            tried.min_by_key(|made| (!is_discard(made) && made.change.is_part_of(net)) as u8);
        let (extra, what) = Change::default().against(net).expect("an empty commit is allowed");
        let (symptom, report) = match nearest {
            Some(Made { events, change, follower }) => match &events[..] {
                [Event::Discarded { fault, .. }] => (
                    format!("kept-fault.{}", gist(&fault.to_string())),
                    format!("it must commit nothing ({fault}), so {what}")
                        + &links([SemanticRule::Discard]),
                ),
                _ => {
                    let (symptom, report) = change.against(net).unwrap_or((extra, what));
                    (symptom, report + &links(applied(&self.stage.oracle, &follower.stage.oracle)))
                }
            },
            None => (
                format!("not-ready.{extra}"),
                format!("it is not ready on these facts, or not first, so {what}")
                    + &self.false_guard(seen).unwrap_or_else(|| links([SemanticRule::Priority])),
            ),
        };
        let place = seen.rule.as_ref().map_or(String::new(), |it| format!("a commit of `{it}`: "));
        Fault { rule: seen.rule.clone(), ..differing((symptom, place + &report)) }
    }
}
