//! What an expression depends on.

use super::fields::Shape;
use super::rule::RuleTracer;
use crate::Premise;
use crate::graph::{Node, Part};
use std::collections::BTreeSet;
use whip_core::catalogue::Kind;
use whip_core::ir::{Expr, Query, Site, Source, Type};
use whip_core::value::Value as Constant;

/// The bindings that a value is made of.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Uses {
    #[default]
    Nothing,
    /// The result of whichever of these effects was requested.
    Only(BTreeSet<Site>),
    Others,
}

impl Uses {
    /// For a value made of both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (left, right) if left == right => left,
            _ => Self::Others,
        }
    }

    /// For a value that is one or the other.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Only(mut left), Self::Only(right)) => {
                left.extend(right);
                Self::Only(left)
            }
            (left, right) => left.and(right),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Value {
    pub node: Option<Node>,
    pub shape: Shape,
    pub uses: Uses,
}

impl Value {
    pub fn opaque(node: Option<Node>) -> Self {
        Self { node, shape: Shape::default(), uses: Uses::Others }
    }
}

/// What an await saw.
#[derive(Clone, Copy)]
pub(super) struct Awaited<'a> {
    pub sites: &'a [Site],
    /// `None` if it may be any outcome.
    pub succeeded: Option<bool>,
    pub notice: Option<Node>,
}

impl RuleTracer<'_, '_> {
    /// An expression that is handed on as it is, with all the fields of its records.
    pub fn whole(&mut self, expr: &Expr) -> Value {
        let value = self.value(expr);
        self.hand_on(value)
    }

    /// The present statement's payload. It also has the fields that its redactions keep.
    pub fn payload<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Value {
        let mut parts: Vec<_> = exprs.into_iter().map(|expr| self.whole(expr)).collect();
        parts.push(Value { node: self.kept_fields(), ..Value::default() });
        self.combine(parts)
    }

    pub fn kept_fields(&mut self) -> Option<Node> {
        let kept = self.projections.iter().flat_map(|projection| projection.iter());
        let nodes: Vec<_> = kept.map(|expr| self.projected(expr).node).collect();
        self.graph().join(nodes)
    }

    pub fn projected(&mut self, expr: &Expr) -> Value {
        let was_projecting = std::mem::replace(&mut self.is_projecting, true);
        let value = self.whole(expr);
        self.is_projecting = was_projecting;
        value
    }

    pub fn combine(&mut self, parts: Vec<Value>) -> Value {
        let node = self.graph().join(parts.iter().map(|part| part.node));
        let mut whole = Value { node, ..Value::default() };
        for part in parts {
            whole.shape.nest(part.shape);
            whole.uses = whole.uses.and(part.uses);
        }
        whole
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        if !self.is_projecting && self.projections.iter().any(|kept| kept.contains(expr)) {
            return self.projected(expr);
        }
        match expr {
            Expr::Constant(_) => Value::default(),
            Expr::Fact(at) => {
                self.record_of(self.matched[*at].fact.clone(), self.matched[*at].node)
            }
            Expr::Input(name) => self.read_input(name),
            Expr::Row(level) => self.record_of(self.rows[*level].0.clone(), self.rows[*level].1),
            Expr::Field(holder, name) => match &**holder {
                Expr::Outcome(block) => self.outcome(self.blocks[block], name),
                Expr::Effect(sites) => self.effect_state(sites, name),
                _ if &**name == "variant" && self.is_grant_or_refusal(holder) => {
                    Value::opaque(None)
                }
                _ => {
                    let holder = self.value(holder);
                    self.field(holder, name)
                }
            },
            Expr::Outcome(block) => {
                let parts = ["tag", "value"].map(|name| self.outcome(self.blocks[block], name));
                self.combine(parts.into())
            }
            Expr::Effect(sites) => {
                let parts = ["tag", "value"].map(|name| self.effect_state(sites, name));
                self.combine(parts.into())
            }
            Expr::Index(map, key) => {
                let (map, key) = (self.value(map), self.whole(key));
                let item = self.item(map);
                Value { shape: item.shape.clone(), ..self.combine(vec![item, key]) }
            }
            Expr::Fit(inner, _) => self.value(inner),
            Expr::Count(query) => self.query(query, "queries"),
            Expr::Aggregate(_, query, each) => self.fold(query, Some(each), "queries"),
            Expr::Length(inner) => Value { shape: Shape::default(), ..self.value(inner) },
            Expr::Compare(_, left, right) if is_null(left) || is_null(right) => {
                match if is_null(left) { &**right } else { &**left } {
                    Expr::Effect(sites) => Value::opaque(self.selectors_since(
                        &self.frames_of(sites),
                        self.frame,
                        false,
                    )),
                    tested => Value { shape: Shape::default(), ..self.value(tested) },
                }
            }
            Expr::Array(_) | Expr::Object(_) => {
                let parts = expr.operands().into_iter().map(|part| self.value(part)).collect();
                self.combine(parts)
            }
            Expr::Template(_)
            | Expr::Not(_)
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Arithmetic(..)
            | Expr::Round(..)
            | Expr::Compare(..)
            | Expr::In(..)
            | Expr::Available(_) => {
                let parts = expr.operands().into_iter().map(|part| self.whole(part)).collect();
                self.combine(parts)
            }
        }
    }

    fn record_of(&self, class: whip_core::Text, node: Option<Node>) -> Value {
        Value { shape: Shape::of(self.unit, &Type::Class(class)), ..Value::opaque(node) }
    }

    /// Whether it is the result of a lease or a counter, whose verdicts are not tracked.
    fn is_grant_or_refusal(&self, result: &Expr) -> bool {
        let is_untracked = |site: &Site| {
            matches!(self.sites[*site as usize].kind, Some(Kind::AcquireLease | Kind::Consume))
        };
        self.sites_behind(result).is_some_and(|sites| sites.iter().all(is_untracked))
    }

    /// The effects whose value this is.
    pub fn sites_behind(&self, result: &Expr) -> Option<Vec<Site>> {
        let Expr::Field(holder, name) = result else { return None };
        match &**holder {
            Expr::Outcome(block) if &**name == "value" => Some(self.blocks[block].sites.into()),
            Expr::Effect(sites) if &**name == "value" => Some(sites.clone()),
            _ => None,
        }
    }

    fn outcome(&mut self, Awaited { sites, succeeded, notice }: Awaited, part: &str) -> Value {
        let flows = || sites.iter().map(|site| &self.sites[*site as usize]);
        if matches!(part, "tag" | "status") {
            let behind: Vec<_> =
                flows().flat_map(|site| [site.given, site.failure]).map(Some).collect();
            // A scope's outcome is decided by its resolves, which the await has already counted.
            let is_scope = flows().all(|site| site.kind == Some(Kind::Scope));
            return Value::opaque((!is_scope).then(|| self.graph().add(Part::Waiting, behind)));
        }
        let (mut nodes, mut value) = (vec![notice], Value::default());
        for site in flows() {
            if succeeded != Some(false) && part == "value" {
                nodes.push(Some(site.value));
                value.shape.add(site.shape.clone());
                value.uses = value.uses.or(site.uses.clone());
            }
            if succeeded != Some(true) || part != "value" {
                nodes.push(Some(site.failure));
                value.shape.add(site.failure_shape.clone());
                value.uses = Uses::Others;
            }
        }
        if part != "value" || notice.is_some() {
            value.shape = Shape::default();
        }
        nodes.push(self.selectors_since(&self.frames_of(sites), self.frame, false));
        Value { node: self.graph().join(nodes), ..value }
    }

    /// The compiler reads an effect's `value` in this way only once it has succeeded.
    fn effect_state(&mut self, sites: &[Site], part: &str) -> Value {
        self.hear_answers(sites);
        let awaited = Awaited { sites, succeeded: Some(true), notice: None };
        let value = self.outcome(awaited, part);
        if part == "value" {
            return value;
        }
        let settled = sites.iter().map(|site| Some(self.sites[*site as usize].settled)).collect();
        let chosen = self.selectors_since(&self.frames_of(sites), self.frame, true);
        let node = self.graph().join([vec![value.node, chosen], settled].concat());
        // Token counts tell of the input, so a crossing does not release them with the output.
        let uses = if part == "usage" { Uses::Others } else { self.outcome(awaited, "value").uses };
        Value { node, shape: Shape::default(), uses }
    }

    /// The value has the shape of no record: a count hands on none of its rows.
    pub fn query(&mut self, query: &Query, verb: &'static str) -> Value {
        self.fold(query, None, verb)
    }

    /// A query, with what an aggregate reads of each row.
    fn fold(&mut self, query: &Query, each: Option<&Expr>, verb: &'static str) -> Value {
        let Query { source, filter } = query;
        let is_seen = !self.is_in_guard || self.all.has(Premise::GuardQueries);
        let (class, node) = match source {
            Source::Facts(name) | Source::Effects(name) if !is_seen => (name.clone(), None),
            Source::Facts(name) => {
                let (row, mut filter) = (Expr::Row(self.rows.len()), Vec::from_iter(filter));
                (name.clone(), self.read_facts(verb, name, &row, &mut filter).node)
            }
            Source::Effects(kind) => (Default::default(), self.read_effects(kind)),
        };
        self.rows.push((class, node));
        let filter = filter.as_ref().and_then(|filter| self.whole(filter).node);
        let each = each.and_then(|each| self.whole(each).node);
        self.rows.pop();
        Value::opaque(self.graph().join([node, filter, each]))
    }
}

fn is_null(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(Constant::Null))
}
