//! Trackers, leases, counters and ledgers: what one operation leaves there, another can find.

use super::Shared;
use super::effect::{Met, part};
use super::fields::Shape;
use super::rule::{Handle, RuleTracer};
use super::value::Value;
use crate::Premise;
use crate::graph::{Gate, Node, SourceKind};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Expr, Request, Type};

impl RuleTracer<'_, '_> {
    pub fn file_issue(&mut self, request: &Request, tracker: Text, input: &Value) -> Met {
        let deciding = self.deliver("files into", &Handle::new("tracker", tracker.clone()), input);
        self.sites[request.site as usize].trackers = vec![tracker.clone()];
        // Its id counts the issues before it. Those that were filed with no policy in force share
        // one sequence, whichever tracker they are in.
        let others = self.all.trackers[&self.bundle()].clone();
        let others = others.into_iter().map(|other| (SourceKind::Observed, other));
        let counted = [(SourceKind::Handle, tracker)].into_iter().chain(others);
        let counted: Vec<_> = counted.map(|(kind, name)| self.acceptance(kind, name)).collect();
        Met { deciding, shaping: self.graph().join(counted) }
    }

    /// An issue that cannot be traced to its tracker may be in any of the bundle's.
    pub fn change_issue(&mut self, request: &Request, input: &Value) -> Option<Node> {
        let traced = part(request, "id").and_then(|id| self.trackers_behind(id));
        let all = || self.all.trackers[&self.bundle()].iter().cloned().collect();
        let mut trackers = traced.unwrap_or_else(all);
        if trackers.is_empty() {
            trackers.push("tracker".into());
        }
        let handles = trackers.iter().map(|tracker| Handle::new("tracker", tracker.clone()));
        let mut read: Vec<_> =
            handles.map(|it| self.exchange("changes an issue of", &it, input)).collect();
        read.push(self.tested("WorkItem", "status"));
        // The result has the issue's title.
        let site = &mut self.sites[request.site as usize];
        site.shape.add(Shape::of(self.unit, &Type::Class("tracker.issue.ready".into())));
        site.trackers = trackers;
        self.graph().join(read)
    }

    fn trackers_behind(&self, id: &Expr) -> Option<Vec<Text>> {
        let Expr::Field(issue, field) = id else { return None };
        let lists: Vec<&Vec<Text>> = match &**issue {
            _ if &**field != "id" => return None,
            Expr::Fact(at) => vec![&self.matched[*at].trackers],
            result => {
                self.sites_behind(result)?.iter().map(|it| &self.site(*it).trackers).collect()
            }
        };
        let is_traced = lists.iter().all(|trackers| !trackers.is_empty());
        is_traced.then(|| lists.into_iter().flatten().cloned().collect())
    }

    pub fn use_lease(&mut self, request: &Request, name: &Text, input: &Value) -> Met {
        let is_shared = self.program.resources.leases.get(name).is_none_or(|it| it.shared);
        let (handle, mut left) = (Handle::new("lease", name.clone()), self.leaving(input.node));
        if !request.is(Kind::AcquireLease) {
            // A provider can already put off a release, by being slow.
            left = self.graph().gate(Gate::Waiting, Some(left)).unwrap_or(left);
        }
        let state = self.coordinate(Premise::Leases, &handle, is_shared, left);
        // One that waits for a slot can run into its timeout.
        Met { deciding: state.filter(|_| request.timeout_seconds.is_some()), shaping: state }
    }

    pub fn spend(&mut self, name: &Text, input: &Value) -> Met {
        let is_shared = self.program.resources.counters.get(name).is_none_or(|it| it.shared);
        let (handle, left) = (Handle::new("counter", name.clone()), self.leaving(input.node));
        Met {
            deciding: None,
            shaping: self.coordinate(Premise::Counters, &handle, is_shared, left),
        }
    }

    /// No rule reads an entry. It learns only how many there were before its own.
    pub fn append(&mut self, name: &Text, input: &Value) -> Met {
        let is_shared = self.program.resources.ledgers.get(name).is_none_or(|it| it.shared);
        let handle = Handle::new("ledger", name.clone());
        let entry = input.node.filter(|_| is_shared || self.is_labelled(&handle));
        let left = self.leaving(entry);
        Met { deciding: None, shaping: self.coordinate(Premise::Ledgers, &handle, is_shared, left) }
    }

    fn is_labelled(&self, handle: &Handle) -> bool {
        self.all.policy.known_kinds(&handle.name).any(|kind| kind == handle.kind)
    }

    /// Notes what an operation leaves, and gives what it may find. Any program can reach what is
    /// shared, so that is known only by its label. What is private carries what went into it.
    fn coordinate(
        &mut self,
        premise: Premise,
        handle: &Handle,
        is_shared: bool,
        left: Node,
    ) -> Option<Node> {
        self.all.has(premise).then_some(())?;
        let (kind, name) = (handle.kind, handle.name.clone());
        if is_shared || self.is_labelled(handle) {
            self.sink("changes", handle, left);
            let label = self.label_of(handle);
            return Some(self.learn("learns the state of", name, &[label]));
        }
        let shown = Text::from(format!("{kind}:{name}"));
        let mut workflow = self.program.workflow.clone();
        if !self.all.has(Premise::Sharers) {
            workflow = format!("{workflow} {}", self.bundle()).into();
        }
        let key = Shared::Private { kind, workflow, name };
        let state = self.all.shared(key.clone());
        self.pass_on("changes", shown.clone(), left, &[key]);
        // A lease is the queue itself.
        let state =
            if premise == Premise::Leases { Some(state) } else { self.or_absence(Some(state)) };
        Some(self.learn("learns the state of", shown, &[state]))
    }
}
