//! The type of an expression, and the risks of evaluating it.

use super::RiskKind;
use super::blame::{AN_INT, Culprit};
use super::given::{SiteTyping, interruption, usage};
use super::statement::Checker;
use super::types::{Member, Type};
use crate::Text;
use crate::ir::{ArithmeticOp, CompareOp, Expr, Fold, Predicate, Query, Site, Trigger};
use crate::state::Settled;

const A_QUANTITY: &str = "a number or a duration";

const STATUSES: [(Predicate, Settled); 4] = [
    (Predicate::Succeeds, Settled::Completed),
    (Predicate::Fails, Settled::Failed),
    (Predicate::TimesOut, Settled::TimedOut),
    (Predicate::Cancelled, Settled::Cancelled),
];

fn outcome(status: Settled, value: Type) -> impl Iterator<Item = (&'static str, Type)> {
    let (tag, name) = (Type::literal(status.tag()), Type::literal(status.name()));
    [("tag", tag), ("status", name), ("summary", Member::String.into()), ("value", value)]
        .into_iter()
}

/// `type-arithmetic`, for one pair of members. `None` if the operator does not take them.
fn arithmetic(op: ArithmeticOp, left: &Member, right: &Member) -> Option<Member> {
    use ArithmeticOp::{Add, Multiply, Remainder, Subtract};
    match (left, op, right) {
        (Member::Int, Add | Subtract | Multiply | Remainder, Member::Int) => Some(Member::Int),
        (_, Remainder, _) => None,
        _ if left.is_number() && right.is_number() => Some(Member::Float),
        (Member::Duration, Add | Subtract, Member::Duration) => Some(Member::Duration),
        (Member::Duration, Multiply, factor) | (factor, Multiply, Member::Duration) => {
            factor.is_number().then_some(Member::Duration)
        }
        _ => None,
    }
}

/// The condition and the two values of `{ true a, false b }["{{ condition }}"]`.
fn as_choice<'e>(map: &'e Expr, key: &'e Expr) -> Option<[&'e Expr; 3]> {
    let (Expr::Object(fields), Expr::Template(parts)) = (map, key) else { return None };
    match (fields.as_slice(), parts.as_slice()) {
        ([(first, then), (second, otherwise)], [condition @ Expr::Compare(..)])
            if (&**first, &**second) == ("true", "false") =>
        {
            Some([condition, then, otherwise])
        }
        _ => None,
    }
}

impl Checker<'_, '_, '_> {
    pub fn type_of(&mut self, expr: &Expr) -> Type {
        let ty = match expr {
            Expr::Constant(value) => Member::of_constant(value).into(),
            Expr::Fact(at) => self.typing.patterns[*at].clone(),
            Expr::Row(level) => self.rows[*level].clone(),
            Expr::Input(name) => {
                let mut inputs = self.given.program.inputs.iter();
                self.given.convert(&inputs.find(|it| it.name == *name).expect("the IR is valid").ty)
            }
            Expr::Outcome(block) => self.seen_by(self.triggers[*block as usize - 1]),
            Expr::Effect(sites) => self.effect(sites),
            Expr::Field(holder, name) => self.field(holder, name),
            Expr::Index(map, key) => match as_choice(map, key) {
                Some(parts) => self.choice(parts),
                None => self.index(map, key),
            },
            Expr::Array(items) => {
                Member::Array(Type::union(items.iter().map(|item| self.type_of(item)))).into()
            }
            Expr::Object(fields) => self.object(fields),
            Expr::Template(parts) => {
                parts.iter().for_each(|part| drop(self.type_of(part)));
                Member::String.into()
            }
            Expr::Not(_) | Expr::And(_) | Expr::Or(_) => self.logic(expr),
            Expr::Arithmetic(op, left, right) => self.arithmetic(*op, left, right),
            Expr::Compare(op, left, right) => self.comparison(*op, left, right),
            Expr::In(item, within) => {
                self.type_of(item);
                self.operand(within, "an array or a map", is_collection);
                Member::Bool.into()
            }
            Expr::Length(inner) => {
                self.operand(inner, "a string, an array or a map", |it| {
                    is_collection(it) || it.is_text()
                });
                Member::Int.into()
            }
            // `type-round`.
            Expr::Round(_, inner) => {
                self.operand(inner, "a number", Member::is_number);
                Member::Int.into()
            }
            Expr::Count(_) => Member::Int.into(),
            Expr::Aggregate(fold, query, value) => self.aggregate(fold, query, value),
            Expr::Available(agent) => {
                self.check_agent(agent);
                Member::Bool.into()
            }
            // `type-fit`.
            Expr::Fit(inner, wanted) => {
                let wanted = self.given.convert(wanted);
                if !self.context.is_present(expr) {
                    self.check_fit(inner, &wanted);
                }
                wanted
            }
        };
        self.context.narrow(expr, ty, &self.given.classes)
    }

    pub fn check_fit(&mut self, expr: &Expr, wanted: &Type) {
        let ty = self.type_of(expr);
        if !self.given.classes.fits(&ty, wanted) {
            self.blame(expr, None, &ty, wanted);
        }
    }

    /// The type of an operand, which is a risk unless each of its members is taken.
    pub fn operand(&mut self, expr: &Expr, wanted: &str, takes: impl Fn(&Member) -> bool) -> Type {
        let ty = self.type_of(expr);
        self.refuse(expr, ty.those(|member| !takes(member)), wanted);
        ty
    }

    fn refuse(&mut self, operand: &Expr, odd: Type, wanted: &str) {
        if !odd.is_empty() {
            self.found.push((RiskKind::Operand, Culprit::new(operand, None, odd, wanted.into())));
        }
    }

    pub fn object(&mut self, fields: &[(Text, Expr)]) -> Type {
        Member::object(fields.iter().map(|(name, it)| (name.clone(), self.type_of(it)))).into()
    }

    fn of_sites(&self, sites: &[Site], part: impl Fn(&SiteTyping) -> Type) -> Type {
        Type::union(sites.iter().map(|site| part(&self.typing.sites[*site as usize])))
    }

    fn alias(&self, sites: &[Site], status: Settled) -> Type {
        match status {
            Settled::Completed => self.of_sites(sites, |site| site.success.clone()),
            Settled::Failed => self.of_sites(sites, |site| site.failure.clone()),
            Settled::TimedOut | Settled::Cancelled => interruption(),
        }
    }

    /// `type-outcome`.
    fn seen_by(&self, trigger: &Trigger) -> Type {
        match trigger {
            Trigger::Outcome { sites, predicate } => (STATUSES.into_iter())
                .filter(|(own, _)| [*own, Predicate::Completes].contains(predicate))
                .map(|(_, status)| Member::object(outcome(status, self.alias(sites, status))))
                .collect(),
            Trigger::Notice { sites, name } => {
                let value = self.of_sites(sites, |site| {
                    site.notices.get(name).cloned().unwrap_or_else(|| Member::Json.into())
                });
                Member::object(outcome(Settled::Completed, value)).into()
            }
            _ => unreachable!("no other block of a valid program has an outcome to read"),
        }
    }

    /// `type-effect`.
    fn effect(&self, sites: &[Site]) -> Type {
        let settled = STATUSES.map(|(_, status)| {
            let fields = outcome(status, self.alias(sites, status));
            Member::object(fields.chain([("usage", usage().optional())]))
        });
        let pending = Member::object([("status", Member::String.into())]);
        [Member::Null, pending].into_iter().chain(settled).collect()
    }

    /// `type-field`.
    fn field(&mut self, holder: &Expr, name: &Text) -> Type {
        let (ty, classes) = (self.type_of(holder), &self.given.classes);
        let of_member = |member: &Member| {
            if let Member::Class(class) = member
                && let Some(field) = classes.fields[class].get(name)
                && let Some(when) = &field.when
            {
                let way = Type::union(ty.members().map(|it| classes.field(it, &when.field)));
                let read = Expr::Field(holder.clone().into(), when.field.clone());
                let way = self.context.narrow(&read, way, classes);
                if classes.fits(&way, &Type::literal(when.literal.clone())) {
                    return field.ty.clone();
                }
            }
            classes.field(member, name)
        };
        Type::union(ty.members().map(of_member))
    }

    /// `type-choice`. Both values are evaluated, whichever is chosen.
    fn choice(&mut self, [condition, then, otherwise]: [&Expr; 3]) -> Type {
        self.type_of(then);
        let otherwise = self.type_of(otherwise);
        self.type_of(condition);
        let found = self.found.len();
        let then = self.scoped(|this| {
            this.context.holds(condition);
            this.type_of(then)
        });
        self.found.truncate(found);
        Type::union([then, otherwise])
    }

    /// `type-index`.
    fn index(&mut self, map: &Expr, key: &Expr) -> Type {
        let map = self.operand(map, "a map", |it| *it == Member::Null || it.has_fields());
        self.operand(key, "a string", |it| *it == Member::Null || it.is_text());
        let items = |member: &Member| match (member, self.given.classes.listed(member)) {
            (_, Some(fields)) => Type::union(fields.into_iter().map(|(_, ty)| ty.clone())),
            (Member::Map(item), _) => item.clone(),
            (Member::Json | Member::Object(_), _) => Member::Json.into(),
            _ => Type::default(),
        };
        Type::union(map.members().map(items)).optional()
    }

    /// `type-logic`.
    fn logic(&mut self, expr: &Expr) -> Type {
        self.scoped(|this| {
            for operand in expr.operands() {
                this.operand(operand, "a bool", |member| *member == Member::Bool);
                match expr {
                    Expr::And(_) => this.context.holds(operand),
                    _ => this.context.fails(operand),
                }
            }
        });
        Member::Bool.into()
    }

    /// It is a risk unless `takes` takes each member of one side with each of the other. The blame
    /// goes to a member that is not `suitable` whatever the other, if there is one.
    fn check_pairs(
        &mut self,
        [(left, lefts), (right, rights)]: [(&Expr, &Type); 2],
        (wanted, suitable): (&str, fn(&Member) -> bool),
        takes: impl Fn(&Member, &Member) -> bool,
    ) {
        let odd = lefts.those(|left| !rights.members().all(|right| takes(left, right)));
        if odd.is_empty() {
            return;
        }
        let found = self.found.len();
        self.refuse(left, lefts.those(|member| !suitable(member)), wanted);
        self.refuse(right, rights.those(|member| !suitable(member)), wanted);
        if self.found.len() == found {
            self.refuse(left, odd, "of a type that goes with the other operand");
        }
    }

    fn arithmetic(&mut self, op: ArithmeticOp, left: &Expr, right: &Expr) -> Type {
        let (lefts, rights) = (kinds(&self.type_of(left)), kinds(&self.type_of(right)));
        let takes = |left: &Member, right: &Member| arithmetic(op, left, right).is_some();
        let sides = [(left, &lefts), (right, &rights)];
        if op == ArithmeticOp::Remainder {
            self.check_pairs(sides, (AN_INT, |member| *member == Member::Int), takes);
            return Member::Int.into();
        }
        self.check_pairs(sides, (A_QUANTITY, is_quantity), takes);
        let pairs = lefts.members().flat_map(|left| rights.members().map(move |it| (left, it)));
        let results = |(left, right): (&Member, &Member)| match (left, right) {
            (Member::Json, _) | (_, Member::Json) => vec![Member::Float, Member::Duration],
            _ => Vec::from_iter(arithmetic(op, left, right)),
        };
        pairs.flat_map(results).collect()
    }

    /// `type-aggregate`. A value that is null is skipped.
    fn aggregate(&mut self, fold: &Fold, query: &Query, value: &Expr) -> Type {
        self.rows.push(self.given.row(&query.source));
        let each = self.scoped(|this| {
            // Inside a query, an equal query has other rows.
            this.context.advance(&[]);
            query.filter.iter().for_each(|filter| this.context.holds(filter));
            this.type_of(value).present()
        });
        self.rows.pop();
        let Fold::Sum(zero) = fold else {
            self.check_order([(value, &each), (value, &each)]);
            return each.optional();
        };
        let terms = Type::union([Member::of_constant(zero).into(), kinds(&each)]);
        let adds =
            |left: &Member, right: &Member| arithmetic(ArithmeticOp::Add, left, right).is_some();
        self.check_pairs([(value, &terms), (value, &terms)], (A_QUANTITY, is_quantity), adds);
        let sums = |member: &Member| match member {
            Member::Json => vec![Member::Float, Member::Duration],
            _ => Vec::from_iter(is_quantity(member).then(|| member.clone())),
        };
        terms.members().flat_map(sums).collect()
    }

    /// `type-equal` and `type-order`.
    fn comparison(&mut self, op: CompareOp, left: &Expr, right: &Expr) -> Type {
        let (lefts, rights) = (self.type_of(left), self.type_of(right));
        if !matches!(op, CompareOp::Equal | CompareOp::NotEqual) {
            self.check_order([(left, &lefts), (right, &rights)]);
        }
        Member::Bool.into()
    }

    fn check_order(&mut self, [(left, lefts), (right, rights)]: [(&Expr, &Type); 2]) {
        let (lefts, rights) = (kinds(&lefts.present()), kinds(&rights.present()));
        self.check_pairs(
            [(left, &lefts), (right, &rights)],
            ("a number, a string, a time or a duration", |it| it.ordered_with().is_some()),
            |left, right| left.ordered_with().is_some_and(|it| right.ordered_with() == Some(it)),
        );
    }
}

fn is_quantity(member: &Member) -> bool {
    member.is_number() || *member == Member::Duration
}

fn is_collection(member: &Member) -> bool {
    matches!(member, Member::Null | Member::Array(_)) || member.has_fields()
}

/// An operator treats all strings alike, and a type may list very many.
fn kinds(ty: &Type) -> Type {
    ty.members().map(|it| if it.is_text() { Member::String } else { it.clone() }).collect()
}
