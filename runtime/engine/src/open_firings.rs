//! What the firings of earlier programs can still record, and whether the active program takes it.

use crate::view::firing_id;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use whip_core::Text;
use whip_core::ir::{BlockId, Change, Expr, Field, Index, Program, Rule, Statement, Type};
use whip_core::state::{Effect, EffectStatus, Firing, FiringId, Settled, Snapshot};
use whip_core::value::Value;
use whip_reference::prospects;

/// A class of which a rule's open firings could add a fact that does not fit.
#[derive(Debug)]
pub struct Misrecord {
    rule: Text,
    class: Text,
    /// `None` if the class is gone.
    field: Option<Text>,
    /// Oldest first, and never empty.
    firings: Vec<FiringId>,
}

impl fmt::Display for Misrecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { rule, class, field, firings } = self;
        write!(out, "the firing `{}`", firing_id(firings[0]))?;
        if firings.len() > 1 {
            write!(out, " and {} more", firings.len() - 1)?;
        }
        write!(out, " of rule `{rule}` could still record a `{class}`")?;
        match field {
            Some(field) => write!(out, " whose field `{field}` no longer fits"),
            None => write!(out, ", and that class is gone"),
        }
    }
}

/// `earlier` has the program of each epoch before that of `active`.
pub(crate) fn misrecords(state: &Snapshot, earlier: &[&Index], active: &Program) -> Vec<Misrecord> {
    let mut effects: HashMap<FiringId, Vec<&Effect>> = HashMap::new();
    state.effects.iter().for_each(|effect| effects.entry(effect.firing).or_default().push(effect));
    let (mut risks, mut found) = (HashMap::new(), BTreeMap::<_, Vec<FiringId>>::new());
    for firing in &state.firings {
        let Some(index) = earlier.get(firing.epoch as usize) else { continue };
        let rule = index.rule(&firing.rule).expect("a firing is of its program's rule");
        let risks = risks.entry((firing.epoch, &firing.rule)).or_insert_with(|| {
            let mut risks = vec![];
            find_risks(&Change { old: &index.program, new: active }, &rule.body, 0, &mut risks);
            risks
        });
        if risks.is_empty() {
            continue;
        }
        let effects = effects.get(&firing.id).map_or(&[][..], Vec::as_slice);
        let open = open_blocks(rule, firing, effects);
        let is_pending = |site| effects.iter().any(|it| it.request.site == site && is_pending(it));
        for Risk { block, site, class, field } in risks {
            if open.contains(block) || site.is_some_and(is_pending) {
                let key = (rule.name.clone(), class.clone(), field.clone());
                let firings = found.entry(key).or_default();
                firings.extend((firings.last() != Some(&firing.id)).then_some(firing.id));
            }
        }
    }
    let misrecord = |((rule, class, field), firings)| Misrecord { rule, class, field, firings };
    found.into_iter().map(misrecord).collect()
}

fn is_pending(effect: &Effect) -> bool {
    !matches!(effect.status, EffectStatus::Settled(_))
}

/// `on failure` counts while something can still go wrong, or has with no block seeing it.
fn open_blocks(rule: &Rule, firing: &Firing, effects: &[&Effect]) -> Vec<BlockId> {
    let may_set_off = |effect: &&Effect| match &effect.status {
        EffectStatus::Settled(outcome) => {
            outcome.status != Settled::Completed
                && firing.observed.iter().all(|it| it.1 != *outcome)
        }
        _ => true,
    };
    let fails =
        effects.iter().any(may_set_off) || !prospects(rule, firing, effects, false).is_empty();
    prospects(rule, firing, effects, fails)
}

/// A statement that could add a fact that does not fit.
struct Risk {
    block: BlockId,
    /// The site, if it is a request that loads facts.
    site: Option<u32>,
    class: Text,
    field: Option<Text>,
}

fn find_risks(change: &Change, statements: &[Statement], block: BlockId, found: &mut Vec<Risk>) {
    for statement in statements {
        let inner = if let Statement::Await(inner) = statement { inner.block } else { block };
        statement.bodies().into_iter().for_each(|body| find_risks(change, body, inner, found));
        let (class, given, site) = match statement {
            Statement::Record { class, fields } => (class, Some(fields), None),
            Statement::Request(request) => match request.loaded_class() {
                Some(class) => (class, None, Some(request.site)),
                None => continue,
            },
            _ => continue,
        };
        let field = match (change.old.classes.get(class), change.new.classes.get(class)) {
            (Some(old), Some(new)) => {
                let narrow = |field| given.map_or(Field::clone(field), |it| as_given(field, it));
                let fields: Vec<_> = old.fields.iter().map(narrow).collect();
                let Some(field) = change.misfit(&fields, &new.fields) else {
                    continue;
                };
                Some(field)
            }
            // The runtime's own classes are declared only where they are used.
            (Some(_), None) if !class.contains('.') => None,
            _ => continue,
        };
        found.push(Risk { block, site, class: class.clone(), field });
    }
}

/// A field as one `record` sets it: a constant string is that string, and what is left out is null.
fn as_given(field: &Field, given: &[(Text, Expr)]) -> Field {
    let ty = match given.iter().find(|(name, _)| *name == field.name) {
        None | Some((_, Expr::Constant(Value::Null))) => Type::Null,
        Some((_, Expr::Constant(Value::String(text)))) => Type::Literal(text.clone()),
        Some(_) => return field.clone(),
    };
    Field { ty, when: None, ..field.clone() }
}
