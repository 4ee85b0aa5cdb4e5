//! Random valid IR, dense in scopes, regions and notices, and in shapes that no lowering makes.

use crate::Dice;
use crate::ir::*;
use whip_core::ir::CompareOp::{Equal, Greater, Less, NotEqual};
use whip_core::ir::Predicate::{Cancelled, Completes, Fails, Succeeds, TimesOut};
use whip_core::ir::{
    ArithmeticOp, Arm, BlockId, Expr, Fold, Program, Query, Rule, Site, Source, Statement, Target,
    Trigger,
};
use whip_core::value::Value;

pub const NOTICES: [&str; 2] = ["m", "n"];

pub fn random_program(dice: &mut Dice) -> Program {
    let first = dice.below(2);
    let rules = (first..=first + dice.below(2)).map(|number| random_rule(dice, number));
    let mut program = program_of(rules.collect());
    program.agents.values_mut().for_each(|agent| agent.capacity = dice.pick(&[1, 2, 4]));
    program
}

fn random_rule(dice: &mut Dice, number: usize) -> Rule {
    let classes = dice.pick(&[&["A"][..], &["A"], &["B"], &["A", "B"], &["A", "A"]]);
    let last = classes.len() - 1;
    let guards = [
        compare(k_of(0), Greater, int(0)),
        compare(k_of(0), Equal, k_of(last)),
        is_zero(count("C", Some((Equal, k_of(last))))),
    ];
    let guards = guards.into_iter().filter(|_| dice.below(3) == 0).collect();
    let sites = 1 + dice.below(4) as Site;
    let mut writer = Writer { dice, sites, requested: 0, blocks: 0, outcomes: vec![] };
    let mut body = vec![writer.request()];
    body.extend(writer.statements(0));
    while writer.requested < sites {
        body.push(writer.request());
    }
    if writer.dice.below(5) == 0 {
        body.push(writer.block(Trigger::UnhandledFailure, 1));
    }
    rule(&format!("r{number}"), classes, guards, body)
}

struct Writer<'a> {
    dice: &'a mut Dice,
    /// How many requests the rule will have, and has so far.
    sites: Site,
    requested: Site,
    blocks: BlockId,
    outcomes: Vec<BlockId>,
}

impl Writer<'_> {
    fn site(&mut self) -> Site {
        self.dice.below(self.sites as usize) as Site
    }

    fn some_sites(&mut self) -> Vec<Site> {
        (0..self.dice.pick(&[1, 1, 2])).map(|_| self.site()).collect()
    }

    fn value(&mut self) -> Expr {
        match (self.dice.below(6), self.outcomes.is_empty()) {
            (0, _) => int(self.dice.below(3) as i64),
            (1, _) => field(Expr::Effect(self.some_sites()), self.dice.pick(&["status", "value"])),
            (2 | 3, false) => field(Expr::Outcome(self.dice.pick(&self.outcomes)), "value"),
            _ => k_of(0),
        }
    }

    fn query(&mut self) -> Expr {
        let filter = (self.dice.pick(&[Equal, Equal, Less, NotEqual]), self.value());
        count(self.dice.pick(&CLASSES), Some(filter).filter(|_| self.dice.below(4) > 0))
    }

    fn aggregate(&mut self) -> Expr {
        let query = self.query().query().expect("it is a count").clone();
        let fold = self.dice.pick(&[Fold::Sum(Value::Int(0)), Fold::Min, Fold::Max]);
        let own = field(Expr::Row(0), "k");
        let value = match self.dice.below(3) {
            0 => Expr::Arithmetic(ArithmeticOp::Remainder, self.value().into(), own.into()),
            _ => own,
        };
        Expr::Aggregate(fold, query.into(), value.into())
    }

    fn condition(&mut self) -> Expr {
        let status = text(self.dice.pick(&["running", "completed", "failed", "blocked"]));
        match self.dice.below(12) {
            10 | 11 => {
                compare(self.aggregate(), self.dice.pick(&[Equal, Less, Greater]), self.value())
            }
            0 | 1 => is_zero(self.query()),
            2 => compare(self.query(), Greater, int(0)),
            3 => compare(self.query(), Less, int(3)),
            4 => compare(field(Expr::Effect(self.some_sites()), "status"), NotEqual, status),
            5 => Expr::Available(text("helper").into()),
            6 => {
                let filter = Some(compare(field(Expr::Row(0), "status"), Equal, status));
                is_zero(Expr::Count(
                    Query { source: Source::Effects("work".into()), filter }.into(),
                ))
            }
            7 => Expr::And(vec![self.condition(), self.condition()]),
            8 => {
                let parts = [(); 2].map(|()| Expr::Not(self.condition().into()));
                Expr::Not(Expr::Or(parts.into()).into())
            }
            _ => compare(self.value(), Less, int(2)),
        }
    }

    fn request(&mut self) -> Statement {
        self.requested += 1;
        request(self.requested - 1, |request| {
            request.internal = self.dice.below(3) == 0;
            request.binding.take_if(|_| self.dice.below(3) == 0);
            request.timeout_seconds = self.dice.pick(&[None, None, Some(1)]);
            request.rows = (self.dice.below(2) == 0).then(|| self.query());
            request.target =
                self.dice.pick(&[Target::None, Target::None, Target::Agent(text("helper"))]);
        })
    }

    fn trigger(&mut self) -> Trigger {
        match self.dice.below(7) {
            0 => {
                Trigger::Notice { sites: self.some_sites(), name: self.dice.pick(&NOTICES).into() }
            }
            1 | 2 => {
                let [site, block] = [2, 3].map(|bound| self.dice.below(bound) as u32);
                let [sites, blocks] = [6, 9].map(|bound| self.dice.below(bound) as u32);
                Trigger::Quiet { sites: site..sites, blocks: block..blocks }
            }
            3 | 4 => Trigger::Broken { site: self.site(), condition: self.condition() },
            _ => {
                let predicate = self.dice.pick(&[Succeeds, Completes, Fails, TimesOut, Cancelled]);
                Trigger::Outcome { sites: self.some_sites(), predicate }
            }
        }
    }

    fn block(&mut self, trigger: Trigger, depth: usize) -> Statement {
        self.blocks += 1;
        let (block, around) = (self.blocks, self.outcomes.len());
        if matches!(trigger, Trigger::Outcome { .. } | Trigger::Notice { .. }) {
            self.outcomes.push(block);
        }
        let body = self.statements(depth + 1);
        self.outcomes.truncate(around);
        on(block, trigger, body)
    }

    fn statements(&mut self, depth: usize) -> Vec<Statement> {
        let length = if depth == 0 { 3 + self.dice.below(4) } else { self.dice.below(4) };
        (0..length).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        match self.dice.below(if depth == 0 { 24 } else { 14 }) {
            0..=2 if self.requested < self.sites => self.request(),
            3 => Statement::Cancel(self.some_sites()),
            4 | 5 => {
                let value = self.value();
                let explained = Expr::Object(vec![("summary".into(), value.clone())]);
                let faulty = Expr::Not(value.clone().into());
                let value = self.dice.pick(&[value.clone(), value, explained, faulty]);
                resolve(self.site(), self.dice.below(2) == 0, value)
            }
            6 => Statement::Consume(0),
            7 if depth < 3 => Statement::Branch(vec![Arm {
                guard: self.condition(),
                body: self.statements(depth + 1),
            }]),
            10.. if depth < 3 => {
                let trigger = self.trigger();
                self.block(trigger, depth)
            }
            _ => record("C", self.value()),
        }
    }
}
