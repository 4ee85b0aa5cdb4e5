//! Compiles expressions, and splits each query between a tally and a scan.

use super::Compiler;
use super::analysis::{Reads, conjuncts, paths_from, sides};
use crate::node::{AggregateId, Link, Node, QueryId, Variable, signature};
use crate::store::{Aggregate, Interest, Lookup, Query, RelationId, Scan, Scope, TestedField};
use crate::value::word::Word;
use whip_core::ir::{self, CompareOp, Expr, Fold};
use whip_core::profile::{Method, Read};
use whip_core::value::Value;

/// The rows in scope.
#[derive(Default)]
pub(super) struct Variables {
    pub relations: Vec<RelationId>,
    pub patterns: usize,
    /// Whether the expression reads a single row, which it will be given as variable 0.
    alone: bool,
}

impl Variables {
    pub(super) fn of_patterns(relations: Vec<RelationId>) -> Self {
        Self { patterns: relations.len(), relations, alone: false }
    }

    pub(super) fn reads(&self, expr: &Expr) -> Reads {
        Reads::of(expr, self.patterns)
    }

    /// The variable and the relation of an expression that names a row.
    fn row(&self, expr: &Expr) -> Option<(Variable, RelationId)> {
        let variable = match expr {
            Expr::Fact(pattern) => *pattern,
            Expr::Row(level) => self.patterns + level,
            _ => return None,
        };
        Some((if self.alone { 0 } else { variable }, self.relations[variable]))
    }
}

/// A query's condition, divided by how each part of it can be served.
struct Split {
    relation: RelationId,
    /// The parts that read only the row.
    filter: Vec<Node>,
    tests: Vec<Node>,
    /// How some of the tests narrow the choice of the row.
    links: Vec<Link>,
    /// The fields of the row that the tests read.
    tested_fields: Vec<TestedField>,
}

impl Compiler<'_> {
    /// Compiles an expression. One that is made only of constants is folded, which matters because
    /// the IR spells -1 as `0 - 1`.
    pub(super) fn node(&mut self, expr: &Expr, variables: &mut Variables) -> Node {
        let node = self.translate(expr, variables);
        let is_constant = |node: &Node| matches!(node, Node::Scalar(_) | Node::Constant(_));
        let is_foldable = match &node {
            Node::Arithmetic(_, operands) => operands.iter().all(is_constant),
            Node::Array(items) => items.iter().all(is_constant),
            Node::Object(fields) => fields.iter().all(|(_, value)| is_constant(value)),
            Node::Fit(inner, ..) => is_constant(inner),
            _ => false,
        };
        let folded = is_foldable.then(|| Scope::new(self.store, &[]).owned(&node).ok()).flatten();
        folded.map_or(node, |value| self.constant(value))
    }

    /// Scalars that are spelled alike share a word, so that comparing them is comparing two numbers.
    fn constant(&mut self, value: Value) -> Node {
        let pool = &mut self.store.arena.pool;
        match value {
            Value::Array(_) | Value::Object(_) => Node::Constant(value),
            Value::Int(_) => Node::Scalar(pool.add(value)),
            _ => Node::Scalar(
                *self.scalars.entry(signature(&value)).or_insert_with(|| pool.add(value)),
            ),
        }
    }

    fn translate(&mut self, expr: &Expr, variables: &mut Variables) -> Node {
        if let Some(node) = self.row_access(expr, variables) {
            return node;
        }
        if let Expr::Compare(op @ (CompareOp::Greater | CompareOp::Equal), count, zero) = expr
            && let (Expr::Count(query), Expr::Constant(Value::Int(0))) = (&**count, &**zero)
        {
            let exists = Node::Exists(self.query(query, true, variables));
            return if *op == CompareOp::Greater { exists } else { Node::Not(Box::new(exists)) };
        }
        let mut node = |expr: &Expr| self.node(expr, variables);
        match expr {
            Expr::Constant(value) => self.constant(value.clone()),
            Expr::Input(name) => {
                self.constant(self.store.input.get(name).cloned().unwrap_or_default())
            }
            Expr::Fact(_) | Expr::Row(_) => unreachable!("a row is an access to itself"),
            Expr::Outcome(block) => Node::Outcome(*block),
            Expr::Effect(sites) => Node::Effect(sites[..].into()),
            Expr::Field(object, name) => Node::Field(node(object).into(), name.clone()),
            Expr::Index(map, key) => Node::Index([node(map), node(key)].into()),
            Expr::Array(items) => Node::Array(items.iter().map(node).collect()),
            Expr::Object(fields) => Node::Object(
                fields.iter().map(|(name, value)| (name.clone(), node(value))).collect(),
            ),
            Expr::Template(parts) => Node::Template(parts.iter().map(node).collect()),
            Expr::Not(inner) => Node::Not(node(inner).into()),
            Expr::And(parts) => Node::And(parts.iter().map(node).collect()),
            Expr::Or(parts) => Node::Or(parts.iter().map(node).collect()),
            Expr::Arithmetic(op, l, r) => Node::Arithmetic(*op, [node(l), node(r)].into()),
            Expr::Round(rounding, inner) => Node::Round(*rounding, node(inner).into()),
            Expr::Compare(op, l, r) => Node::Compare(*op, [node(l), node(r)].into()),
            Expr::In(item, collection) => Node::In([node(item), node(collection)].into()),
            Expr::Length(inner) => Node::Length(node(inner).into()),
            Expr::Count(query) => Node::Count(self.query(query, false, variables)),
            Expr::Aggregate(fold, query, value) => {
                Node::Aggregate(self.aggregate(fold, query, value, variables))
            }
            Expr::Available(agent) => Node::Available(node(agent).into(), self.epoch),
            Expr::Fit(inner, ty) => Node::Fit(node(inner).into(), ty.clone().into(), self.epoch),
        }
    }

    /// Compiles a whole row, or a column of a typed one.
    fn row_access(&self, expr: &Expr, variables: &Variables) -> Option<Node> {
        let Expr::Field(row, name) = expr else {
            let (variable, relation) = variables.row(expr)?;
            return Some(match self.store.relations[relation].columns.clone() {
                Some(columns) => Node::Row { variable, columns },
                None => Node::Cell { variable, column: 0 },
            });
        };
        let (variable, relation) = variables.row(row)?;
        self.store.relations[relation].columns.as_ref()?;
        Some(match self.column_ids.get(&(relation, name.clone())) {
            Some(&column) => Node::Cell { variable, column },
            None => Node::Scalar(Word::NULL),
        })
    }

    /// Compiles an expression that has a [subject](Reads::subject), to be given that row alone.
    pub(super) fn node_of_one_row(&mut self, expr: &Expr, variables: &mut Variables) -> Node {
        variables.alone = true;
        let node = self.node(expr, variables);
        variables.alone = false;
        node
    }

    /// The ways in which an index could serve a conjunct, each with the variable whose rows it
    /// would find.
    pub(super) fn links(
        &mut self,
        conjunct: &Expr,
        variables: &mut Variables,
    ) -> Vec<(Variable, Link)> {
        let mut links = vec![];
        for (key, op, probe) in sides(conjunct).into_iter().flatten() {
            let needs = variables.reads(probe);
            if let Some(subject) = variables.reads(key).subject()
                && subject < variables.relations.len()
                && !needs.is_volatile
                && !needs.variables.contains(&subject)
            {
                let (key, probe) =
                    (self.node_of_one_row(key, variables), self.node(probe, variables));
                let needs = needs.variables.into_iter().collect();
                links.push((subject, Link { key, op, probe, needs }));
            }
        }
        links
    }

    fn split(&mut self, query: &ir::Query, variables: &mut Variables) -> Split {
        let relation = self.relation(&query.source);
        let row = variables.relations.len();
        variables.relations.push(relation);
        let (mut filter, mut links, mut tests) = (vec![], vec![], vec![]);
        let (mut tested_fields, own) = (vec![], Expr::Row(row - variables.patterns));
        for conjunct in query.filter.iter().flat_map(conjuncts) {
            if self.store.switches.filters && variables.reads(conjunct).subject() == Some(row) {
                filter.push(self.node_of_one_row(conjunct, variables));
            } else {
                let mut found = self.links(conjunct, variables).into_iter();
                if let Some((_, link)) = found.find(|(subject, _)| *subject == row) {
                    tested_fields.push((link.key.clone(), Some(link.op)));
                    links.push(link);
                } else {
                    for path in paths_from(conjunct, &|root| *root == own) {
                        tested_fields.push((self.node_of_one_row(path, variables), None));
                    }
                }
                tests.push(self.node(conjunct, variables));
            }
        }
        variables.relations.pop();
        Split { relation, filter, tests, links, tested_fields }
    }

    /// Compiles a query whose rows are handed to an effect, so that a count would not do.
    pub(super) fn selection(&mut self, query: &ir::Query, variables: &mut Variables) -> Scan {
        let Split { relation, filter, tests, links, .. } = self.split(query, variables);
        self.scan(relation, filter, tests, &links)
    }

    fn scan(
        &mut self,
        relation: RelationId,
        filter: Vec<Node>,
        tests: Vec<Node>,
        links: &[Link],
    ) -> Scan {
        let memory = self.memory(relation, filter);
        let lookup = Lookup::new(self.store, memory, links);
        self.queries.push(Read { query: true, ..lookup.describe(self.store, !tests.is_empty()) });
        Scan { lookup, tests }
    }

    fn aggregate(
        &mut self,
        fold: &Fold,
        query: &ir::Query,
        value: &Expr,
        variables: &mut Variables,
    ) -> AggregateId {
        let Split { relation, filter, tests, links, .. } = self.split(query, variables);
        let scan = self.scan(relation, filter.clone(), tests, &links);
        let (row_key, key) = equated(&links);
        let tally = self.tally(relation, filter, row_key, Interest::Rows, None);
        self.store.tallies[tally].is_scanned = true;

        let parts = || query.filter.iter().chain([value]);
        let own = variables.relations.len() - variables.patterns;
        let is_outer = |root: &Expr| match root {
            Expr::Row(level) => *level < own,
            _ => matches!(root, Expr::Fact(_) | Expr::Outcome(_) | Expr::Effect(_)),
        };
        let is_stable = parts().all(|part| !variables.reads(part).is_volatile);
        let paths = parts().flat_map(|part| paths_from(part, &is_outer));
        let inputs = is_stable.then(|| paths.map(|path| self.node(path, variables)).collect());

        variables.relations.push(relation);
        let value = self.node(value, variables);
        variables.relations.pop();
        let (fold, remembered) = (fold.clone(), Default::default());
        self.store.aggregates.push(Aggregate { fold, scan, value, tally, key, inputs, remembered });
        self.store.aggregates.len() - 1
    }

    fn query(
        &mut self,
        query: &ir::Query,
        presence_only: bool,
        variables: &mut Variables,
    ) -> QueryId {
        let Split { relation, filter, tests, links, tested_fields } = self.split(query, variables);
        let (row_key, key) = equated(&links);
        let is_exact = self.store.switches.tallies && key.len() == tests.len();
        let scan = (!is_exact).then(|| {
            let memory = self.memory(relation, filter.clone());
            Scan { lookup: Lookup::new(self.store, memory, &links), tests }
        });
        let read = match &scan {
            Some(scan) => scan.lookup.describe(self.store, true),
            None => self.store.relations[relation].read(Method::Tally, &row_key),
        };
        self.queries.push(Read { query: true, ..read });
        let interest = match (presence_only, is_exact) {
            (false, _) => Interest::Count,
            (true, true) => Interest::Presence,
            (true, false) => Interest::Witness,
        };
        let tested_fields = (interest == Interest::Witness && self.store.switches.successors)
            .then_some(tested_fields);
        let tally = self.tally(relation, filter, row_key, interest, tested_fields);
        self.store.tallies[tally].is_scanned |= !is_exact;
        self.store.queries.push(Query { tally, key, scan });
        self.store.queries.len() - 1
    }
}

/// The two sides of the equalities: what they read from the row, and what that must equal.
fn equated(links: &[Link]) -> (Vec<Node>, Vec<Node>) {
    let equalities = links.iter().filter(|link| link.op == CompareOp::Equal);
    equalities.map(|link| (link.key.clone(), link.probe.clone())).unzip()
}
