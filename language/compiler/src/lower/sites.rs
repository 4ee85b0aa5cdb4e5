//! What is known about each effect of a rule, and how one is stopped.

use super::cursor::truth;
use super::{Lowerer, NULL};
use std::ops::Range;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, Expr, Predicate, Site, Statement, Target};

#[derive(Clone)]
pub(super) enum Nature {
    Plain,
    /// A turn or a model call, which costs tokens.
    Model,
    /// The effect that posts an ask's item. The item is at the next site.
    Post,
    Item,
    Claim {
        id: Expr,
    },
    Acquire {
        lease: Text,
        key: Expr,
    },
    Consume,
    Invoke(Text),
    /// A typed call, with the sites of its result and of its body.
    Call(Range<Site>),
    /// What `return` resolves.
    Returned,
    Region,
    /// Settled by the commit that requests it.
    Cell,
}

pub(super) struct SiteInfo {
    pub nature: Nature,
    /// The outcomes that some block of the rule waits for.
    watched: Vec<Predicate>,
    /// Those of them whose blocks are sure to be armed.
    covered: Vec<Predicate>,
    /// In a typed action, the cell with which each other block says that it has run.
    pub marks: Vec<(Predicate, Site)>,
}

impl SiteInfo {
    pub fn watch(&mut self, predicate: Predicate, is_covered: bool) {
        if !self.watched.contains(&predicate) {
            self.watched.push(predicate);
        }
        if is_covered && !self.covered.contains(&predicate) {
            self.covered.push(predicate);
        }
    }

    /// Whether it can have this outcome, and no block waits for that.
    pub fn is_exposed_to(&self, outcome: Predicate) -> bool {
        let can_have = match self.nature {
            Nature::Post | Nature::Returned | Nature::Region | Nature::Cell => false,
            Nature::Call(_) => outcome != Predicate::TimesOut,
            _ => true,
        };
        can_have && !takes(&self.watched, outcome)
    }
}

pub(super) fn takes(predicates: &[Predicate], outcome: Predicate) -> bool {
    predicates.iter().any(|predicate| [outcome, Predicate::Completes].contains(predicate))
}

impl Lowerer<'_> {
    pub(super) fn next_site(&self) -> Site {
        self.scope.sites.len() as Site
    }

    pub(super) fn nature(&self, site: Site) -> &Nature {
        &self.scope.sites[site as usize].nature
    }

    /// Emits a request, whose site must be the next.
    pub(super) fn request(&mut self, request: ir::Request, nature: Nature) {
        self.scope.sites.push(SiteInfo {
            nature,
            watched: Vec::new(),
            covered: Vec::new(),
            marks: Vec::new(),
        });
        self.emit(Statement::Request(request.into()));
    }

    /// Requests a cell that only this rule settles.
    pub(super) fn request_scope(&mut self, nature: Nature, binding: Option<Text>) -> Site {
        let site = self.next_site();
        let request = ir::Request {
            site,
            binding,
            kind: Kind::Scope.name().into(),
            target: Target::None,
            input: NULL,
            output: ir::Type::Json,
            family: Kind::Scope.family(),
            due: None,
            timeout_seconds: None,
            requires: Vec::new(),
            internal: true,
            rows: None,
            marks: Vec::new(),
        };
        self.request(request, nature);
        site
    }

    /// `cancel`: the effect from the first of these sites, and all that goes with it.
    pub(super) fn cancel(&mut self, sites: &[Site], span: crate::diagnostic::Span) {
        self.emit(Statement::Cancel(sites.into()));
        for site in sites {
            match self.nature(*site).clone() {
                Nature::Item => self.emit(Statement::Cancel(vec![site - 1])),
                Nature::Call(inside) if self.spend(inside.len(), span) => self.stop(inside),
                _ => {}
            }
        }
    }

    /// Settles whatever is pending at these sites. A region is resolved, since a cancellation would
    /// set off `on failure`.
    pub(super) fn stop(&mut self, sites: Range<Site>) {
        for site in sites {
            match self.nature(site) {
                Nature::Cell => {}
                Nature::Region => self.resolve(site, truth(false)),
                _ => self.emit(Statement::Cancel(vec![site])),
            }
        }
    }

    /// Keeps this outcome from being stranded at the sites from `first` on, with an empty block for
    /// each site whose own blocks may never be armed. Gives those sites.
    pub(super) fn shelter(&mut self, outcome: Predicate, first: Site) -> Vec<Site> {
        let is_at_risk = |site: &Site| {
            let SiteInfo { watched, covered, .. } = &self.scope.sites[*site as usize];
            takes(watched, outcome) && !takes(covered, outcome)
        };
        let sites: Vec<_> = (first..self.next_site()).filter(is_at_risk).collect();
        for site in &sites {
            self.enclosed(|this| this.open_outcome(&[*site], outcome));
            self.scope.sites[*site as usize].watch(outcome, true);
        }
        sites
    }

    /// The sites from `first` on that can have this outcome, with no block for it.
    pub(super) fn exposed_to(&self, outcome: Predicate, first: Site) -> Vec<Site> {
        let is_exposed = |site: &Site| self.scope.sites[*site as usize].is_exposed_to(outcome);
        (first..self.next_site()).filter(is_exposed).collect()
    }
}
