//! Random policies, and random programs of the calculus that are also well typed as source.

use super::calculus::*;
use whip_conformance::dice::Dice;
use whip_policy::Axis;

pub const STORES: usize = 3;
pub const CLASSES: usize = 4;
pub const PROVIDERS: usize = 2;
const ROLES: usize = 4;

/// The guard or filter that is not written.
const ALWAYS: Expr = Expr::Constant(1);

pub fn case(dice: &mut Dice) -> Case {
    let handles = (0..STORES).map(Handle::Store).chain((0..CLASSES).map(Handle::Fact));
    let (mut grants, density) = (vec![], dice.within(1..9));
    for (own, handle) in handles.chain((0..PROVIDERS).map(Handle::Provider)).enumerate() {
        let address = if dice.below(10) == 0 { dice.below(own + 1) } else { own };
        for _ in 0..usize::from(dice.below(10) < density) * (1 + dice.below(5) / 4) {
            let mut roles = || (0..dice.below(4) * 2 / 3).map(|_| dice.within(1..ROLES)).collect();
            grants.push(Grant { handle, address, readers: roles(), vouchers: roles() });
        }
    }
    let delegation = |_| Delegation {
        actor: dice.below(ROLES),
        subject: dice.within(1..ROLES),
        axis: [None, Some(Axis::Confidentiality), Some(Axis::Integrity)][dice.below(3)],
    };
    let mut delegations: Vec<_> = (0..4).map(delegation).collect();
    delegations.truncate(dice.below(5));
    Case { grants, delegations, rules: (0..dice.within(1..4)).map(|_| rule(dice)).collect() }
}

struct Writer<'r> {
    dice: &'r mut Dice,
    /// For each binding, oldest first, whether it is a number. An outcome fact has no type.
    bound: Vec<bool>,
    /// The first class that may be recorded, so that rules form no cycle.
    rank: usize,
}

fn rule(dice: &mut Dice) -> Rule {
    let mut writer = Writer { dice, bound: vec![], rank: 0 };
    let patterns: Vec<_> = (0..writer.dice.below(3)).map(|_| writer.name(CLASSES - 1)).collect();
    for pattern in patterns.iter().rev() {
        writer.bound.push(matches!(pattern, Name::Class(_)));
        if let Name::Class(class) = pattern {
            writer.rank = writer.rank.max(class + 1);
        }
    }
    let guard = if writer.dice.below(4) == 0 { writer.condition(1) } else { ALWAYS };
    let mut body = writer.block(3, 1);
    if let Some(name @ Name::Class(_)) =
        patterns.first().copied().filter(|_| writer.dice.chance(50))
    {
        body.push(Statement::Consume { name, pattern: 0 });
    }
    Rule { patterns, guard, body }
}

impl Writer<'_> {
    fn name(&mut self, classes: usize) -> Name {
        match self.dice.below(4) {
            0 => Name::Outcome([Kind::Read, Kind::Write, Kind::Turn][self.dice.below(3)]),
            _ => Name::Class(self.dice.below(classes)),
        }
    }

    fn binding<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.bound.push(true);
        let made = inside(self);
        self.bound.pop();
        made
    }

    fn leaf(&mut self) -> Expr {
        let indexes = self.bound.iter().rev().enumerate().filter(|(_, is_number)| **is_number);
        let indexes: Vec<_> = indexes.map(|(index, _)| index).collect();
        let index = self.dice.among(indexes).filter(|_| self.dice.below(4) > 0);
        index.map_or(Expr::Constant(7), Expr::Bound)
    }

    fn binary(&mut self, operator: Operator, operand: impl Fn(&mut Self) -> Expr) -> Expr {
        Expr::Binary { operator, left: operand(self).into(), right: operand(self).into() }
    }

    fn number(&mut self, depth: usize) -> Expr {
        match self.dice.below(8) {
            0 if depth > 0 => self.binary(Operator::Add, |it| it.number(depth - 1)),
            1 if depth > 0 => {
                let name = self.name(CLASSES);
                let is_filtered = matches!(name, Name::Class(_)) && self.dice.chance(50);
                let filter = if is_filtered { self.binding(|it| it.condition(0)) } else { ALWAYS };
                Expr::Count { name, filter: filter.into() }
            }
            _ => self.leaf(),
        }
    }

    fn condition(&mut self, depth: usize) -> Expr {
        match self.dice.below(8) {
            0 if depth > 0 => Expr::Not(self.condition(depth - 1).into()),
            1 if depth > 0 => self.binary(Operator::Both, |it| it.condition(depth)),
            2..5 => self.binary(Operator::Equal, |it| it.number(depth)),
            _ => self.binary(Operator::Less, |it| it.number(depth)),
        }
    }

    fn block(&mut self, depth: usize, fewest: usize) -> Vec<Statement> {
        (0..fewest + self.dice.below(3) / 2).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let effect = match self.dice.below(10) {
            0..2 if depth > 0 => {
                let selector = self.condition(1);
                let (chosen, otherwise) = (self.block(depth - 1, 1), self.block(depth - 1, 0));
                return Statement::Branch { selector, chosen, otherwise };
            }
            0..4 => {
                let class = self.dice.within(self.rank..CLASSES);
                return Statement::Record { class, value: self.number(2) };
            }
            4..6 => Effect::Read(self.dice.below(STORES)),
            6..8 => Effect::Write(self.dice.below(STORES)),
            _ => Effect::Ask(self.dice.below(PROVIDERS)),
        };
        let input = match effect {
            Effect::Ask(_) => self.number(1),
            // A path or a body is a template, whose holes hold only names.
            _ if self.dice.below(5) == 0 => self.binary(Operator::Add, Self::leaf),
            _ => self.leaf(),
        };
        let (mut succeeded, mut failed) = (vec![], vec![]);
        if depth > 0 {
            let fewest = usize::from(!matches!(effect, Effect::Write(_)));
            succeeded = self.binding(|it| it.block(depth - 1, fewest));
            failed = self.block(0, 0);
        }
        Statement::Request { effect, input, succeeded, failed }
    }
}
