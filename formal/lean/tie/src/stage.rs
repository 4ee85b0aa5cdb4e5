//! A program and commands that make a kernel show the values of expressions.
//!
//! Each expression is the input of a request in an `after` block of its own, so its value is in a
//! `committed` event or its fault in a `discarded` one. It can read an `Item` as fact 0, a `Point`
//! as fact 1, its block's outcome, more of both classes, an input, and two turns.

use crate::certify;
use crate::driver::Driver;
use crate::run::{events, on_both};
use crate::values::Kind;
use serde_json::{Value as Json, from_value, json};
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::event::Fault;
use whip_core::ir::{BlockId, Expr, IR_VERSION};
use whip_core::value::Value;
use whip_core::{Command, Event, Program};

/// The block of the `after` that is around every expression.
pub const OUTCOME: u32 = 1;

/// An input, which is an int or absent.
pub const INPUT: &str = "limit";

/// The optional fields of an `Item`.
pub const FIELDS: [(&str, Kind); 5] = [
    ("f", Kind::Float),
    ("s", Kind::String),
    ("t", Kind::Time),
    ("d", Kind::Duration),
    ("b", Kind::Bool),
];

/// What an expression gave on both sides.
pub struct Evaluated {
    pub result: Result<Value, Fault>,
    /// Whether Lean's checker finds no risk in it.
    pub is_sure: bool,
}

pub struct Stage {
    commands: Vec<Command>,
}

impl Stage {
    pub fn new(dice: &mut Dice) -> Self {
        let input = Value::object([(INPUT, dice.pick(&[Kind::Int, Kind::Null]).any(dice))]);
        let start =
            json!({ "command": "start", "instance": "tie", "version": "1", "input": input });
        let mut commands = vec![start];
        for key in 0..dice.within(2..7) {
            let (class, value) =
                if key % 3 == 1 { ("Point", point(dice)) } else { ("Item", item(dice)) };
            let key = key.to_string();
            commands
                .push(json!({ "command": "admit", "class": class, "value": value, "key": key }));
        }
        let status = dice.pick(&["completed", "failed", "timed_out", "cancelled"]);
        let outcome = json!({ "status": status, "summary": Kind::String.any(dice) });
        commands.extend([
            json!({ "command": "step", "now": 0, "limit": 1 }),
            json!({ "command": "claim", "effect": 1, "now": 0, "provider": "p", "worker": "w" }),
            json!({ "command": "settle", "effect": 1, "attempt": 1, "outcome": outcome }),
            json!({ "command": "step", "now": 0, "limit": 0 }),
        ]);
        Self { commands: from_value(commands.into()).expect("these are commands") }
    }

    /// On a disagreement, names the smallest part of an expression that shows it alone.
    pub fn evaluate(&self, lean: &mut Driver, all: &[Expr]) -> Result<Vec<Evaluated>, String> {
        self.compare(lean, all).map_err(|mut report| {
            let (mut suspects, mut culprit): (Vec<_>, _) = (all.iter().collect(), None);
            while let Some(suspect) = suspects.pop() {
                let alone = std::slice::from_ref(suspect);
                if program(alone).validate().is_ok()
                    && let Err(smaller) = self.compare(lean, alone)
                {
                    (report, culprit, suspects) = (smaller, Some(suspect), suspect.operands());
                }
            }
            format!("{report}\nexpression: {:.2000}", json!(culprit).to_string())
        })
    }

    fn compare(&self, lean: &mut Driver, all: &[Expr]) -> Result<Vec<Evaluated>, String> {
        let staged = Arc::new(program(all));
        staged.validate().map_err(|error| error.to_string())?;
        let answers = on_both(lean, &staged, &self.commands)?;
        let verdict = certify::compare(lean, &staged, &staged.children)?;
        verdict.require_accepted()?;
        let listed = verdict.warnings;
        // The two turns come first, and then each block has one action.
        let risks_in =
            |block: BlockId| listed.iter().filter(move |it| it.position == block as usize);
        let mut evaluated = vec![];
        for event in events(&answers) {
            let (block, result) = match event {
                Event::Committed(commit) if commit.block.id > OUTCOME => {
                    (commit.block.id, Ok(commit.requested[0].input.clone()))
                }
                Event::Discarded { block, fault, .. } if block.id > OUTCOME => {
                    (block.id, Err(fault.clone().bare()))
                }
                _ => continue,
            };
            let risk = result.as_ref().err().and_then(certify::risk_of);
            if risk.is_some_and(|risk| risks_in(block).all(|listed| listed.risk != risk)) {
                return Err(format!("Rust has a fault that Lean does not list: {result:?}"));
            }
            evaluated.push(Evaluated { result, is_sure: risks_in(block).next().is_none() });
        }
        if evaluated.len() != all.len() {
            return Err(format!("{} results for {} expressions", evaluated.len(), all.len()));
        }
        Ok(evaluated)
    }
}

fn point(dice: &mut Dice) -> Value {
    let y = dice.pick(&[Kind::Int, Kind::Null]).any(dice);
    Value::object([("x", Kind::Float.any(dice)), ("y", y)])
}

fn item(dice: &mut Dice) -> Value {
    let mut fields = vec![("n", Kind::Int.any(dice)), ("mode", Value::string("b"))];
    if dice.chance(50) {
        fields.extend([("mode", Value::string("a")), ("point", point(dice))]);
    }
    for (name, kind) in FIELDS {
        fields.push((name, dice.pick(&[kind, kind, kind, Kind::Null]).any(dice)));
    }
    Value::object(fields)
}

fn program(expressions: &[Expr]) -> Program {
    let request = |site: u32, kind: &str, target: Json, input: &Expr| {
        json!({ "request": {
            "site": site, "kind": kind, "target": target, "input": input, "output": "null",
            "family": { "prefix": format!("agent.{kind}"), "success": "completed" }, "requires": [],
        }})
    };
    let turn = |site, agent: &str| {
        let target = json!({ "agent": { "constant": agent } });
        request(site, "turn", target, &Expr::Constant(Value::Null))
    };
    let after = |block: u32, body: Vec<Json>| {
        let trigger = json!({ "outcome": { "sites": [0], "predicate": "completes" } });
        json!({ "await": { "block": block, "trigger": trigger, "body": body } })
    };
    let probes = expressions.iter().zip(2..).map(|(expression, number)| {
        after(number, vec![request(number, "probe", json!("none"), expression)])
    });
    let agent = |profile: &str, capacity: u64| {
        json!({
            "provider": "p", "profile": profile, "capacity": capacity, "options": {},
            "capabilities": [], "skills": [], "requires": [], "tools": [],
        })
    };
    let program = json!({
        "ir_version": IR_VERSION, "workflow": "Stage", "service": true,
        "classes": classes(),
        "enums": { "Shape": [
            { "name": "Dot" },
            { "name": "Box", "fields": [{ "name": "w", "type": "float" }] },
        ]},
        "agents": { "a": agent("z", 1), "b": agent("é", 1), "ab": agent("z", 2) },
        "inputs": [{ "name": INPUT, "type": { "union": ["int", "null"] } }],
        "outputs": [], "failures": [], "assertions": [],
        "rules": [{
            "name": "probe", "patterns": [{ "fact": "Item" }, { "fact": "Point" }], "guards": [],
            "body": [turn(0, "a"), turn(1, "b"), after(OUTCOME, probes.collect())],
        }],
    });
    from_value(program).expect("this is a program")
}

fn classes() -> Json {
    let optional =
        |name: &str, ty: &str| json!({ "name": name, "type": { "union": [ty, "null"] } });
    let when = json!({ "field": "mode", "literal": "a" });
    json!({
        "Point": { "fields": [{ "name": "x", "type": "float" }, optional("y", "int")] },
        "Item": { "fields": [
            { "name": "n", "type": "int" },
            { "name": "mode", "type": { "union": [{ "literal": "a" }, { "literal": "b" }] } },
            { "name": "point", "type": { "class": "Point" }, "when": when },
            optional("f", "float"), optional("s", "string"), optional("t", "time"),
            optional("d", "duration"), optional("b", "bool"),
        ]},
    })
}
