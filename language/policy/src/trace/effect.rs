//! What each kind of effect reads and writes.

use super::facts::INTERRUPTIONS;
use super::fields::Shape;
use super::rule::{Handle, RuleTracer};
use super::site::SiteFlow;
use super::value::Value;
use super::{Need, Shared};
use crate::graph::{Node, Part};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Expr, Request, Source, Target, Type};
use whip_core::value::Value as Constant;

/// A field of a request's input, if it is a constant.
pub(super) fn setting<'r>(request: &'r Request, name: &str) -> Option<&'r Constant> {
    match (&request.input, part(request, name)) {
        (Expr::Constant(input), _) => Some(input.field(name)),
        (_, Some(Expr::Constant(value))) => Some(value),
        _ => None,
    }
}

pub(super) fn word(request: &Request, name: &str) -> Option<Text> {
    setting(request, name)?.as_str().map(Text::from)
}

fn part<'r>(request: &'r Request, name: &str) -> Option<&'r Expr> {
    let Expr::Object(fields) = &request.input else { return None };
    fields.iter().find(|(key, _)| &**key == name).map(|(_, expr)| expr)
}

impl RuleTracer<'_, '_> {
    pub fn request(&mut self, request: &Request) {
        let site = request.site as usize;
        self.sites[site].frame = Some(self.frame);
        let agent = if let Target::Agent(agent) = &request.target { Some(agent) } else { None };
        let input = self.payload([&request.input].into_iter().chain(agent).chain(&request.due));
        let SiteFlow { kind, given, value, settled, .. } = self.sites[site];
        self.cancelling = Some(settled);
        let mut outcomes = vec![Shared::Effects(self.workflow(), request.kind.clone())];
        let result = match kind {
            Some(kind) => self.perform(kind, request, &input, &mut outcomes),
            None => {
                self.demand("requests", request.kind.clone(), value, Need::KnownKind);
                None
            }
        };
        if kind != Some(Kind::Scope) {
            let waited = self.here().waited;
            self.graph().feed(given, [input.node, waited]);
            // Many results repeat a part of their input.
            self.graph().feed(value, [input.node, result]);
        }
        self.leave_outcomes(request, outcomes);
        self.cancelling = None;
    }

    /// Gives what the result depends on, apart from the input. It must have no wildcard arm.
    fn perform(
        &mut self,
        kind: Kind,
        request: &Request,
        input: &Value,
        outcomes: &mut Vec<Shared>,
    ) -> Option<Node> {
        let named = if let Target::Named(name) = &request.target { Some(name) } else { None };
        let target = named.cloned().unwrap_or_default();
        let store = Handle::new("file_store", target.clone());
        match kind {
            Kind::Tell => return self.turn(request, input, outcomes),
            Kind::Coerce => {
                let output = self.coercion(request, input);
                self.admit(word(request, "each"), [output, input.node]);
                return output;
            }
            Kind::Invoke => {
                // A crossing has released the invocation itself.
                if self.crossing(input).is_none() {
                    let matched = self.matched.iter().map(|matched| matched.node);
                    let frame = self.here();
                    let around = [self.guards, frame.selectors, frame.waited, self.cancelling];
                    let deciding: Vec<_> = matched.chain(around).collect();
                    self.start_child(&target, deciding);
                }
                return self.exchange("invokes", &Handle::door(&target), input);
            }
            Kind::Ask => self.write("asks", &Handle::human(), input),
            // It is read by the blocks that wait for it.
            Kind::Answer => {}
            Kind::FileIssue => {
                self.write("files into", &Handle::new("tracker", target.clone()), input);
                self.sites[request.site as usize].trackers = vec![target];
            }
            Kind::ClaimIssue | Kind::RenewIssue | Kind::FinishIssue => {
                return self.change_issue(request, input, true);
            }
            Kind::ReleaseIssue => return self.change_issue(request, input, false),
            Kind::Append => {
                if self.program.resources.ledgers.get(&target).is_none_or(|ledger| ledger.shared) {
                    self.write("appends to", &Handle::new("ledger", target), input);
                }
            }
            Kind::Signal => {
                self.write("emits into", &Handle::new("stream", "stream"), input);
                let (start, behind) = (self.start(), self.behind(input.node));
                self.graph().feed(behind, [start]);
                let shown = format!("signal:{target}").into();
                self.pass_on("emits", shown, behind, &[Shared::Signal(target)]);
            }
            Kind::SendMessage | Kind::Call => match word(request, "channel") {
                Some(channel) => self.write("sends via", &Handle::new("channel", channel), input),
                None => return self.exchange("calls", &Handle::new("capability", target), input),
            },
            Kind::Exec => {
                let script = named.map_or("raw", |name| name);
                let output =
                    self.exchange("runs", &Handle::new("exec", format!("exec:{script}")), input);
                self.admit(word(request, "each"), [output, input.node]);
                return output;
            }
            Kind::Read => return self.read_file("reads", &store, input),
            Kind::Import => {
                let rows = self.read_file("imports from", &store, input);
                self.admit(word(request, "class"), [rows, input.node]);
                return rows;
            }
            Kind::Write => self.write("writes", &store, input),
            Kind::Export => {
                let rows = self.exported_rows(request);
                let payload = self.combine(vec![input.clone(), rows]);
                self.write("exports to", &store, &payload);
                return payload.node;
            }
            // These are among the channels that are not tracked.
            Kind::Timer | Kind::Consume => {}
            Kind::AcquireLease | Kind::RenewLease | Kind::ReleaseLease => {}
            // Its value comes from its resolves.
            Kind::Scope => {}
        }
        None
    }

    pub fn exchange(&mut self, verb: &'static str, handle: &Handle, input: &Value) -> Option<Node> {
        self.write(verb, handle, input);
        self.read(verb, handle)
    }

    pub fn start_child(&mut self, child: &Text, mut deciding: Vec<Option<Node>>) {
        deciding.push(self.start());
        let deciding = self.graph().add(Part::Plain, deciding);
        let start = Shared::Start(child.clone());
        self.pass_on("decides to start", Handle::door(child).name, deciding, &[start]);
    }

    fn read_file(&mut self, verb: &'static str, store: &Handle, path: &Value) -> Option<Node> {
        let label = self.label_of(store);
        let path = path.node.map(|path| self.graph().add(Part::ReadAt(path), []));
        Some(self.take_in(verb, store.name.clone(), &[label, path]))
    }

    fn admit(&mut self, class: Option<Text>, rows: [Option<Node>; 2]) {
        if let Some(class) = class {
            let rows = Value::opaque(self.graph().join(rows));
            self.add_facts("imports", &class, &rows);
        }
    }

    fn exported_rows(&mut self, request: &Request) -> Value {
        let Some(Expr::Count(query)) = &request.rows else { return Value::default() };
        let mut rows = self.query(query, "exports");
        if let Source::Facts(class) = &query.source {
            rows.shape = Shape::of(self.unit, &Type::Class(class.clone()));
        }
        self.hand_on(rows)
    }

    /// An issue that cannot be traced to its tracker may be in any of the bundle's. Even a `release`
    /// then reads it, since the result has its title.
    fn change_issue(&mut self, request: &Request, input: &Value, is_read: bool) -> Option<Node> {
        let traced = part(request, "id").and_then(|id| self.trackers_behind(id));
        let is_read = is_read || traced.is_none();
        let mut trackers = traced.unwrap_or_else(|| self.all.trackers.iter().cloned().collect());
        if trackers.is_empty() {
            trackers.push("tracker".into());
        }
        let mut read = Vec::new();
        for tracker in &trackers {
            let handle = Handle::new("tracker", tracker.clone());
            self.write("changes an issue of", &handle, input);
            read.push(is_read.then(|| self.read("takes an issue of", &handle)).flatten());
        }
        self.sites[request.site as usize].trackers = trackers;
        self.graph().join(read)
    }

    fn trackers_behind(&self, id: &Expr) -> Option<Vec<Text>> {
        let Expr::Field(issue, _) = id else { return None };
        let lists: Vec<&Vec<Text>> = match &**issue {
            Expr::Fact(at) => vec![&self.matched[*at].trackers],
            result => {
                let sites = self.sites_behind(result)?.into_iter();
                sites.map(|site| &self.sites[site as usize].trackers).collect()
            }
        };
        let is_traced = lists.iter().all(|trackers| !trackers.is_empty());
        is_traced.then(|| lists.into_iter().flatten().cloned().collect())
    }

    /// Passes the rule's sources on to whoever matches the effect's outcome facts or queries it.
    fn leave_outcomes(&mut self, request: &Request, mut outcomes: Vec<Shared>) {
        let flow = &self.sites[request.site as usize];
        let mut shape = flow.shape.clone();
        shape.add(flow.failure_shape.clone());
        let mut parts = vec![Some(flow.value), Some(flow.given), Some(flow.settled)];
        if !request.internal {
            let prefixes = [request.family.prefix.clone(), INTERRUPTIONS.into()];
            outcomes.extend(prefixes.map(|prefix| Shared::Family(self.workflow(), prefix)));
            // An outcome fact is untyped, so whoever matches it gets all the fields of its value.
            let was_projecting = std::mem::replace(&mut self.is_projecting, true);
            let unread = self.graph().empty();
            let everything = std::mem::replace(&mut self.everything, unread);
            parts.push(self.hand_on(Value { shape, ..Value::default() }).node);
            (self.is_projecting, self.everything) = (was_projecting, everything);
        }
        let payload = self.graph().join(parts);
        let behind = self.behind(payload);
        self.pass_on("requests", format!("effect:{}", request.kind).into(), behind, &outcomes);
    }
}
