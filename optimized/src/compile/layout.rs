//! Gives each name a relation that can hold its facts, whichever epoch's program made them.

use super::{Compiler, EFFECT_COLUMNS, kernel_family, outcome_name};
use crate::store::{Relation, RelationId};
use hashbrown::HashSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Field, Program, Source, Type};
use whip_core::state::Settled;

pub(super) fn outcome_names(programs: &[Arc<Program>]) -> HashSet<Text> {
    let own = kernel_family();
    let rules = programs.iter().flat_map(|program| &program.rules);
    let families = rules.flat_map(|rule| rule.requests()).map(|each| &each.family);
    let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
    families.chain([&own]).flat_map(|family| statuses.map(|s| outcome_name(family, s))).collect()
}

impl Compiler<'_> {
    pub(super) fn relation(&mut self, source: &Source) -> RelationId {
        if let Some(id) = self.relation_ids.get(source) {
            return *id;
        }
        let id = self.world.relations.len();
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
        let mut relation = Relation::new(name.clone(), columns, self.world.switches);
        relation.shares_slots = matches!(source, Source::Facts(_));
        self.world.relations.push(relation);
        self.memory_filters.push(vec![]);
        self.tally_filters.push(vec![]);
        self.relation_ids.insert(source.clone(), id);
        id
    }

    /// The newest class's fields come first, so that its records are built in place. Then come
    /// those that only older ones have.
    fn columns_of(&self, name: &Text) -> Option<Arc<[Field]>> {
        // An outcome fact need not fit a class that happens to have its name.
        if self.outcome_names.contains(name) {
            return None;
        }
        let programs = self.world.programs.iter().rev();
        let mut classes = programs.filter_map(|program| program.classes.get(name)).peekable();
        classes.peek()?;
        let mut seen = HashSet::new();
        let fields = classes.flat_map(|class| &class.fields);
        Some(fields.filter(|field| seen.insert(&field.name)).cloned().collect())
    }
}
