//! What each statement of a block means to do, judged against the state before the commit.

use crate::Reference;
use crate::evaluate::Scope;
use crate::state::declared_agent;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{Arm, BlockId, Ending, Expr, Request, Resolve, Site, Statement, Target, Type};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Terminal;
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

pub enum Intent<'a> {
    Records(&'a Text, Value),
    /// Holds the position of the pattern whose fact is to go.
    Consumes(usize),
    Requests {
        request: &'a Request,
        target: Option<Text>,
        input: Value,
        due: Option<Millis>,
    },
    Cancels(&'a [Site]),
    Resolves(&'a Resolve, Value),
    Arms(BlockId),
    Ends(Terminal),
    /// Holds the statement, its subject and its fault.
    Faults(&'a Statement, Text, Fault),
}

impl Reference {
    /// The intents of the statements in order, up to and including the first fault.
    pub(crate) fn intents<'a>(
        &self,
        body: &'a [Statement],
        scope: Scope,
        now: Millis,
    ) -> Vec<Intent<'a>> {
        let mut intents = vec![];
        for statement in body {
            intents.extend(self.intent(statement, scope, now));
            if let Some(Intent::Faults(..)) = intents.last() {
                break;
            }
        }
        intents
    }

    fn intent<'a>(&self, statement: &'a Statement, scope: Scope, now: Millis) -> Vec<Intent<'a>> {
        let (subject, intent) = match statement {
            Statement::Branch(arms) => return self.intents(self.branch(arms, scope), scope, now),
            Statement::Consume(pattern) => return vec![Intent::Consumes(*pattern)],
            Statement::Cancel(sites) => return vec![Intent::Cancels(sites)],
            Statement::Await(inner) => return vec![Intent::Arms(inner.block)],
            Statement::Record { class, fields } => {
                (&**class, self.record_intent(class, fields, scope))
            }
            Statement::Request(request) => {
                (&*request.kind, self.request_intent(request, scope, now))
            }
            Statement::Resolve(resolve) => {
                let value = self.limited(&resolve.value, scope);
                ("resolve", value.map(|value| Intent::Resolves(resolve, value)))
            }
            Statement::Terminal { ending, name, payload } => {
                (&**name, self.terminal(*ending, name, payload, scope).map(Intent::Ends))
            }
        };
        vec![intent.unwrap_or_else(|fault| Intent::Faults(statement, subject.into(), fault))]
    }

    /// `branch`: the statements of the first arm that holds.
    fn branch<'a>(&self, arms: &'a [Arm], scope: Scope) -> &'a [Statement] {
        self.note(SemanticRule::Branch);
        arms.iter().find(|arm| self.holds(&arm.guard, scope)).map_or(&[], |arm| &arm.body)
    }

    fn record_intent<'a>(
        &self,
        class: &'a Text,
        fields: &[(Text, Expr)],
        scope: Scope,
    ) -> Result<Intent<'a>, Fault> {
        let given = self.object(fields, scope)?;
        Ok(Intent::Records(class, self.fit(scope.program, &given, &Type::Class(class.clone()))?))
    }

    fn request_intent<'a>(
        &self,
        request: &'a Request,
        scope: Scope,
        now: Millis,
    ) -> Result<Intent<'a>, Fault> {
        let target = self.target_of(&request.target, scope)?;
        let input = self.limited(&request.input, scope)?;
        Ok(Intent::Requests { request, target, input, due: self.due_time(request, scope, now)? })
    }

    fn target_of(&self, target: &Target, scope: Scope) -> Result<Option<Text>, Fault> {
        Ok(match target {
            Target::None => None,
            Target::Named(name) => Some(name.clone()),
            Target::Agent(name) => {
                Some(declared_agent(scope.program, &self.evaluate(name, scope)?)?.0.clone())
            }
        })
    }

    fn limited(&self, expr: &Expr, scope: Scope) -> Result<Value, Fault> {
        Some(self.evaluate(expr, scope)?).filter(Value::within_limits).ok_or(Fault::TooLarge)
    }

    fn due_time(
        &self,
        request: &Request,
        scope: Scope,
        now: Millis,
    ) -> Result<Option<Millis>, Fault> {
        let Some(due) = &request.due else { return Ok(None) };
        let nanos = match self.evaluate(due, scope)? {
            Value::Duration(delay) => i128::from(now) * NANOS_PER_MILLI + delay.nanos(),
            Value::Time(time) => time.nanos(),
            _ => return Err(Fault::WrongOperand),
        };
        Ok(Some(clock_reading(nanos)))
    }

    /// `terminal`: each one is validated against its contract, though only the first is committed.
    fn terminal(
        &self,
        ending: Ending,
        name: &Text,
        payload: &Expr,
        scope: Scope,
    ) -> Result<Terminal, Fault> {
        let mut contracts = scope.program.contracts(ending).iter();
        let contract = contracts.find(|c| c.name == *name).expect("the IR declares its terminals");
        let payload = self.fit(scope.program, &self.evaluate(payload, scope)?, &contract.ty)?;
        self.note(SemanticRule::Terminal);
        Ok(Terminal { ending, name: name.clone(), payload })
    }
}

/// The first reading of the millisecond clock that is at or after an instant.
fn clock_reading(nanos: i128) -> Millis {
    let millis = (nanos + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI);
    millis.clamp(Millis::MIN.into(), Millis::MAX.into()) as Millis
}

pub fn deadline_of(now: Millis, request: &Request) -> Option<Millis> {
    let deadline = i128::from(now) + i128::from(request.timeout_seconds?) * 1000;
    Some(deadline.try_into().unwrap_or(Millis::MAX))
}
