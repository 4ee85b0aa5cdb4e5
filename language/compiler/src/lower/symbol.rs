//! `lone-name`: the names that stand for their own spelling.

use super::scope::Context;
use super::{Lowerer, Typed, string};
use crate::declare::builtin::{self, OUTCOME_TAGS};
use crate::diagnostic::{Code, wording};
use crate::syntax::tree::Name;
use crate::types::Type;
use whip_core::catalogue::{Holds, Kind};

const STATUSES: [&str; 10] = [
    "queued",
    "running",
    "blocked",
    "blocked_by_capacity",
    "blocked_by_profile",
    "blocked_by_capability",
    "completed",
    "failed",
    "timed_out",
    "cancelled",
];

/// The statuses, tags and variants in the values that the runtime makes.
fn runtime_words() -> impl Iterator<Item = &'static str> {
    let results = Kind::ALL.iter().filter_map(|kind| kind.entry().result);
    let of_results = results.flat_map(|shape| shape.fields).flat_map(|(_, holds)| match holds {
        Holds::Word(word) => std::slice::from_ref(word),
        Holds::Variant(words) => words,
        _ => &[],
    });
    STATUSES.into_iter().chain(OUTCOME_TAGS).chain(of_results.copied())
}

fn spelled(name: &Name) -> Typed {
    Typed::new(string(name.text.clone()), Type::String)
}

impl Lowerer<'_> {
    fn is_declared(&self, name: &str) -> bool {
        self.declarations.is_symbol(name) || self.members.contains(name)
    }

    /// A lone name that reads nothing. It must be a variant, an agent or a member of a union.
    pub(super) fn symbol(&mut self, name: &Name) -> Typed {
        if self.is_declared(&name.text) {
            return spelled(name);
        }
        self.report_unknown_symbol(name, &[])
    }

    /// A lone name that reads nothing, and is compared with a value of type `other`.
    pub(super) fn compared_symbol(&mut self, name: &Name, other: &Type) -> Typed {
        // A closed set checks its own members.
        if other.as_closed().is_some()
            || self.is_declared(&name.text)
            || runtime_words().any(|word| *word == *name.text)
            || self.scope.rows.contains(&builtin::object(builtin::EFFECT_ROW))
                && self.is_target(&name.text)
        {
            return spelled(name);
        }
        self.report_unknown_symbol(name, &Vec::from_iter(runtime_words()))
    }

    fn is_target(&self, name: &str) -> bool {
        let (declared, resources) = (&self.declarations, &self.declarations.resources);
        declared.coercions.contains_key(name)
            || self.surroundings.workflows.contains_key(name)
            || declared.trackers.contains(name)
            || resources.leases.contains_key(name)
            || resources.counters.contains_key(name)
            || resources.ledgers.contains_key(name)
            || resources.file_stores.contains_key(name)
    }

    fn report_unknown_symbol(&mut self, name: &Name, words: &[&str]) -> Typed {
        if self.diagnostics.is_full() {
            return Typed::reported();
        }
        let declared = &self.declarations;
        let symbols = declared.variants.iter().chain(declared.agents.keys()).chain(&self.members);
        let fields = self.scope.rows.iter().filter_map(|row| match row {
            Type::Object(shape) => Some(declared.shapes[shape].fields.keys()),
            _ => None,
        });
        let known = self.readable().chain(fields.flatten()).chain(symbols).map(|name| &**name);
        let nearest = wording::nearest(&name.text, known.chain(words.iter().copied()));
        let suggestion = self.about_input(name).or(nearest).unwrap_or_else(|| {
            format!("bind it above with `as`; or write \"{name}\" if it is meant as text")
        });
        self.report(
            Code::UnknownBinding,
            name.span,
            format!("nothing here is named `{name}`"),
            suggestion,
        )
    }

    /// What to do about the name of an input that cannot be read here.
    pub(super) fn about_input(&self, name: &Name) -> Option<String> {
        let ty = self.declarations.inputs.get(&name.text)?;
        Some(match self.scope.context {
            Context::TableRow => "write a constant, or read the input in a rule".into(),
            _ => format!("that input is a fact: match it with `when {ty} as {name}`"),
        })
    }
}
