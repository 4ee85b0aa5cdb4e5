//! A `test` block, compiled: what `whip test` sets up, runs and expects.

use crate::Text;
use crate::ir::Program;
use crate::time::Millis;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub workflow: Text,
    pub name: Text,
    /// Or why the test is invalid.
    pub plan: Result<Plan, String>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// Its assertions are the test's predicates, in place of the program's own.
    pub program: Program,
    pub input: Value,
    pub clock: Option<Millis>,
    pub givens: Vec<Given>,
    pub stubs: Vec<Stub>,
    /// With none, until nothing moves.
    pub steps: Option<u64>,
    /// Each with its source text.
    pub expectations: Vec<(Text, Expectation)>,
}

#[derive(Clone, Debug)]
pub enum Given {
    /// A fact or a signal, which fits its class.
    Fact {
        class: Text,
        value: Value,
    },
    /// `fields` are those of a `tracker.file` effect's input.
    Issue {
        tracker: Text,
        fields: Value,
    },
    File {
        store: Text,
        path: Text,
        content: Text,
    },
}

#[derive(Clone, Debug)]
pub struct Stub {
    pub surface: Surface,
    /// The agent or coercion.
    pub name: Text,
    pub answer: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Agent,
    Coerce,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Succeeds,
    Fails,
    /// A coercion's output, or for an agent an object with its `summary`.
    Returns(Value),
}

#[derive(Clone, Debug)]
pub enum Expectation {
    Completed,
    Failed {
        with: Option<Text>,
    },
    /// With no `times`, at least once. `rule` is its name in the IR.
    Fired {
        rule: Text,
        times: Option<u64>,
    },
    /// With no `status`, any. `kind` is spelled as in the IR.
    Effect {
        kind: Text,
        status: Option<Text>,
    },
    NoEffect {
        kind: Text,
    },
    Diagnostic {
        code: Text,
    },
    /// The assertion at this position holds.
    Assertion(usize),
}
