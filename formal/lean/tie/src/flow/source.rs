//! A case of the calculus as WhippleScript source, and as the text of a policy.

use super::calculus::*;
use super::generate::{CLASSES, COUNTERS, PROVIDERS, STORES};
use whip_core::catalogue;
use whip_policy::Axis;

pub fn policy(case: &Case) -> String {
    let role = |role: &Role| if *role == 0 { "public".into() } else { format!("Role{role}") };
    let roles = |roles: &[Role]| match roles {
        [] => "public".into(),
        _ => roles.iter().map(role).collect::<Vec<_>>().join(", "),
    };
    let grants = case.grants.iter().map(|Grant { handle, address, readers, vouchers }| {
        let handle = match handle {
            Handle::Store(id) => format!("file_store store{id}"),
            Handle::Counter(id) => format!("counter counter{id}"),
            Handle::Fact(id) => format!("factbase fact:Class{id}"),
            Handle::Provider(id) => format!("provider model{id}"),
        };
        format!(
            "grant {handle} -> at:place{address} readable by {} from {}\n",
            roles(readers),
            roles(vouchers)
        )
    });
    let delegations = case.delegations.iter().map(|Delegation { actor, subject, axis }| {
        let axis = match axis {
            None => "",
            Some(Axis::Confidentiality) => " for confidentiality",
            Some(Axis::Integrity) => " for integrity",
        };
        format!("delegate {} acts-for {}{axis}\n", role(actor), role(subject))
    });
    grants.chain(delegations).collect()
}

pub fn program(case: &Case) -> String {
    let stores = (0..STORES)
        .map(|id| format!("file store store{id} {{ root \"{id}\"  allow write [\"**\"] }}\n"));
    let counters = (0..COUNTERS).map(|id| {
        // A label shares a counter as the word does.
        let is_labelled = case.grants.iter().any(|grant| grant.handle == Handle::Counter(id));
        let shared = if is_labelled && id == 0 { "" } else { "shared" };
        let rest = "key Answer  cap 100  reset daily";
        format!("counter counter{id} {{ {shared} {rest} }}\ncounter private{id} {{ {rest} }}\n")
    });
    let classes = (0..CLASSES).map(|id| format!("class Class{id} {{ n int }}\n"));
    let inputs =
        case.inputs.iter().enumerate().map(|(at, id)| format!("input first{at} Class{id}\n"));
    let coercions = (0..PROVIDERS).map(|id| {
        format!(
            "coerce ask{id}(n int) -> Answer {{ prompt \"{{{{ n }}}}\"  provider model{id} }}\n"
        )
    });
    let rules = case
        .rules
        .iter()
        .enumerate()
        .map(|(position, rule)| Writer::default().rule(position, rule));
    let head = "use std.files\n@service\nworkflow Calculus\nclass Answer { n int }\n".to_string();
    let declarations = stores.chain(counters).chain(classes).chain(inputs).chain(coercions);
    [head].into_iter().chain(declarations).chain(rules).collect()
}

#[derive(Default)]
struct Writer {
    /// How each binding's value is spelled, oldest first.
    bound: Vec<String>,
    effects: usize,
}

impl Kind {
    /// The kind of effect, and the last word of its fact on success.
    fn names(self) -> (&'static str, &'static str) {
        let kind = match self {
            Self::Read => catalogue::Kind::Read,
            Self::Write => catalogue::Kind::Write,
            Self::Spend => catalogue::Kind::Consume,
            Self::Turn => catalogue::Kind::Coerce,
        };
        (kind.name(), kind.entry().success)
    }
}

impl Writer {
    fn rule(mut self, position: usize, Rule { patterns, guard, body }: &Rule) -> String {
        self.bound = (0..patterns.len()).rev().map(|at| format!("m{at}.n")).collect();
        let clauses = patterns.iter().enumerate().map(|(at, name)| match name {
            Name::Class(id) => format!(" when Class{id} as m{at}"),
            Name::Outcome(kind) => {
                format!(" when fact {}.{} as m{at}", kind.names().0, kind.names().1)
            }
        });
        let clauses =
            if patterns.is_empty() { " when started".into() } else { clauses.collect::<String>() };
        format!(
            "rule r{position}{clauses}{} => {{\n{}}}\n",
            self.condition(guard),
            self.block(body)
        )
    }

    fn condition(&mut self, condition: &Expr) -> String {
        if let Expr::Constant(_) = condition {
            String::new()
        } else {
            format!(" where {}", self.expr(condition))
        }
    }

    fn binding(&mut self, spelled: String, inside: impl FnOnce(&mut Self) -> String) -> String {
        self.bound.push(spelled);
        let text = inside(self);
        self.bound.pop();
        text
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(value) => value.to_string(),
            Expr::Bound(index) => self.bound[self.bound.len() - 1 - index].clone(),
            Expr::Not(operand) => format!("(not {})", self.expr(operand)),
            Expr::Binary { operator, left, right } => {
                let sign = match operator {
                    Operator::Join => return format!("\"{}\"", self.template(expr)),
                    Operator::Add => "+",
                    Operator::Equal => "==",
                    Operator::Less => "<",
                    Operator::Both => "and",
                };
                format!("({} {sign} {})", self.expr(left), self.expr(right))
            }
            Expr::Count { name: Name::Outcome(kind), .. } => {
                format!("count(effect kind {})", kind.names().0)
            }
            Expr::Count { name: Name::Class(id), filter } => {
                format!("count(Class{id}{})", self.binding("n".into(), |it| it.condition(filter)))
            }
        }
    }

    fn template(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Binary { left, right, .. } => self.template(left) + &self.template(right),
            Expr::Bound(_) => format!("{{{{ {} }}}}", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn block(&mut self, statements: &[Statement]) -> String {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Record { class, value } => {
                format!("record Class{class} {{ n {} }}\n", self.expr(value))
            }
            Statement::Consume { pattern, .. } => format!("done m{pattern}\n"),
            Statement::Branch { selector, chosen, otherwise } => {
                let (selector, chosen) = (self.expr(selector), self.block(chosen));
                format!(
                    "case {selector} {{\ntrue => {{\n{chosen}}}\nfalse => {{\n{}}}\n}}\n",
                    self.block(otherwise)
                )
            }
            Statement::Request { effect, input, succeeded, failed, completed } => {
                self.effects += 1;
                let name = self.effects;
                let request = self.request(*effect, input);
                let blocks = match effect {
                    Effect::Read(_) | Effect::Write(_) => {
                        [("succeeds", "bytes"), ("fails", "reason")]
                    }
                    Effect::Ask(_) => [("succeeds", "n"), ("fails", "reason")],
                    Effect::SpendShared(_) | Effect::SpendPrivate(_) => {
                        [("ok", "remaining"), ("over", "remaining")]
                    }
                };
                let mut text = format!("{request} as e{name}\n");
                for ((word, field), block) in blocks.into_iter().zip([succeeded, failed]) {
                    let block = self.binding(format!("v{name}.{field}"), |it| it.block(block));
                    text += &format!("after e{name} {word} as v{name} {{\n{block}}}\n");
                }
                text + &format!("after e{name} completes {{\n{}}}\n", self.block(completed))
            }
        }
    }

    fn request(&mut self, effect: Effect, input: &Expr) -> String {
        match effect {
            Effect::Read(id) => format!("read text from store{id} at \"{}\"", self.template(input)),
            Effect::Write(id) => {
                let body = self.template(input);
                format!("write text to store{id} at \"log\" {{ body \"{body}\"  mode append }}")
            }
            Effect::SpendShared(id) => {
                format!("consume counter{id} for \"all\" amount {}", self.expr(input))
            }
            Effect::SpendPrivate(id) => {
                format!("consume private{id} for \"all\" amount {}", self.expr(input))
            }
            Effect::Ask(id) => format!("coerce ask{id}({})", self.expr(input)),
        }
    }
}
