//! Prepares the active program, and the older rules that firings keep: lays out their facts, and
//! compiles their guards and statements.

mod analysis;
mod body;
mod expression;
mod guards;
mod record;
mod shortcut;

pub(crate) use body::{Body, Part, Rank, Site, Statement};
pub(crate) use guards::{Guard, Guards};
pub(crate) use record::Record;
pub(crate) use shortcut::{NewRow, Plain, Shortcut};

use crate::history::{Epoch, heir, rule_in};
use crate::node::{Node, signature};
use crate::store::{
    Dispatch, Interest, Memory, MemoryId, Relation, RelationId, Store, Tally, TallyId, TestedField,
};
use crate::value::hash::mix;
use crate::value::word::Word;
use expression::Variables;
use hashbrown::{HashMap, HashSet};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{self, Family, Field, Program, Source, Type};
use whip_core::profile::Read;
use whip_core::state::{Firing, Revision, Settled};
use whip_core::value::Value;

/// A position in [`Compiled::rules`]. For a rule of the active program it is the priority.
pub(crate) type RuleId = usize;

/// A revision can remove a rule whose firings are still open. Their moves come before those of all
/// other rules, so they are listed under this stand-in rule, which is first and never fires.
pub(crate) const STAND_IN: RuleId = 0;

/// The columns of the rows that an effect query counts.
pub(crate) const EFFECT_COLUMNS: [&str; 4] = ["kind", "status", "target", "profile"];

pub(crate) struct Compiled {
    /// The stand-in rule, then the active program's rules, then the older rules that open firings
    /// still run.
    pub rules: Vec<Rule>,
    /// How many of `rules` come before the older ones.
    active: usize,
    pub rule_ids: HashMap<(Epoch, Text), RuleId>,
    /// For each relation, the active rules that match its facts.
    pub rules_over: Vec<Vec<RuleId>>,
    pub assertions: Vec<Node>,
    /// There is a relation for every class and every outcome fact, and for each effect kind that
    /// some query counts.
    pub relation_ids: HashMap<Source, RelationId>,
    pub outcome_names: HashSet<Text>,
}

pub(crate) struct Rule {
    pub name: Text,
    pub epoch: Epoch,
    pub program: Arc<Program>,
    /// The active rule at whose priority this rule's firings continue. An active rule is its own
    /// heir.
    pub heir: RuleId,
    pub is_table: bool,
    pub guards: Guards,
    pub body: Body,
    /// How to commit the body without a draft. It is worked out at the first firing, so that a rule
    /// which never fires does not pay for it.
    pub shortcut: OnceCell<Shortcut>,
    pub queries: Vec<Read>,
}

impl Compiled {
    /// The rules that can have a move.
    pub(crate) fn active_rules(&self) -> &[Rule] {
        &self.rules[..self.active]
    }

    pub(crate) fn facts_named(&self, name: &Text) -> Option<RelationId> {
        self.relation_ids.get(&Source::Facts(name.clone())).copied()
    }
}

/// The name of the fact that tells of an outcome.
pub(crate) fn outcome_name(family: &Family, status: Settled) -> Text {
    let word = if status == Settled::Completed { &family.success } else { status.name() };
    format!("{}.{word}", family.prefix).into()
}

/// The family of the outcomes that the kernel itself brings about.
pub(crate) fn kernel_family() -> Family {
    Family { prefix: "effect".into(), success: Settled::Completed.name().into() }
}

/// Compiles the store's programs, and gives the empty store its relations, memories and tallies. A
/// rule of an earlier epoch is compiled only if one of `firings` runs it.
pub(crate) fn compile(store: &mut Store, revisions: &[Revision], firings: &[Firing]) -> Compiled {
    let (programs, program) = (store.programs.clone(), store.active().clone());
    let (epoch, outcome_names) = (revisions.len() as Epoch, outcome_names(&programs));
    let mut compiler = Compiler {
        program: &program,
        epoch,
        store,
        outcome_names: &outcome_names,
        relation_ids: HashMap::new(),
        column_ids: HashMap::new(),
        memory_ids: HashMap::new(),
        tally_ids: HashMap::new(),
        memory_filters: vec![],
        tally_filters: vec![],
        scalars: HashMap::new(),
        queries: vec![],
    };
    for name in programs.iter().flat_map(|each| each.classes.keys()).chain(&outcome_names) {
        compiler.relation(&Source::Facts(name.clone()));
    }
    let (mut rules, mut rule_ids) = (vec![compiler.stand_in()], HashMap::new());
    for rule in &program.rules {
        rule_ids.insert((epoch, rule.name.clone()), rules.len());
        rules.push(compiler.rule(rule, &rule.guards, rules.len()));
    }
    let active = rules.len();
    let conditions = program.assertions.iter().map(|assertion| &assertion.condition);
    let assertions = conditions.map(|e| compiler.node(e, &mut Variables::default())).collect();

    let older = firings.iter().filter(|firing| firing.epoch < epoch);
    for (began, name) in older.map(|each| (each.epoch, &each.rule)).collect::<BTreeSet<_>>() {
        (compiler.program, compiler.epoch) = (&programs[began as usize], began);
        let Some(rule) = rule_in(compiler.program, name) else { continue };
        let last = revisions[began as usize..].iter().try_fold(rule, |r, next| heir(next, &r.name));
        let heir = last.map_or(STAND_IN, |last| rule_ids[&(epoch, last.name.clone())]);
        rule_ids.insert((began, name.clone()), rules.len());
        // It will not fire again, so it needs no guards.
        rules.push(compiler.rule(rule, &[], heir));
    }
    let relation_ids = compiler.relation_ids;
    let [to_memories, to_tallies] = [compiler.memory_filters, compiler.tally_filters].map(|all| {
        let dispatch = |filters| Dispatch::new(filters, store.switches, &store.arena.pool);
        all.into_iter().map(dispatch).collect()
    });
    (store.to_memories, store.to_tallies) = (to_memories, to_tallies);
    let mut rules_over = vec![vec![]; relation_ids.len()];
    for (id, rule) in rules[..active].iter().enumerate() {
        rule.guards.patterns.iter().for_each(|pattern| rules_over[pattern.relation].push(id));
    }
    rules_over.iter_mut().for_each(Vec::dedup);
    Compiled { rules, active, rule_ids, rules_over, assertions, relation_ids, outcome_names }
}

struct Compiler<'a> {
    /// The program whose rule is in hand, and its epoch.
    program: &'a Arc<Program>,
    epoch: Epoch,
    store: &'a mut Store,
    outcome_names: &'a HashSet<Text>,
    relation_ids: HashMap<Source, RelationId>,
    column_ids: HashMap<(RelationId, Text), usize>,
    memory_ids: HashMap<String, MemoryId>,
    tally_ids: HashMap<String, TallyId>,
    /// For each relation, the filters of its memories, and likewise of its tallies.
    memory_filters: Vec<Vec<(Vec<Node>, MemoryId)>>,
    tally_filters: Vec<Vec<(Vec<Node>, TallyId)>>,
    scalars: HashMap<String, Word>,
    /// The queries of the rule that is being compiled, for the profile.
    queries: Vec<Read>,
}

impl Compiler<'_> {
    fn rule(&mut self, rule: &ir::Rule, guards: &[ir::Expr], heir: RuleId) -> Rule {
        self.queries.clear();
        let facts = rule.patterns.iter().map(|pattern| Source::Facts(pattern.fact.clone()));
        let mut variables = Variables::of_patterns(facts.map(|f| self.relation(&f)).collect());
        let (guards, body) = (self.guards(guards, &mut variables), self.body(rule, &mut variables));
        Rule {
            name: rule.name.clone(),
            epoch: self.epoch,
            program: self.program.clone(),
            heir,
            is_table: rule.table,
            shortcut: OnceCell::new(),
            guards,
            body,
            queries: std::mem::take(&mut self.queries),
        }
    }

    fn stand_in(&mut self) -> Rule {
        let never = ir::Expr::Constant(Value::Bool(false));
        Rule {
            name: Text::default(),
            epoch: self.epoch,
            program: self.program.clone(),
            heir: STAND_IN,
            is_table: false,
            guards: self.guards(&[never], &mut Variables::default()),
            body: Body::default(),
            shortcut: OnceCell::new(),
            queries: vec![],
        }
    }

    fn memory(&mut self, relation: RelationId, filter: Vec<Node>) -> MemoryId {
        let store = &mut *self.store;
        *self.memory_ids.entry(signature((relation, &filter))).or_insert_with(|| {
            let id = store.memories.len();
            store.memories.push(Memory::new(relation));
            self.memory_filters[relation].push((filter, id));
            id
        })
    }

    fn tally(
        &mut self,
        relation: RelationId,
        filter: Vec<Node>,
        key: Vec<Node>,
        interest: Interest,
        tested_fields: Option<Vec<TestedField>>,
    ) -> TallyId {
        let store = &mut *self.store;
        let signature = signature((relation, &filter, &key, interest, &tested_fields));
        *self.tally_ids.entry(signature).or_insert_with(|| {
            let id = store.tallies.len();
            let seed = store.switches.keyed_wakes.then(|| mix(0, id as u64));
            store.relations[relation].has_witnesses |= interest == Interest::Witness;
            store.tallies.push(Tally::new(key, interest, seed, tested_fields));
            self.tally_filters[relation].push((filter, id));
            id
        })
    }
}

fn outcome_names(programs: &[Arc<Program>]) -> HashSet<Text> {
    let own = kernel_family();
    let rules = programs.iter().flat_map(|program| &program.rules);
    let families = rules.flat_map(|rule| rule.requests()).map(|each| &each.family);
    let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
    families.chain([&own]).flat_map(|family| statuses.map(|s| outcome_name(family, s))).collect()
}

impl Compiler<'_> {
    fn relation(&mut self, source: &Source) -> RelationId {
        if let Some(id) = self.relation_ids.get(source) {
            return *id;
        }
        let id = self.store.relations.len();
        let (name, columns) = match source {
            Source::Facts(name) => (name, self.columns_of(name)),
            Source::Effects(kind) => {
                let column = |name: &str| Field {
                    name: name.into(),
                    ty: Type::String,
                    key: false,
                    when: None,
                };
                (kind, Some(EFFECT_COLUMNS.map(column).into()))
            }
        };
        for (column, field) in columns.iter().flat_map(|columns| columns.iter()).enumerate() {
            self.column_ids.insert((id, field.name.clone()), column);
        }
        let mut relation = Relation::new(name.clone(), columns, self.store.switches);
        relation.shares_slots = matches!(source, Source::Facts(_));
        self.store.relations.push(relation);
        self.memory_filters.push(vec![]);
        self.tally_filters.push(vec![]);
        self.relation_ids.insert(source.clone(), id);
        id
    }

    /// The columns must hold the facts of every epoch. The fields of the newest version of the
    /// class come first, so that its records need no rearranging. Fields that only older versions
    /// have follow.
    fn columns_of(&self, name: &Text) -> Option<Arc<[Field]>> {
        // An outcome fact need not fit a class that happens to have its name.
        if self.outcome_names.contains(name) {
            return None;
        }
        let programs = self.store.programs.iter().rev();
        let mut classes = programs.filter_map(|program| program.classes.get(name)).peekable();
        classes.peek()?;
        let mut seen = HashSet::new();
        let fields = classes.flat_map(|class| &class.fields);
        Some(fields.filter(|field| seen.insert(&field.name)).cloned().collect())
    }
}
