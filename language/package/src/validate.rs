//! What makes a well-formed manifest invalid.

use crate::catalog::{CORE_FAMILIES, FAMILIES, core_keywords, standard_keywords};
use crate::construct::{Construct, Grammar};
use crate::manifest::{self, Manifest};
use crate::{Origin, authority, is_standard};
use std::collections::HashSet;

const CALL: &str = "capability.call";

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.0.push(otherwise());
        }
    }

    fn distinct<'a>(&mut self, what: &str, names: impl IntoIterator<Item = &'a String>) {
        let mut seen = HashSet::new();
        for name in names {
            self.require(!name.trim().is_empty(), || format!("a {what} is empty"));
            self.require(seen.insert(name), || format!("the {what} `{name}` is given twice"));
        }
    }
}

pub(crate) fn faults(manifest: &Manifest, origin: Origin) -> Vec<String> {
    let mut faults = Faults::default();
    let Manifest { schema, name, .. } = manifest;
    faults.require(schema == manifest::SCHEMA, || {
        format!("the schema is `{schema}`, and must be `{}`", manifest::SCHEMA)
    });
    faults.require(is_standard(name) == (origin == Origin::Standard), || {
        format!("the name is `{name}`, and `std.` names are for the built-in packages, all of them")
    });
    faults.distinct("package id", [&manifest.package_id]);
    faults.distinct("package name", [name]);
    faults.distinct("version", [&manifest.version]);
    faults.distinct("library id", manifest.libraries.iter().map(|library| &library.id));
    faults.distinct("contract id", manifest.contracts().map(|contract| &contract.id));
    faults.distinct("construct id", manifest.constructs().map(|construct| &construct.id));
    faults.distinct("keyword", manifest.constructs().map(|construct| &construct.keyword));
    faults.distinct("capability id", manifest.capabilities.iter().map(|declared| &declared.id));
    faults.distinct("provider id", manifest.providers.iter().map(|provider| &provider.id));
    faults.distinct("binding id", manifest.bindings.iter().map(|binding| &binding.id));
    faults.distinct("profile id", manifest.profiles.iter().map(|profile| &profile.id));
    faults.distinct("profile name", manifest.profiles.iter().map(|profile| &profile.name));
    faults.distinct("tool name", manifest.workflow_tools.iter().map(|tool| &tool.name));
    check_references(manifest, &mut faults);
    if origin == Origin::ThirdParty {
        faults.0.extend(authority::reserved_claims(manifest));
    }
    for construct in manifest.constructs() {
        let mut own = Faults::default();
        check_construct(construct, manifest, origin, &mut own);
        let placed = own.0.iter().map(|fault| format!("in construct `{}`, {fault}", construct.id));
        faults.0.extend(placed);
    }
    faults.0
}

fn check_references(manifest: &Manifest, faults: &mut Faults) {
    let declared: HashSet<_> = manifest.capabilities.iter().map(|known| &known.id).collect();
    let mut refer = |what: &str, id: &str, capability: &String| {
        faults.require(declared.contains(capability), || {
            format!("the {what} `{id}` names `{capability}`, which is not among the capabilities")
        });
    };
    for contract in manifest.contracts() {
        for capability in [&contract.id].into_iter().chain(&contract.required_capabilities) {
            refer("contract", &contract.id, capability);
        }
    }
    for construct in manifest.constructs() {
        construct.target_capability.iter().for_each(|id| refer("construct", &construct.id, id));
    }
    for provider in &manifest.providers {
        refer("provider", &provider.id, &provider.capability);
    }
    for binding in &manifest.bindings {
        refer("binding", &binding.id, &binding.capability);
    }
    for profile in &manifest.profiles {
        profile.allowed_capabilities.iter().for_each(|id| refer("profile", &profile.id, id));
    }
    for contract in manifest.contracts() {
        faults.require(contract.effect_kind.as_ref().is_none_or(|kind| kind == CALL), || {
            format!("the effect kind of the contract `{}` must be `{CALL}`", contract.id)
        });
    }
    let providers = manifest.providers.iter();
    let registered: HashSet<_> =
        providers.map(|provider| (&provider.capability, &provider.provider_kind)).collect();
    for manifest::Binding { id, capability, provider, .. } in &manifest.bindings {
        faults.require(registered.contains(&(capability, provider)), || {
            format!(
                "the binding `{id}` names `{provider}`, which is no provider kind of `{capability}`"
            )
        });
    }
}

fn check_construct(
    construct: &Construct,
    manifest: &Manifest,
    origin: Origin,
    faults: &mut Faults,
) {
    let Construct { construct_family: name, keyword, scope, lowering_target: lowering, .. } =
        construct;
    let Some(family) = FAMILIES.iter().find(|family| family.id == name) else {
        let why = if CORE_FAMILIES.contains(&&**name) { "is core only" } else { "is unknown" };
        return faults.0.push(format!("the family `{name}` {why}"));
    };
    let is_standard = origin == Origin::Standard;
    faults.require(scope == family.scope, || format!("the scope must be `{}`", family.scope));
    if family.reserved_lowerings.contains(&&**lowering) {
        faults.require(is_standard, || format!("`{lowering}` is kept for the built-in packages"));
    } else {
        faults.require(family.open_lowerings.contains(&&**lowering), || {
            format!("`{lowering}` is not a lowering of the family `{name}`")
        });
    }
    let has_contract = |id: &String| manifest.contracts().any(|contract| contract.id == *id);
    faults.require(
        lowering != "capability_call" || construct.target_capability.iter().any(has_contract),
        || "`capability_call` needs a `target_capability` that has a contract".into(),
    );
    let first = keyword.split(' ').next().unwrap_or_default();
    faults.require(
        core_keywords().all(|word| word != first)
            && standard_keywords().any(|word| word == first) == is_standard,
        || match origin {
            Origin::Standard => {
                format!("the catalog does not keep `{first}` for a built-in package")
            }
            Origin::ThirdParty => format!("the keyword `{first}` is reserved"),
        },
    );
    faults.require(is_words(keyword), || format!("the keyword `{keyword}` is not made of words"));
    if let Some(grammar) = &construct.grammar {
        check_grammar(grammar, construct, faults);
    }
}

fn check_grammar(grammar: &Grammar, construct: &Construct, faults: &mut Faults) {
    faults.require(grammar.keyword() == construct.keyword, || {
        format!("the grammar's keyword `{}` is not the construct's", grammar.keyword())
    });
    faults.require(grammar.family() == construct.construct_family, || {
        format!("the grammar's shape `{}` is not the construct's family", grammar.family())
    });
    faults.distinct("part", grammar.parts().into_iter().map(|part| &part.name));
    for part in grammar.parts() {
        faults.require(grammar.takes(part), || {
            format!("`{}` is of a kind that this shape does not have", part.name)
        });
        for words in [&part.name].into_iter().chain(&part.connective) {
            faults.require(is_words(words), || format!("`{words}` is not made of words"));
        }
    }
}

fn is_words(text: &str) -> bool {
    text.split(' ').all(|word| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
    })
}
