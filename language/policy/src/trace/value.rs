//! What an expression depends on.

use super::fields::Shape;
use super::rule::RuleTracer;
use crate::Premise;
use crate::graph::Node;
use whip_core::ir::{CompareOp, Expr, Query, Site, Source, Type};
use whip_core::value::Value as Constant;

#[derive(Clone, Default)]
pub(super) struct Value {
    pub node: Option<Node>,
    pub shape: Shape,
}

impl Value {
    /// One that holds no record with labelled fields.
    pub fn of(node: Option<Node>) -> Self {
        Self { node, shape: Shape::default() }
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
        parts.push(Value::of(self.kept_fields()));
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
        let mut whole = Value::of(node);
        parts.into_iter().for_each(|part| whole.shape.nest(part.shape));
        whole
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        if !self.is_projecting && self.projections.iter().any(|kept| kept.contains(expr)) {
            return self.projected(expr);
        }
        match expr {
            Expr::Constant(_) => Value::default(),
            Expr::Fact(at) => {
                self.record_of(self.matched[*at].fact.clone(), Some(self.matched[*at].content))
            }
            Expr::Input(name) => self.read_input(name),
            Expr::Row(level) => {
                let (class, node) = &self.rows[*level];
                Value { node: *node, shape: self.row_shape(class) }
            }
            Expr::Field(holder, name) => match &**holder {
                Expr::Outcome(block) => self.outcome(self.blocks[block], name),
                Expr::Effect(sites) => self.effect_state(sites, name),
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
            // Whether a value fits, and in what form, depends on all its fields.
            Expr::Fit(inner, _) => {
                let value = self.value(inner);
                Value { shape: value.shape.clone(), ..self.hand_on(value) }
            }
            Expr::Count(query) => self.query(query, None, "queries"),
            Expr::Aggregate(_, query, each) => self.query(query, Some(each), "queries"),
            Expr::Length(inner) => {
                let value = self.value(inner);
                self.length(value)
            }
            Expr::Compare(_, left, right) if is_null(left) || is_null(right) => {
                match if is_null(left) { &**right } else { &**left } {
                    Expr::Effect(sites) => Value::of(self.requested(sites)),
                    tested => Value::of(self.value(tested).node),
                }
            }
            Expr::Compare(..) if self.lapse_tested(expr).is_some() => {
                Value::of(self.lapse_tested(expr))
            }
            Expr::Available(agent) => Value::of(self.available(agent)),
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
            | Expr::In(..) => {
                let parts = expr.operands().into_iter().map(|part| self.whole(part)).collect();
                self.combine(parts)
            }
        }
    }

    pub fn record_of(&self, class: whip_core::Text, node: Option<Node>) -> Value {
        Value { node, shape: Shape::of(self.unit, &Type::Class(class)) }
    }

    /// Each block of a region first tests that it has not lapsed. The region cannot have exited by
    /// then, so only its condition decides that.
    fn lapse_tested(&self, test: &Expr) -> Option<Node> {
        let Expr::Compare(CompareOp::NotEqual, state, lapsed) = test else { return None };
        let [region] = *self.sites_behind(state)? else { return None };
        self.site(region).lapse.filter(|_| **lapsed == Expr::Constant(Constant::Bool(false)))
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
        let (mut nodes, mut shape) = (vec![notice], Shape::default());
        for site in sites.iter().map(|site| self.site(*site)) {
            let (is_status, is_value) = (matches!(part, "tag" | "status"), part == "value");
            if is_status || succeeded.is_none() {
                nodes.push(Some(site.failure));
            }
            if succeeded != Some(false) && is_value {
                nodes.push(Some(site.value));
                shape.add(site.shape.clone());
            }
            if !is_status && (succeeded != Some(true) || !is_value) {
                nodes.push(Some(site.details));
                shape.add(site.failure_shape.clone());
            }
        }
        // The wait has counted that one of them was requested, but not which.
        nodes.push((sites.len() > 1).then(|| self.requested(sites)).flatten());
        let shape = if part == "value" && notice.is_none() { shape } else { Shape::default() };
        Value { node: self.graph().join(nodes), shape }
    }

    /// The compiler reads an effect's `value` in this way only once it has succeeded.
    fn effect_state(&mut self, sites: &[Site], part: &str) -> Value {
        let Value { node, shape } =
            self.outcome(Awaited { sites, succeeded: Some(true), notice: None }, part);
        let waited = self.wait_for(sites, Some(true));
        let waited = match *sites {
            [site] => self.release(self.site(site).leads_to, waited),
            _ => waited,
        };
        Value { node: self.graph().join([node, waited]), shape }
    }

    /// `each` is what an aggregate takes of a row. Nothing else of the rows is handed on.
    pub fn query(&mut self, query: &Query, each: Option<&Expr>, verb: &'static str) -> Value {
        let Query { source, filter } = query;
        let is_seen = !self.is_in_guard || self.all.has(Premise::GuardQueries);
        let (class, node) = match source {
            Source::Facts(name) | Source::Effects(name) if !is_seen => (name.clone(), None),
            Source::Facts(name) => {
                let (row, mut filter) = (Expr::Row(self.rows.len()), Vec::from_iter(filter));
                let gone = self.gone(name, None);
                let rows = self.read_facts(verb, name, &row, &mut filter, gone);
                (name.clone(), self.graph().join([Some(rows.presence), Some(rows.content)]))
            }
            Source::Effects(kind) => (Default::default(), self.read_effects(kind)),
        };
        let node = self.or_absence(node);
        self.rows.push((class, node));
        let filter = filter.as_ref().and_then(|filter| self.whole(filter).node);
        let each = each.and_then(|each| self.whole(each).node);
        self.rows.pop();
        Value::of(self.graph().join([node, filter, each]))
    }
}

fn is_null(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(Constant::Null))
}
