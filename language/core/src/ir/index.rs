//! Finds the parts of a program that events name.

use crate::Text;
use crate::ir::{Await, BlockId, Predicate, Program, Request, Rule, Site, Statement, Trigger};
use foldhash::HashMap;
use std::sync::Arc;

pub struct Index {
    pub program: Arc<Program>,
    positions: HashMap<Text, usize>,
    /// Each rule's requests, by site.
    requests: Vec<Vec<Request>>,
}

impl Index {
    pub fn new(program: Arc<Program>) -> Self {
        let positions = program.rules.iter().map(|rule| rule.name.clone()).zip(0..).collect();
        let requests = program.rules.iter().map(|r| r.requests().cloned().collect()).collect();
        Self { program, positions, requests }
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        Some(&self.program.rules[*self.positions.get(name)?])
    }

    pub fn request(&self, rule: &str, site: Site) -> Option<&Request> {
        self.requests[*self.positions.get(rule)?].get(site as usize)
    }

    /// Whether any rule can request an effect of this kind.
    pub fn requests_kind(&self, kind: &str) -> bool {
        self.requests.iter().flatten().any(|request| &*request.kind == kind)
    }

    /// The awaits around a block, outermost first and ending with its own. The body has none.
    pub fn path(&self, rule: &str, block: BlockId) -> Vec<&Await> {
        self.rule(rule).and_then(|rule| path_in(&rule.body, block)).unwrap_or_default()
    }

    /// An await as source spells it, such as `after turn succeeds`.
    pub fn heading(&self, rule: &str, inner: &Await) -> String {
        let name = |sites: &[Site]| {
            let request = sites.first().and_then(|site| self.request(rule, *site));
            request.and_then(|request| request.binding.as_deref()).unwrap_or("_")
        };
        let (effect, predicate) = match &inner.trigger {
            Trigger::Outcome { sites, predicate } => (name(sites), predicate),
            Trigger::UnhandledFailure => return "on failure".into(),
            Trigger::Notice { sites, name: notice } => {
                return format!("after {} reaches {notice:?}", name(sites));
            }
            Trigger::Quiet { .. } => return "end of scope".into(),
            Trigger::Broken { .. } => return "on lapse".into(),
        };
        let predicate = match predicate {
            Predicate::Succeeds => "succeeds",
            Predicate::Fails => "fails",
            Predicate::TimesOut => "times out",
            Predicate::Cancelled => "cancelled",
            Predicate::Completes => "completes",
        };
        format!("after {effect} {predicate}")
    }
}

fn path_in(body: &[Statement], block: BlockId) -> Option<Vec<&Await>> {
    body.iter().find_map(|statement| {
        let below = || statement.bodies().into_iter().find_map(|body| path_in(body, block));
        match statement {
            Statement::Await(inner) if inner.block == block => Some(vec![inner]),
            Statement::Await(inner) => Some([vec![inner], below()?].concat()),
            _ => below(),
        }
    })
}
