//! Well-formedness: every name and position in a program refers to something. Kernels rely on it.

use super::Nesting;
use super::{BODY, BlockId, Expr, Field, IrError, Program, Rule, Source, Statement, Trigger, Type};
use std::collections::BTreeSet;

type Checked = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// What an expression may refer to.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    patterns: usize,
    rows: usize,
    /// In a rule's body, the block that it is in.
    block: Option<(BlockId, &'a Nesting<'a>)>,
    /// The rule's requests, in a block. A guard or an assertion belongs to no firing.
    sites: usize,
}

impl Scope<'_> {
    fn knows(&self, sites: &[u32]) -> Checked {
        require(sites.iter().all(|site| (*site as usize) < self.sites), || "no such site".into())
    }
}

impl Program {
    pub fn validate(&self) -> Result<(), IrError> {
        self.check().map_err(IrError::Malformed)
    }

    fn check(&self) -> Checked {
        let variants = self.enums.values().flatten().filter_map(|variant| variant.fields.as_ref());
        for fields in self.classes.values().map(|class| &class.fields).chain(variants) {
            self.check_fields(fields)?;
        }
        for contract in self.inputs.iter().chain(&self.outputs).chain(&self.failures) {
            self.check_type(&contract.ty)?;
        }
        for assertion in &self.assertions {
            self.check_expr(&assertion.condition, Scope::default())?;
        }
        let mut names = BTreeSet::new();
        for rule in &self.rules {
            require(names.insert(&rule.name), || format!("two rules are named {}", rule.name))?;
            self.check_rule(rule).map_err(|why| format!("in rule {}, {why}", rule.name))?;
        }
        self.children.values().try_for_each(Self::check)
    }

    fn check_fields(&self, fields: &[Field]) -> Checked {
        let mut names = BTreeSet::new();
        for field in fields {
            require(names.insert(&field.name), || format!("two fields are named {}", field.name))?;
            self.check_type(&field.ty)?;
        }
        let mut conditions = fields.iter().filter_map(|field| field.when.as_ref());
        conditions.try_for_each(|when| {
            require(names.contains(&when.field), || format!("no field is named {}", when.field))
        })
    }

    fn check_type(&self, ty: &Type) -> Checked {
        match ty {
            Type::Class(name) => {
                require(self.classes.contains_key(name), || format!("no class {ty}"))
            }
            Type::Enum(name) => require(self.enums.contains_key(name), || format!("no enum {ty}")),
            Type::Array(item) | Type::Map(item) => self.check_type(item),
            Type::Union(members) => members.iter().try_for_each(|member| self.check_type(member)),
            _ => Ok(()),
        }
    }

    fn check_rule(&self, rule: &Rule) -> Checked {
        let numbered = rule.requests().zip(0..).all(|(request, site)| request.site == site)
            && rule.awaits().zip(1..).all(|(inner, block)| inner.block == block);
        require(numbered, || "sites or blocks are not numbered in source order".into())?;
        let scope = Scope { patterns: rule.patterns.len(), ..Scope::default() };
        rule.guards.iter().try_for_each(|guard| self.check_expr(guard, scope))?;
        let nesting = rule.nesting();
        let (sites, block) = (nesting.requesters.len(), Some((BODY, &nesting)));
        self.check_block(&rule.body, Scope { sites, block, ..scope })
    }

    fn check_block(&self, block: &[Statement], scope: Scope) -> Checked {
        for statement in block {
            match statement {
                Statement::Record { class, fields } => {
                    let declared = self.classes.get(class).ok_or(format!("no class {class}"))?;
                    let mut unset: BTreeSet<_> = declared.fields.iter().map(|f| &f.name).collect();
                    let fit = fields.iter().all(|(name, _)| unset.remove(name));
                    require(fit, || format!("a field of {class} is unknown or repeated"))?;
                }
                Statement::Consume(at) => require(*at < scope.patterns, || "no such fact".into())?,
                Statement::Request(request) => {
                    self.check_type(&request.output)?;
                    let selects = |rows: &Expr| matches!(rows, Expr::Count(query) if matches!(query.source, Source::Facts(_)));
                    require(request.rows.iter().all(selects), || "rows are no query".into())?;
                }
                Statement::Resolve(resolve) => scope.knows(&[resolve.site])?,
                Statement::Cancel(sites) => scope.knows(sites)?,
                Statement::Await(inner) => match &inner.trigger {
                    Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => {
                        scope.knows(sites)?
                    }
                    Trigger::Broken { site, .. } => scope.knows(&[*site])?,
                    Trigger::UnhandledFailure | Trigger::Quiet { .. } => {}
                },
                Statement::Branch(_) => {}
                Statement::Terminal { ending, name, .. } => {
                    let declared = self.contracts(*ending).iter().any(|c| c.name == *name);
                    require(declared, || format!("no terminal {name}"))?;
                }
            }
            for expr in statement.expressions() {
                self.check_expr(expr, scope)?;
            }
            let block = match statement {
                Statement::Await(inner) => scope.block.map(|(_, all)| (inner.block, all)),
                _ => scope.block,
            };
            for body in statement.bodies() {
                self.check_block(body, Scope { block, ..scope })?;
            }
        }
        Ok(())
    }

    fn check_expr(&self, expr: &Expr, mut scope: Scope) -> Checked {
        let unbound = || format!("{expr:?} is not in scope");
        match expr {
            Expr::Fact(at) => require(*at < scope.patterns, unbound)?,
            Expr::Row(level) => require(*level < scope.rows, unbound)?,
            Expr::Input(name) => {
                require(self.inputs.iter().any(|it| it.name == *name && !it.is_fact()), unbound)?
            }
            Expr::Outcome(earlier) => {
                require(scope.block.is_some_and(|(at, all)| all.has_seen(*earlier, at)), unbound)?
            }
            Expr::Effect(sites) => require(!sites.is_empty(), unbound).and(scope.knows(sites))?,
            Expr::Count(_) => scope.rows += 1,
            Expr::Aggregate(_, query, _) => {
                let is_over_facts = matches!(query.source, Source::Facts(_));
                require(is_over_facts, || "an aggregate is not over facts".into())?;
                scope.rows += 1;
            }
            Expr::Fit(_, ty) => self.check_type(ty)?,
            _ => {}
        }
        expr.operands().into_iter().try_for_each(|operand| self.check_expr(operand, scope))
    }
}
