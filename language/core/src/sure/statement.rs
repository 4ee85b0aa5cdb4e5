//! The places of a rule: its statements, each with what is known there.

use super::blame::Culprit;
use super::context::{Context, Memory};
use super::given::{Given, RuleTyping, SiteTyping};
use super::types::{Member, Type};
use super::{Risk, RiskKind};
use crate::Text;
use crate::ir::{Await, Expr, Request, Resolve, Rule, Statement, Target, Trigger};

pub(super) struct Checker<'a, 'p, 'w> {
    pub given: &'a Given<'p, 'w>,
    pub typing: RuleTyping,
    pub context: Context,
    /// The trigger of each block from 1.
    pub triggers: Vec<&'p Trigger>,
    /// The rows of the enclosing queries.
    pub rows: Vec<Type>,
    /// Those of the statement in hand.
    pub found: Vec<(RiskKind, Culprit)>,
    /// What was known at each request so far.
    requests: Vec<Memory>,
    rule: &'p Text,
    /// How many statements have been met.
    statements: usize,
    risks: &'a mut Vec<Risk>,
}

pub(super) fn check_rule<'p>(
    rule: &'p Rule,
    given: &mut Given<'p, '_>,
    risks: &mut Vec<Risk>,
) -> RuleTyping {
    let sites = rule.requests().map(|request| given.site(request)).collect();
    let patterns = rule.patterns.iter().map(|pattern| given.fact(&pattern.fact)).collect();
    let mut checker = Checker {
        given,
        typing: RuleTyping { patterns, sites },
        context: Context::default(),
        triggers: rule.awaits().map(|inner| &inner.trigger).collect(),
        rows: Vec::new(),
        found: Vec::new(),
        requests: Vec::new(),
        rule: &rule.name,
        statements: 0,
        risks,
    };
    // `scope-rule`.
    rule.guards.iter().for_each(|guard| checker.context.holds(guard));
    checker.block(&rule.body);
    checker.typing
}

impl Checker<'_, '_, '_> {
    /// Runs `inner`, and then forgets the atoms that it added.
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.context.mark();
        let result = inner(self);
        self.context.rewind(mark);
        result
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            let position = self.statements;
            self.statements += 1;
            self.statement(statement);
            for (kind, culprit) in self.found.drain(..) {
                self.risks.push(Risk {
                    rule: self.rule.clone(),
                    statement: position,
                    kind,
                    culprit,
                });
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            // `place-record`.
            Statement::Record { class, fields } => {
                let (ty, wanted) = (self.object(fields), Member::Class(class.clone()).into());
                if !self.given.classes.fits(&ty, &wanted) {
                    self.blame_fields(fields, &ty, &wanted);
                }
            }
            // `place-terminal`.
            Statement::Terminal { ending, name, payload } => {
                let mut contracts = self.given.program.contracts(*ending).iter();
                let contract = contracts.find(|it| it.name == *name).expect("the IR is valid");
                self.check_fit(payload, &self.given.convert(&contract.ty));
            }
            Statement::Request(request) => self.request(request),
            // A scope is read only below all that resolve it.
            Statement::Resolve(Resolve { site, fails, value }) => {
                let ty = self.type_of(value);
                let SiteTyping { success, failure, .. } = &mut self.typing.sites[*site as usize];
                if *fails { failure.add(&self.given.rejection(&ty)) } else { success.add(&ty) }
            }
            // `scope-arm`.
            Statement::Branch(arms) => self.scoped(|this| {
                for arm in arms {
                    this.scoped(|this| {
                        this.context.holds(&arm.guard);
                        this.block(&arm.body);
                    });
                    this.context.fails(&arm.guard);
                }
            }),
            Statement::Await(Await { trigger, body, .. }) => self.scoped(|this| {
                let sites = match trigger {
                    Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => &sites[..],
                    _ => &[],
                };
                let requests: Option<Vec<_>> =
                    sites.iter().map(|site| this.requests.get(*site as usize)).collect();
                this.context.advance(&requests.unwrap_or_default());
                this.block(body);
            }),
            Statement::Consume(_) | Statement::Cancel(_) => {}
        }
    }

    fn request(&mut self, request: &Request) {
        if let Target::Agent(agent) = &request.target {
            self.check_agent(agent);
        }
        self.type_of(&request.input);
        // `place-due`.
        if let Some(due) = &request.due {
            self.operand(due, "a time or a duration", |it| {
                matches!(it, Member::Time | Member::Duration)
            });
        }
        self.requests.push(self.context.remember());
    }

    /// `place-agent`.
    pub fn check_agent(&mut self, agent: &Expr) {
        let agents = &self.given.program.agents;
        self.operand(
            agent,
            "an agent",
            |member| matches!(member, Member::Literal(name) if agents.contains_key(name)),
        );
    }
}
