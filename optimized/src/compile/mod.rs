//! Prepares the active program, and the older rules that firings keep: lays out their facts, and
//! compiles their guards and statements.

mod analysis;
mod body;
mod expression;
mod guards;
mod layout;
mod record;
mod shortcut;
mod slope;
mod triggers;

pub(crate) use body::{Body, Site, Statement};
pub(crate) use guards::{Guard, Guards};
pub(crate) use record::{Column, Record};
pub(crate) use shortcut::{MOST_CELLS, NewRow, Plain, Routes, Shortcut, Update};
pub(crate) use slope::Slope;
pub(crate) use triggers::Part;

use crate::history::{Epoch, heir, rule_in};
use crate::node::{Node, signature};
use crate::store::{
    Dispatch, Interest, Memory, MemoryId, RelationId, Tally, TallyId, Trait, World,
};
use crate::value::hash::mix;
use crate::value::word::Word;
use expression::Variables;
use hashbrown::{HashMap, HashSet};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{self, Family, Program, Source};
use whip_core::profile::Read;
use whip_core::state::{Firing, Revision, Settled};
use whip_core::value::Value;

/// A position in [`Compiled::rules`]. For a rule of the active program it is the priority.
pub(crate) type RuleId = usize;

/// Never fires. It makes the moves of the firings that have lost their heir, before all rules.
pub(crate) const GUARDIAN: RuleId = 0;

/// The columns of the rows that an effect query counts.
pub(crate) const EFFECT_COLUMNS: [&str; 4] = ["kind", "status", "target", "profile"];

pub(crate) struct Compiled {
    /// The guardian, the active program's rules, and then the older rules that firings keep.
    pub rules: Vec<Rule>,
    /// How many of them come before the older ones.
    active: usize,
    pub rule_ids: HashMap<(Epoch, Text), RuleId>,
    /// For each relation, the active rules that match its facts.
    pub rules_over: Vec<Vec<RuleId>>,
    pub assertions: Vec<Node>,
    /// Has every class and every outcome fact, but only the effect kinds that a query counts.
    pub relation_ids: HashMap<Source, RelationId>,
    pub outcome_names: HashSet<Text>,
}

pub(crate) struct Rule {
    pub name: Text,
    pub epoch: Epoch,
    pub program: Arc<Program>,
    /// The rule whose priority its firings' moves have: itself, if it is active.
    pub heir: RuleId,
    pub is_table: bool,
    pub guards: Guards,
    pub body: Body,
    /// Worked out at its first firing.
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

/// Compiles the world's programs, and gives the empty world its relations, memories and tallies.
/// Of the rules of earlier epochs it takes only those of `firings`.
pub(crate) fn compile(world: &mut World, revisions: &[Revision], firings: &[Firing]) -> Compiled {
    let (programs, program) = (world.programs.clone(), world.active().clone());
    let (epoch, outcome_names) = (revisions.len() as Epoch, layout::outcome_names(&programs));
    let mut compiler = Compiler {
        program: &program,
        epoch,
        world,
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
    let (mut rules, mut rule_ids) = (vec![compiler.guardian()], HashMap::new());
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
        let heir = last.map_or(GUARDIAN, |last| rule_ids[&(epoch, last.name.clone())]);
        rule_ids.insert((began, name.clone()), rules.len());
        // It will not fire again, so it needs no guards.
        rules.push(compiler.rule(rule, &[], heir));
    }
    let relation_ids = compiler.relation_ids;
    let [to_memories, to_tallies] = [compiler.memory_filters, compiler.tally_filters].map(|all| {
        let dispatch = |filters| Dispatch::new(filters, world.switches, &world.arena.pool);
        all.into_iter().map(dispatch).collect()
    });
    (world.to_memories, world.to_tallies) = (to_memories, to_tallies);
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
    world: &'a mut World,
    outcome_names: &'a HashSet<Text>,
    relation_ids: HashMap<Source, RelationId>,
    column_ids: HashMap<(RelationId, Text), usize>,
    memory_ids: HashMap<String, MemoryId>,
    tally_ids: HashMap<String, TallyId>,
    /// For each relation, the filters of its memories, and likewise of its tallies.
    memory_filters: Vec<Vec<(Vec<Node>, MemoryId)>>,
    tally_filters: Vec<Vec<(Vec<Node>, TallyId)>>,
    scalars: HashMap<String, Word>,
    /// Those of the rule in hand.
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

    fn guardian(&mut self) -> Rule {
        let never = ir::Expr::Constant(Value::Bool(false));
        Rule {
            name: Text::default(),
            epoch: self.epoch,
            program: self.program.clone(),
            heir: GUARDIAN,
            is_table: false,
            guards: self.guards(&[never], &mut Variables::default()),
            body: Body::default(),
            shortcut: OnceCell::new(),
            queries: vec![],
        }
    }

    fn memory(&mut self, relation: RelationId, filter: Vec<Node>) -> MemoryId {
        let world = &mut *self.world;
        *self.memory_ids.entry(signature((relation, &filter))).or_insert_with(|| {
            let id = world.memories.len();
            world.memories.push(Memory::new(relation));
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
        traits: Option<Vec<Trait>>,
    ) -> TallyId {
        let world = &mut *self.world;
        let signature = signature((relation, &filter, &key, interest, &traits));
        *self.tally_ids.entry(signature).or_insert_with(|| {
            let id = world.tallies.len();
            let seed = world.switches.keyed_wakes.then(|| mix(0, id as u64));
            world.relations[relation].has_witnesses |= interest == Interest::Witness;
            world.tallies.push(Tally::new(key, interest, seed, traits));
            self.tally_filters[relation].push((filter, id));
            id
        })
    }
}
