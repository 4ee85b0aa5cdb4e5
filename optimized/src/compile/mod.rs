//! Prepares a program once: lays out its facts, and compiles its guards and statements.

mod analysis;
mod body;
mod expression;
mod guards;

pub(crate) use body::{Body, Record, Site, Statement};
pub(crate) use guards::{Guard, Guards};

use crate::node::{Node, signature};
use crate::store::{
    Dispatch, Interest, Memory, MemoryId, Relation, RelationId, Tally, TallyId, World,
};
use crate::value::compare::hash;
use expression::Variables;
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Family, Field, Program, Source, Type};
use whip_core::state::Settled;
use whip_core::value::Value;

/// A rule's position in the program, which is its priority.
pub(crate) type RuleId = usize;

/// The columns of the rows that an effect query counts.
pub(crate) const EFFECT_COLUMNS: [&str; 4] = ["kind", "status", "target", "profile"];

pub(crate) struct Compiled {
    pub rules: Vec<Rule>,
    pub rule_ids: HashMap<Text, RuleId>,
    pub assertions: Vec<Node>,
    /// Has every class and every outcome fact, but only the effect kinds that a query counts.
    pub relation_ids: HashMap<Source, RelationId>,
    pub outcome_names: HashSet<Text>,
}

pub(crate) struct Rule {
    pub name: Text,
    pub is_table: bool,
    pub guards: Guards,
    pub body: Body,
}

impl Compiled {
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

/// Compiles the world's program, and gives the empty world its relations, memories and tallies.
pub(crate) fn compile(world: &mut World) -> Compiled {
    let program = world.program.clone();
    let mut compiler = Compiler {
        program: &program,
        world,
        outcome_names: outcome_names(&program),
        relation_ids: HashMap::new(),
        column_ids: HashMap::new(),
        memory_ids: HashMap::new(),
        tally_ids: HashMap::new(),
    };
    let outcome_names = compiler.outcome_names.clone();
    for name in program.classes.keys().chain(&outcome_names) {
        compiler.relation(&Source::Facts(name.clone()));
    }
    let rules = program.rules.iter().map(|rule| {
        let facts = rule.patterns.iter().map(|pattern| Source::Facts(pattern.fact.clone()));
        let mut variables = Variables::of_patterns(facts.map(|f| compiler.relation(&f)).collect());
        Rule {
            name: rule.name.clone(),
            is_table: rule.table,
            guards: compiler.guards(&rule.guards, &mut variables),
            body: compiler.body(rule, &mut variables),
        }
    });
    let rules: Vec<Rule> = rules.collect();
    let conditions = program.assertions.iter().map(|assertion| &assertion.condition);
    let assertions = conditions.map(|e| compiler.node(e, &mut Variables::default())).collect();
    Compiled {
        rule_ids: rules.iter().map(|rule| rule.name.clone()).zip(0..).collect(),
        rules,
        assertions,
        relation_ids: compiler.relation_ids,
        outcome_names,
    }
}

fn outcome_names(program: &Program) -> HashSet<Text> {
    let own = kernel_family();
    let families = program.rules.iter().flat_map(|rule| rule.requests()).map(|each| &each.family);
    let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
    families.chain([&own]).flat_map(|family| statuses.map(|s| outcome_name(family, s))).collect()
}

struct Compiler<'a> {
    program: &'a Program,
    world: &'a mut World,
    outcome_names: HashSet<Text>,
    relation_ids: HashMap<Source, RelationId>,
    column_ids: HashMap<(RelationId, Text), usize>,
    memory_ids: HashMap<String, MemoryId>,
    tally_ids: HashMap<String, TallyId>,
}

impl Compiler<'_> {
    fn relation(&mut self, source: &Source) -> RelationId {
        if let Some(id) = self.relation_ids.get(source) {
            return *id;
        }
        let id = self.world.relations.len();
        let (name, fields): (_, Option<Arc<[Field]>>) = match source {
            Source::Facts(name) => {
                (name, self.program.classes.get(name).map(|class| class.fields[..].into()))
            }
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
        for (column, field) in fields.iter().flat_map(|fields| fields.iter()).enumerate() {
            self.column_ids.insert((id, field.name.clone()), column);
        }
        // An outcome fact need not fit a class that happens to have its name.
        let is_outcome = matches!(source, Source::Facts(_)) && self.outcome_names.contains(name);
        self.world.relations.push(Relation::new(name.clone(), fields.filter(|_| !is_outcome)));
        self.world.to_memories.push(Dispatch::default());
        self.world.to_tallies.push(Dispatch::default());
        self.relation_ids.insert(source.clone(), id);
        id
    }

    fn memory(&mut self, relation: RelationId, filter: Vec<Node>) -> MemoryId {
        let world = &mut *self.world;
        *self.memory_ids.entry(signature((relation, &filter))).or_insert_with(|| {
            let id = world.memories.len();
            world.memories.push(Memory::new(relation));
            world.to_memories[relation].add(filter, id, world.switches.dispatch);
            id
        })
    }

    fn tally(
        &mut self,
        relation: RelationId,
        filter: Vec<Node>,
        key: Vec<Node>,
        interest: Interest,
    ) -> TallyId {
        let world = &mut *self.world;
        let signature = signature((relation, &filter, &key, interest));
        *self.tally_ids.entry(signature).or_insert_with(|| {
            let id = world.tallies.len();
            let seed = world.switches.keyed_wakes.then(|| hash(0, &Value::Int(id as i64)));
            world.tallies.push(Tally::new(key, interest, seed));
            world.to_tallies[relation].add(filter, id, world.switches.dispatch);
            id
        })
    }
}
