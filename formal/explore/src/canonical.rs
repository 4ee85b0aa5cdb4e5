//! What is left of a state without all that cannot change its future: ordinals, the spelling of
//! keys, firings that are over, and facts and orders that nothing reads.

use super::reads::Reads;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::state::{Effect, EffectId, EffectStatus, Fact, FactId, FiringId, Snapshot, Tuple};

pub struct Canonical {
    pub digest: [u8; 32],
    /// The effects of the open firings, in an order that equal states share.
    pub effects: Vec<EffectId>,
}

/// `open` are the firings that may still continue, and `more` is what else sets the state apart.
pub fn canonical(
    program: &Program,
    reads: &Reads,
    state: &Snapshot,
    open: &BTreeSet<FiringId>,
    more: &[usize],
) -> Canonical {
    let mut text = format!("{more:?}\n");
    let places = write_facts(program, reads, state, &mut text);
    let place = |fact: &FactId| places.get(fact);

    let fired = state.fired.iter().map(|it| (&it.rule, Vec::from_iter(it.facts.iter().map(place))));
    write(&mut text, &fired.collect::<BTreeSet<_>>());

    let mut effects: BTreeMap<FiringId, Vec<&Effect>> = BTreeMap::new();
    let mut counted = BTreeMap::new();
    for effect in &state.effects {
        let request = &effect.request;
        if open.contains(&effect.firing) {
            effects.entry(effect.firing).or_default().push(effect);
        } else if reads.effects.contains(&request.kind) {
            *counted.entry((&request.kind, &request.target, effect.status.name())).or_insert(0) +=
                1;
        }
    }
    write(&mut text, &Vec::from_iter(counted));

    // The oldest firing continues first, but only within a rule. The sort is stable.
    let mut firings: Vec<_> = state.firings.iter().filter(|it| open.contains(&it.id)).collect();
    firings.sort_by_key(|firing| &firing.rule);
    let mut order = vec![];
    for firing in firings {
        let facts: Vec<_> =
            firing.facts.iter().map(|fact| (place(&fact.id), &fact.value)).collect();
        write(&mut text, &(&firing.rule, facts, &firing.armed, &firing.observed));
        let mut own = effects.remove(&firing.id).unwrap_or_default();
        own.sort_by_key(|effect| effect.request.site);
        for Effect { request, status, reported, notices, .. } in own {
            let input = (!matches!(status, EffectStatus::Settled(_))).then_some(&request.input);
            let asked = (request.site, &request.key, &request.target, input);
            write(&mut text, &(asked, status, reported, notices));
            order.push(request.id);
        }
    }
    let mut numbers = HashMap::new();
    let renamed = rename_keys(&text, |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    });
    Canonical { digest: blake3::hash(renamed.as_bytes()).into(), effects: order }
}

/// Writes the facts that something reads, and gives the place of each.
///
/// A rule takes its oldest tuple, so facts of one name keep their order. Those that can never be in
/// another tuple come first, sorted by content.
fn write_facts(
    program: &Program,
    reads: &Reads,
    state: &Snapshot,
    text: &mut String,
) -> HashMap<FactId, usize> {
    let is_spent = |fact: &Fact, rule: &usize| {
        let tuple = Tuple { rule: program.rules[*rule].name.clone(), facts: vec![fact.id] };
        state.fired.binary_search(&tuple).is_ok()
    };
    let mut facts: Vec<(&Text, Result<String, FactId>, FactId, String)> = vec![];
    for fact in &state.facts {
        let Some(rules) = reads.facts.get(&fact.name) else { continue };
        let mut content = String::new();
        write(&mut content, &(&fact.name, &fact.value));
        let spent = rules.iter().all(|rule| is_spent(fact, rule));
        let rank = if spent { Ok(rename_keys(&content, |_| 0)) } else { Err(fact.id) };
        facts.push((&fact.name, rank, fact.id, content));
    }
    facts.sort();
    text.extend(facts.iter().map(|(.., content)| &**content));
    facts.iter().enumerate().map(|(place, (_, _, id, _))| (*id, place)).collect()
}

fn write(text: &mut String, part: &impl serde::Serialize) {
    *text += &serde_json::to_string(part).expect("its maps have only string keys");
    text.push('\n');
}

/// Puts a number in place of each effect key. A program can copy keys and compare them, so which
/// of them are equal matters.
fn rename_keys<'a>(text: &'a str, mut number: impl FnMut(&'a str) -> usize) -> String {
    const DIGITS: usize = 32;
    let mut pieces = text.split("eff_");
    let mut renamed = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(DIGITS) {
            Some((key, rest)) if key.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                write!(renamed, "eff_\0{}\0{rest}", number(key))
            }
            _ => write!(renamed, "eff_{piece}"),
        }
        .expect("it is in memory");
    }
    renamed
}
