//! One block, evaluated against the state before it and applied whole or not at all.

use crate::Reference;
use crate::compare::equal;
use crate::effects::{agent_named, deadline_from};
use crate::eval::Scope;
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Fault};
use whip_core::ir::{Arm, Ending, Expr, Request, Resolve, Site, Statement, Target, Type};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Fact, Requested, Terminal};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// A commit being put together.
struct Draft<'a> {
    commit: Commit,
    scope: Scope<'a>,
    now: Millis,
    /// Every content that a `record` gave, new or not.
    contents: Vec<(Text, Value)>,
    settlements: Vec<Settlement<'a>>,
}

/// What a block does to an effect once its commit is applied.
enum Settlement<'a> {
    Cancel(&'a [Site]),
    Resolve(&'a Resolve, Value),
}

/// Whether a statement could be added to the draft.
type Drafted = Result<(), Fault>;

/// A fault, and the subject of the statement that had it.
type Refused = (Text, Fault);

impl Reference {
    pub(crate) fn commit(
        &self,
        block: Block,
        body: &[Statement],
        scope: Scope,
        now: Millis,
    ) -> Vec<Event> {
        let commit = Commit {
            block: block.clone(),
            recorded: vec![],
            consumed: vec![],
            requested: vec![],
            armed: vec![],
            terminal: None,
        };
        let mut draft = Draft { commit, scope, now, contents: vec![], settlements: vec![] };
        if let Err(refused) = self.run(body, &mut draft) {
            return self.discard(block, refused);
        }
        let Draft { mut commit, contents, settlements, .. } = draft;
        commit.consumed.retain(|id| !self.keep(&self.state.facts[id], &contents));
        let ended = commit.terminal.clone().map(|t| Event::Ended { rule: block.rule, terminal: t });
        let mut events = vec![Event::Committed(commit)];
        for settlement in settlements {
            self.then(&mut events, |later| match settlement {
                Settlement::Cancel(sites) => later.cancel(block.firing, sites),
                Settlement::Resolve(resolve, value) => later.resolve(block.firing, resolve, value),
            });
        }
        events.extend(ended);
        events
    }

    fn run<'a>(&self, body: &'a [Statement], draft: &mut Draft<'a>) -> Result<(), Refused> {
        for statement in body {
            match statement {
                Statement::Record { class, fields } => {
                    self.record(class, fields, draft).map_err(|fault| (class.clone(), fault))?
                }
                Statement::Consume(pattern) => self.consume(*pattern, draft),
                Statement::Request(request) => {
                    self.request(request, draft).map_err(|fault| (request.kind.clone(), fault))?
                }
                Statement::Cancel(sites) => draft.settlements.push(Settlement::Cancel(sites)),
                Statement::Resolve(resolve) => {
                    let value = self.limited(&resolve.value, draft.scope);
                    let value = value.map_err(|fault| ("resolve".into(), fault))?;
                    draft.settlements.push(Settlement::Resolve(resolve, value));
                }
                Statement::Await(inner) => draft.commit.armed.push(inner.block),
                Statement::Branch(arms) => self.run(self.branch(arms, draft.scope), draft)?,
                Statement::Terminal { ending, name, payload } => {
                    self.terminal(*ending, name, payload, draft).map_err(|f| (name.clone(), f))?
                }
            }
        }
        Ok(())
    }

    /// `discard`: a fault commits nothing, and uses up the block.
    fn discard(&self, block: Block, (subject, fault): Refused) -> Vec<Event> {
        self.note(SemanticRule::Discard);
        vec![Event::Discarded { block, subject, fault }]
    }

    /// `branch`: the statements of the first arm that holds.
    fn branch<'a>(&self, arms: &'a [Arm], scope: Scope) -> &'a [Statement] {
        self.note(SemanticRule::Branch);
        arms.iter().find(|arm| self.holds(&arm.guard, scope)).map_or(&[], |arm| &arm.body)
    }

    /// `record`: new content becomes a new fact.
    fn record(&self, class: &Text, fields: &[(Text, Expr)], draft: &mut Draft) -> Drafted {
        let given = self.object(fields, draft.scope)?;
        let value = self.fit(draft.scope.program, &given, &Type::Class(class.clone()))?;
        draft.contents.push((class.clone(), value.clone()));
        let recorded = &mut draft.commit.recorded;
        if !self.record_live(class, &value, recorded) {
            self.note(SemanticRule::Record);
            let id = self.state.last_fact + recorded.len() as u64 + 1;
            recorded.push(Fact { id, name: class.clone(), value });
        }
        Ok(())
    }

    /// `record-live`: facts are a set.
    fn record_live(&self, class: &Text, value: &Value, recorded: &[Fact]) -> bool {
        let mut live = self.state.facts.values().chain(recorded);
        self.noting(SemanticRule::RecordLive, live.any(|fact| has_content(fact, class, value)))
    }

    /// `consume`: removes the very fact that was matched.
    fn consume(&self, pattern: usize, draft: &mut Draft) {
        let fact = &draft.scope.facts[pattern];
        if !self.consume_gone(fact) && !draft.commit.consumed.contains(&fact.id) {
            self.note(SemanticRule::Consume);
            draft.commit.consumed.push(fact.id);
        }
    }

    /// `consume-gone`: equal content that is live again is another fact.
    fn consume_gone(&self, fact: &Fact) -> bool {
        self.noting(SemanticRule::ConsumeGone, !self.state.facts.contains_key(&fact.id))
    }

    /// `keep`: content that one commit consumes and records stays, as the same fact.
    fn keep(&self, fact: &Fact, contents: &[(Text, Value)]) -> bool {
        let again = contents.iter().any(|(class, value)| has_content(fact, class, value));
        self.noting(SemanticRule::Keep, again)
    }

    /// `request`: queues an effect under a key that only this firing and site can have.
    fn request(&self, request: &Request, draft: &mut Draft) -> Drafted {
        let eval = |expr| self.eval(expr, draft.scope);
        let target = match &request.target {
            Target::None => None,
            Target::Named(name) => Some(name.clone()),
            Target::Agent(name) => Some(agent_named(draft.scope.program, &eval(name)?)?.0.clone()),
        };
        let input = self.limited(&request.input, draft.scope)?;
        let now = i128::from(draft.now) * NANOS_PER_MILLI;
        let due = match request.due.as_ref().map(eval).transpose()? {
            None => None,
            Some(Value::Duration(delay)) => Some(clock_reading(now + delay.nanos())),
            Some(Value::Time(time)) => Some(clock_reading(time.nanos())),
            Some(_) => return Err(Fault::WrongOperand),
        };
        let deadline = deadline_from(draft.now, request);
        self.note(SemanticRule::Request);
        let Commit { block, requested, .. } = &mut draft.commit;
        requested.push(Requested {
            id: self.state.effects_left_out
                + (self.state.effects.len() + requested.len() + 1) as u64,
            site: request.site,
            key: self.state.key(block.firing, &block.rule, &block.facts, request.site),
            kind: request.kind.clone(),
            target,
            input,
            due,
            deadline,
        });
        Ok(())
    }

    fn limited(&self, expr: &Expr, scope: Scope) -> Result<Value, Fault> {
        Some(self.eval(expr, scope)?).filter(Value::within_limits).ok_or(Fault::TooLarge)
    }

    /// `terminal`: each one is validated, and the first one wins.
    fn terminal(&self, ending: Ending, name: &Text, payload: &Expr, draft: &mut Draft) -> Drafted {
        let mut contracts = draft.scope.program.contracts(ending).iter();
        let contract = contracts.find(|c| c.name == *name).expect("the IR declares its terminals");
        let payload =
            self.fit(draft.scope.program, &self.eval(payload, draft.scope)?, &contract.ty)?;
        self.note(SemanticRule::Terminal);
        draft.commit.terminal.get_or_insert(Terminal { ending, name: name.clone(), payload });
        Ok(())
    }
}

fn has_content(fact: &Fact, class: &Text, value: &Value) -> bool {
    fact.name == *class && equal(&fact.value, value)
}

/// The first reading of the clock at or after an instant.
fn clock_reading(nanos: i128) -> Millis {
    let millis = (nanos + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI);
    millis.clamp(Millis::MIN.into(), Millis::MAX.into()) as Millis
}
