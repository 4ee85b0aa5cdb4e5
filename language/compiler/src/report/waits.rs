//! Which effects each statement of a rule waits for.

use super::Dependency;
use indexmap::IndexSet;
use std::collections::HashMap;
use whip_core::catalogue::Kind;
use whip_core::ir::{Predicate, Request, Rule, Statement, Trigger};

/// The most effects that one is shown to wait for. Showing all would take quadratic space.
const MOST_CAUSES: usize = 16;

pub(super) fn dependencies(rule: &Rule) -> Vec<Dependency> {
    let mut found = vec![];
    visit_waits(rule, &mut |statement, causes| {
        if let Statement::Request(request) = statement {
            let effect = request.site;
            let edge = |&(waits_for, outcome)| Dependency { effect, waits_for, outcome };
            found.extend(causes.iter().map(edge));
        }
    });
    found
}

type Visitor<'v> = dyn FnMut(&Statement, &[(u32, &'static str)]) + 'v;

/// Visits each record, terminal and listed request, with the sites and outcomes that it waits for.
pub fn visit_waits(rule: &Rule, visit: &mut Visitor) {
    let mut waits = Waits { requests: rule.requests().collect(), scopes: HashMap::new(), visit };
    waits.read(&rule.body, &Vec::new());
}

/// Effects that are listed, each with the outcome that is waited for.
type Causes = Vec<(u32, &'static str)>;

/// Finds what each statement waits for, looking through the internal effects.
struct Waits<'r, 'v> {
    requests: Vec<&'r Request>,
    /// What settles each scope.
    scopes: HashMap<u32, Causes>,
    visit: &'r mut Visitor<'v>,
}

impl Waits<'_, '_> {
    /// `causes` are what the commit of `block` waits for.
    fn read(&mut self, block: &[Statement], causes: &Causes) {
        for statement in block {
            match statement {
                Statement::Request(request) if request.internal => {}
                Statement::Request(_) | Statement::Record { .. } | Statement::Terminal { .. } => {
                    (self.visit)(statement, causes)
                }
                Statement::Resolve(resolve) if !resolve.fails => {
                    self.scopes.entry(resolve.site).or_insert_with(|| causes.clone());
                }
                Statement::Branch(arms) => arms.iter().for_each(|arm| self.read(&arm.body, causes)),
                Statement::Await(inner) => {
                    let own = self.causes(&inner.trigger);
                    let inherits = own.is_empty() && inner.trigger != Trigger::UnhandledFailure;
                    self.read(&inner.body, if inherits { causes } else { &own });
                }
                _ => {}
            }
        }
    }

    fn causes(&self, trigger: &Trigger) -> Causes {
        let (sites, outcome) = match trigger {
            Trigger::Outcome { sites, predicate } => (sites, spelled(*predicate)),
            Trigger::Notice { sites, .. } => (sites, "reaches"),
            Trigger::Quiet { sites, .. } => {
                let listed = sites.clone().filter(|site| !self.requests[*site as usize].internal);
                return listed.take(MOST_CAUSES).map(|site| (site, "completes")).collect();
            }
            Trigger::Broken { .. } | Trigger::UnhandledFailure => return Vec::new(),
        };
        let of_site = |site: &u32| match self.requests[*site as usize] {
            request if request.is(Kind::Scope) => {
                self.scopes.get(site).cloned().unwrap_or_default()
            }
            // An ask's item follows the effect that posts it.
            request => vec![(site.saturating_sub(request.internal.into()), outcome)],
        };
        let causes: IndexSet<_> = sites.iter().flat_map(of_site).collect();
        causes.into_iter().take(MOST_CAUSES).collect()
    }
}

fn spelled(predicate: Predicate) -> &'static str {
    match predicate {
        Predicate::Succeeds => "succeeds",
        Predicate::Fails => "fails",
        Predicate::TimesOut => "times out",
        Predicate::Cancelled => "cancelled",
        Predicate::Completes => "completes",
    }
}
