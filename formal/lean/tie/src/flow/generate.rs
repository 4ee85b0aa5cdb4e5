//! Random policies, and random programs of the calculus that are also well typed as source.

use super::calculus::*;
use whip_conformance::dice::Dice;
use whip_policy::Axis;

pub const STORES: usize = 3;
/// Of each kind, shared and private.
pub const COUNTERS: usize = 2;
pub const CLASSES: usize = 4;
pub const PROVIDERS: usize = 2;
const ROLES: usize = 4;

/// The guard or filter that is not written.
const ALWAYS: Expr = Expr::Constant(1);

pub fn case(dice: &mut Dice) -> Case {
    let handles = (0..STORES).map(Handle::Store).chain((0..CLASSES).map(Handle::Fact));
    let handles = handles.chain((0..COUNTERS).map(Handle::Counter));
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
        subject: dice.below(ROLES),
        axis: [None, Some(Axis::Confidentiality), Some(Axis::Integrity)][dice.below(3)],
    };
    let mut delegations: Vec<_> = (0..4).map(delegation).collect();
    delegations.truncate(dice.below(5));
    let mut uses = Uses::default();
    let rules = (0..dice.within(1..4)).map(|_| rule(dice, &mut uses)).collect();
    let inputs = (0..CLASSES).flat_map(|class| {
        // The compiler refuses to read a class that nothing makes.
        let fewest = usize::from(uses.read[class] && !uses.recorded[class]);
        vec![class; [0, 0, 1, 1, 2][dice.below(5)].max(fewest)]
    });
    Case { grants, delegations, inputs: inputs.collect(), rules }
}

/// What the rules do with each class.
#[derive(Default)]
struct Uses {
    read: [bool; CLASSES],
    recorded: [bool; CLASSES],
}

/// What a binding is in the source.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Text,
    /// An outcome fact.
    Unknown,
}

struct Writer<'r> {
    dice: &'r mut Dice,
    uses: &'r mut Uses,
    patterns: Vec<Name>,
    /// Oldest first.
    bound: Vec<Type>,
    /// The first class that may be recorded, so that rules form no cycle.
    rank: usize,
}

fn rule(dice: &mut Dice, uses: &mut Uses) -> Rule {
    let mut writer = Writer { dice, uses, patterns: vec![], bound: vec![], rank: 0 };
    let patterns: Vec<_> = (0..writer.dice.below(3)).map(|_| writer.name(CLASSES - 1)).collect();
    writer.patterns = patterns.clone();
    for pattern in patterns.iter().rev() {
        let is_typed = matches!(pattern, Name::Class(_));
        writer.bound.push(if is_typed { Type::Number } else { Type::Unknown });
        if let Name::Class(class) = pattern {
            writer.rank = writer.rank.max(class + 1);
        }
    }
    let guard = if writer.dice.below(4) == 0 { writer.condition(1) } else { ALWAYS };
    Rule { patterns, guard, body: writer.block(3, 1) }
}

impl Writer<'_> {
    fn name(&mut self, classes: usize) -> Name {
        match self.dice.below(4) {
            0 => Name::Outcome(
                [Kind::Read, Kind::Write, Kind::Spend, Kind::Turn][self.dice.below(4)],
            ),
            _ => {
                let class = self.dice.below(classes);
                self.uses.read[class] = true;
                Name::Class(class)
            }
        }
    }

    fn binding<T>(&mut self, ty: Type, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.bound.push(ty);
        let made = inside(self);
        self.bound.pop();
        made
    }

    fn leaf(&mut self, types: &[Type]) -> Expr {
        let indexes = self.bound.iter().rev().enumerate().filter(|(_, ty)| types.contains(ty));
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
                let filter = if is_filtered {
                    self.binding(Type::Number, |it| it.condition(0))
                } else {
                    ALWAYS
                };
                Expr::Count { name, filter: filter.into() }
            }
            _ => self.leaf(&[Type::Number]),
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
        let mut block: Vec<_> =
            (0..fewest + self.dice.below(3) / 2).map(|_| self.statement(depth)).collect();
        let patterns = self.patterns.iter().copied().enumerate();
        let matched: Vec<_> = patterns.filter(|(_, name)| matches!(name, Name::Class(_))).collect();
        if let Some((pattern, name)) = self.dice.among(matched).filter(|_| self.dice.chance(15)) {
            block.push(Statement::Consume { name, pattern });
        }
        block
    }

    /// Its holes hold only names.
    fn template(&mut self) -> Expr {
        let hole = |it: &mut Self| it.leaf(&[Type::Number, Type::Text]);
        if self.dice.below(5) == 0 { self.binary(Operator::Join, hole) } else { hole(self) }
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let effect = match self.dice.below(12) {
            0..2 if depth > 0 => {
                let selector = self.condition(1);
                let (chosen, otherwise) = (self.block(depth - 1, 1), self.block(depth - 1, 0));
                return Statement::Branch { selector, chosen, otherwise };
            }
            0..4 => {
                let class = self.dice.within(self.rank..CLASSES);
                self.uses.recorded[class] = true;
                return Statement::Record { class, value: self.number(2) };
            }
            4..6 => Effect::Read(self.dice.below(STORES)),
            6..8 => Effect::Write(self.dice.below(STORES)),
            8 => Effect::SpendShared(self.dice.below(COUNTERS)),
            9 => Effect::SpendPrivate(self.dice.below(COUNTERS)),
            _ => Effect::Ask(self.dice.below(PROVIDERS)),
        };
        // A counter that declines says what remains.
        let (input, reason) = match effect {
            Effect::Read(_) | Effect::Write(_) => (self.template(), Type::Text),
            Effect::Ask(_) => (self.number(1), Type::Text),
            Effect::SpendShared(_) | Effect::SpendPrivate(_) => (self.number(1), Type::Number),
        };
        let (mut succeeded, mut failed, mut completed) = (vec![], vec![], vec![]);
        if depth > 0 {
            let fewest = usize::from(!matches!(effect, Effect::Write(_)));
            succeeded = self.binding(Type::Number, |it| it.block(depth - 1, fewest));
            failed = self.binding(reason, |it| it.block(0, 0));
            completed = self.block(0, 0);
        }
        Statement::Request { effect, input, succeeded, failed, completed }
    }
}
