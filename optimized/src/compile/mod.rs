//! Prepares the active program, and the older rules that firings keep: lays out their facts, and
//! compiles their guards and statements.

mod analysis;
mod body;
mod expression;
mod guards;
mod indexing;
mod numbers;
mod record;
mod solving;

pub(crate) use body::{Body, Rank, Site, Statement};
pub(crate) use expression::Given;
pub(crate) use guards::Guards;
pub(crate) use record::Record;

use crate::hash::Map;
use crate::history::{Epoch, heir, rule_in};
use crate::store::{Code, Condition, Dispatch, Key, MemoryId, RelationId, Store};
use crate::value::shape::Classes;
use expression::Variables;
use hashbrown::{HashMap, HashSet};
use record::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{self, Family, Program, Source, Type};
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
    pub assertions: Vec<Code>,
    /// There is a relation for every class, and for each outcome fact that a rule reads.
    pub fact_relations: Map<Text, RelationId>,
    /// There is one for each effect kind that some query counts.
    pub effect_relations: Map<Text, RelationId>,
    /// For each relation, the memories that its rows may enter.
    dispatches: Vec<Dispatch>,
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
    pub queries: Vec<Read>,
}

impl Compiled {
    /// The rules that can have a move.
    pub(crate) fn active_rules(&self) -> &[Rule] {
        &self.rules[..self.active]
    }

    pub(crate) fn facts_named(&self, name: &str) -> Option<RelationId> {
        self.fact_relations.get(name).copied()
    }

    /// What the store needs in order to add a row to this relation, or to remove one.
    #[inline(always)]
    pub(crate) fn target(&self, relation: RelationId) -> (RelationId, &Dispatch) {
        (relation, &self.dispatches[relation])
    }
}

/// The name of the fact that tells of an outcome.
pub(crate) fn outcome_name(family: &Family, status: Settled) -> Text {
    let word = if status == Settled::Completed { &family.success } else { status.name() };
    [&family.prefix, ".", word].concat().into()
}

/// By [`Settled`].
fn outcome_names(family: &Family) -> [Text; 4] {
    [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled]
        .map(|it| outcome_name(family, it))
}

/// The family of the outcomes that the kernel itself brings about.
pub(crate) fn kernel_family() -> Family {
    Family { prefix: "effect".into(), success: Settled::Completed.name().into() }
}

/// Compiles the store's programs, and gives the empty store its relations and memories. A
/// rule of an earlier epoch is compiled only if one of `firings` runs it.
pub(crate) fn compile(store: &mut Store, revisions: &[Revision], firings: &[Firing]) -> Compiled {
    let (programs, program) = (store.programs.clone(), store.active().clone());
    let (epoch, outcome_names) = (revisions.len() as Epoch, all_outcome_names(&programs));
    let mut compiler = Compiler {
        program: &program,
        epoch,
        store,
        outcome_names: &outcome_names,
        fact_relations: Map::default(),
        effect_relations: Map::default(),
        column_types: vec![],
        memory_ids: Map::default(),
        filters: vec![],
        keys: Map::default(),
        layouts: Map::default(),
        shapes: Map::default(),
        constants: BTreeMap::new(),
        given: vec![],
        queries: vec![],
    };
    for name in programs.iter().flat_map(|each| each.classes.keys()) {
        compiler.relation(&Source::Facts(name.clone()));
    }
    let (mut rules, mut rule_ids) = (vec![compiler.stand_in()], HashMap::new());
    for rule in &program.rules {
        rule_ids.insert((epoch, rule.name.clone()), rules.len());
        rules.push(compiler.rule(rule, &rule.guards, rules.len()));
    }
    let active = rules.len();
    let conditions = program.assertions.iter().map(|assertion| &assertion.condition);
    let assertions = conditions.map(|e| compiler.code(e, &mut Variables::default())).collect();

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
    compiler.divide_contents();
    let Compiler { fact_relations, effect_relations, filters, .. } = compiler;
    let dispatches: Vec<_> = filters.into_iter().map(|each| Dispatch::new(each, store)).collect();
    store.pool.make_permanent();
    let mut rules_over = vec![vec![]; dispatches.len()];
    for (id, rule) in rules[..active].iter().enumerate() {
        rule.guards.patterns.iter().for_each(|pattern| rules_over[pattern.relation].push(id));
    }
    rules_over.iter_mut().for_each(Vec::dedup);
    Compiled {
        rules,
        active,
        rule_ids,
        rules_over,
        assertions,
        fact_relations,
        effect_relations,
        dispatches,
        outcome_names,
    }
}

struct Compiler<'a> {
    /// The program whose rule is in hand, and its epoch.
    program: &'a Arc<Program>,
    epoch: Epoch,
    store: &'a mut Store,
    outcome_names: &'a HashSet<Text>,
    fact_relations: Map<Text, RelationId>,
    effect_relations: Map<Text, RelationId>,
    /// For each relation and column, the type that every epoch gives it, if there is one.
    column_types: Vec<Vec<Option<Type>>>,
    /// By relation and by the signatures of their filters, so that equal ones are shared.
    memory_ids: Map<(RelationId, Vec<Vec<u8>>), MemoryId>,
    /// For each relation, its memories and their filters.
    filters: Vec<Vec<(MemoryId, Vec<Condition>)>>,
    keys: Map<(RelationId, Vec<u8>), Key>,
    layouts: Map<(Epoch, Text), Arc<Layout>>,
    shapes: Map<Epoch, Classes>,
    /// By relation and column, the fingerprints of the constants that are recorded there.
    constants: BTreeMap<(RelationId, usize), BTreeSet<u64>>,
    /// What the block that is being compiled reads of its firing.
    given: Vec<Given>,
    /// The queries of the rule that is being compiled, for the profile.
    queries: Vec<Read>,
}

impl Compiler<'_> {
    fn rule(&mut self, rule: &ir::Rule, guards: &[ir::Expr], heir: RuleId) -> Rule {
        self.queries.clear();
        let facts = rule.patterns.iter().map(|pattern| Source::Facts(pattern.fact.clone()));
        let mut variables = Variables::of_patterns(facts.map(|f| self.relation(&f)).collect());
        self.make_registers(&variables);
        let (guards, body) = (self.guards(guards, &mut variables), self.body(rule, &mut variables));
        Rule {
            name: rule.name.clone(),
            epoch: self.epoch,
            program: self.program.clone(),
            heir,
            is_table: rule.table,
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
            queries: vec![],
        }
    }

    fn relation(&mut self, source: &Source) -> RelationId {
        let (name, ids) = match source {
            Source::Facts(name) => (name, &self.fact_relations),
            Source::Effects(kind) => (kind, &self.effect_relations),
        };
        if let Some(id) = ids.get(name) {
            return *id;
        }
        let (columns, ids) = match source {
            Source::Facts(_) => (self.columns_of(name), &mut self.fact_relations),
            Source::Effects(_) => (
                Some(EFFECT_COLUMNS.map(|name| (name.into(), None)).into()),
                &mut self.effect_relations,
            ),
        };
        let (names, types) = columns.map(|columns| columns.into_iter().unzip()).unzip();
        let id = self.store.add_relation(name.clone(), names);
        ids.insert(name.clone(), id);
        self.store.relations[id].can_shrink = matches!(source, Source::Effects(_));
        self.column_types.push(types.unwrap_or_default());
        self.filters.push(vec![(self.store.relations[id].all, vec![])]);
        id
    }

    /// The columns must hold the facts of every epoch, so there is one for each field of any of them.
    fn columns_of(&self, name: &Text) -> Option<Vec<(Text, Option<Type>)>> {
        // An outcome fact need not fit a class that happens to have its name.
        if self.outcome_names.contains(name) {
            return None;
        }
        let programs = self.store.programs.iter().rev();
        let classes: Vec<_> = programs.filter_map(|program| program.classes.get(name)).collect();
        let (mut columns, mut uses) = (vec![], HashMap::new());
        for field in classes.iter().flat_map(|class| &class.fields) {
            let (first, alike) = uses.entry(&field.name).or_insert_with(|| {
                columns.push(field);
                (field, 0)
            });
            *alike += usize::from(field.ty == first.ty && field.when.is_none());
        }
        let typed =
            |field: &ir::Field| (uses[&field.name].1 == classes.len()).then(|| field.ty.clone());
        classes.first().map(|_| columns.iter().map(|it| (it.name.clone(), typed(it))).collect())
    }
}

fn all_outcome_names(programs: &[Arc<Program>]) -> HashSet<Text> {
    let own = kernel_family();
    let rules = programs.iter().flat_map(|program| &program.rules);
    let families = rules.flat_map(|rule| rule.requests()).map(|each| &each.family);
    families.chain([&own]).flat_map(outcome_names).collect()
}
