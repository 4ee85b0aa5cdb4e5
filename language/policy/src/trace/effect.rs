//! What each kind of effect reads and writes.

use super::crossing::Marks;
use super::facts::INTERRUPTIONS;
use super::fields::Shape;
use super::rule::{Handle, RuleTracer};
use super::site::SiteFlow;
use super::value::Value;
use super::{Need, Shared};
use crate::graph::{Gate, Node, Part, SourceKind};
use crate::order::Lasts;
use crate::{Access, Premise};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Expr, Request, Site, Source, Target, Type};
use whip_core::value::Value as Constant;

/// A field of a request's input, if it is a constant.
pub(super) fn setting<'r>(request: &'r Request, name: &str) -> Option<&'r Constant> {
    match (part(request, name), &request.input) {
        (_, Expr::Constant(input)) => Some(input.field(name)),
        (Some(Expr::Constant(value)), _) => Some(value),
        _ => None,
    }
}

pub(super) fn word(request: &Request, name: &str) -> Option<Text> {
    setting(request, name)?.as_str().map(Text::from)
}

pub(super) fn part<'r>(request: &'r Request, name: &str) -> Option<&'r Expr> {
    let fields = request.known_kind().map_or(&[][..], Kind::input_fields);
    assert!(fields.contains(&name), "the catalogue gives {} no `{name}`", request.kind);
    let Expr::Object(fields) = &request.input else { return None };
    fields.iter().find(|(key, _)| &**key == name).map(|(_, expr)| expr)
}

/// What an effect meets, apart from its input.
#[derive(Default)]
pub(super) struct Met {
    /// It decides whether the effect succeeds, and what it gives.
    pub deciding: Option<Node>,
    /// It decides only what the effect gives.
    pub shaping: Option<Node>,
}

impl Met {
    pub fn deciding(node: Option<Node>) -> Self {
        Self { deciding: node, shaping: None }
    }
}

impl RuleTracer<'_, '_> {
    pub fn request(&mut self, request: &Request) {
        let &SiteFlow { kind, cancelled, .. } = self.site(request.site);
        let agent = if let Target::Agent(agent) = &request.target { Some(agent) } else { None };
        let input = self.payload([&request.input].into_iter().chain(agent).chain(&request.due));
        let retrying = self.retrying(request.site);
        self.cancelling = self.graph().join([Some(cancelled), retrying]);
        let lasts = kind.and_then(|kind| Self::lasts(kind, request.site));
        self.cutting = lasts.and_then(|lasts| self.cut_short(self.moment(), lasts));
        let mut outcomes = vec![Shared::Effects(self.workflow, request.kind.clone())];
        let met = match kind {
            Some(kind) => self.perform(kind, request, &input, &mut outcomes),
            None => {
                self.demand("requests", request.kind.clone(), cancelled, Need::KnownKind);
                Met::default()
            }
        };
        self.note_outcome(request, input.node, met);
        self.leave_outcomes(request, outcomes);
        self.auto_fail(request.site);
    }

    /// For how long an ending can stop it, if anyone outside can tell. It must have no wildcard arm.
    fn lasts(kind: Kind, site: Site) -> Option<Lasts> {
        use Kind::*;
        Some(match kind {
            Scope | Timer | Answer => return None,
            // A question is withdrawn if the instance ends before its answer, which is the next effect.
            Ask => Lasts::Outcome(site + 1),
            Invoke | AcquireLease | Tell | Coerce | Call | Exec | Read | Write | Import
            | Export | SendMessage | FileIssue | ClaimIssue | RenewIssue | FinishIssue
            | ReleaseIssue | RenewLease | ReleaseLease | Consume | Append | Signal => {
                Lasts::Outcome(site)
            }
        })
    }

    /// It must have no wildcard arm.
    fn perform(
        &mut self,
        kind: Kind,
        request: &Request,
        input: &Value,
        outcomes: &mut Vec<Shared>,
    ) -> Met {
        let named = if let Target::Named(name) = &request.target { Some(name) } else { None };
        let target = named.cloned().unwrap_or_default();
        if matches!(kind, Kind::Tell | Kind::AcquireLease) {
            self.graph().note_queue();
        }
        let met = match kind {
            Kind::Tell => return self.turn(request, input, outcomes),
            Kind::Coerce => self.coercion(request, input),
            Kind::Invoke => {
                // A child that fails by itself withholds its answer, as its providers can.
                let (answer, failed) = self.call_child("invokes", &target, input, None);
                let failure = self.site(request.site).failure;
                self.graph().feed(failure, [failed]);
                answer
            }
            Kind::Ask => {
                // A question's id counts those before it.
                let shaping = self.deliver("asks", &Handle::human(), input);
                return Met { deciding: None, shaping };
            }
            Kind::Answer => {
                let label = self.graph().source(SourceKind::Handle, &Handle::human().name);
                Some(self.learn("hears", Handle::human().name, &[Some(label)]))
            }
            Kind::FileIssue => return self.file_issue(request, target, input),
            Kind::ClaimIssue | Kind::RenewIssue | Kind::FinishIssue | Kind::ReleaseIssue => {
                self.change_issue(request, input)
            }
            Kind::AcquireLease | Kind::RenewLease | Kind::ReleaseLease => {
                return self.use_lease(request, &target, input);
            }
            Kind::Consume => return self.spend(&target, input),
            Kind::Append => return self.append(&target, input),
            Kind::Signal => self.emit(&target, input),
            Kind::SendMessage => {
                let channel = word(request, "channel").unwrap_or(target);
                self.deliver("sends via", &Handle::new("channel", channel), input)
            }
            Kind::Call => self.exchange("calls", &Handle::new("capability", target), input),
            Kind::Exec => self.command(named, input),
            Kind::Read => self.read_file("reads", &target, input),
            Kind::Import => {
                let deciding = self.read_file("imports from", &target, input);
                let shaping = request.loaded_class().and_then(|class| self.key_of(class));
                return Met { deciding, shaping };
            }
            Kind::Write => self.write_file("writes", &target, input),
            Kind::Export => {
                let rows = self.exported_rows(request);
                let payload = self.combine(vec![input.clone(), rows]);
                let accepted = self.write_file("exports to", &target, &payload);
                self.graph().join([accepted, payload.node])
            }
            // The input of the one, and the resolves of the other, are all there is to them.
            Kind::Timer | Kind::Scope => None,
        };
        Met::deciding(met)
    }

    /// Notes what decides how the effect ends, and what it then gives.
    fn note_outcome(&mut self, request: &Request, input: Option<Node>, mut met: Met) {
        let loaded = request.loaded_class().map(|class| Type::Class(class.clone()));
        let result = loaded.unwrap_or(request.output.clone());
        // A child's or a model's result is made to fit. What is read may not.
        if request.is(Kind::Import) || request.is(Kind::Exec) || request.is(Kind::Call) {
            let tested = self.listed_within(&result);
            met.deciding = self.graph().join([met.deciding, tested]);
            let held = self.held_classes(&[(self.unit, &result)], request.loaded_class());
            met.shaping = self.graph().join([met.shaping, held]);
        }
        let site = self.site(request.site);
        let (kind, leads_to, can_stall) = (site.kind, site.leads_to, site.can_stall);
        let &SiteFlow { input: given, cancelled, success, failure, end, value, details, .. } = site;
        self.graph().feed(given, [input]);
        let deciding_input = match kind {
            // These are taken whatever they say.
            Some(Kind::SendMessage | Kind::Ask | Kind::Answer | Kind::FileIssue | Kind::Append) => {
                let unused = self.graph().gate(Gate::Waiting, input);
                self.graph().gate(Gate::Arrival, unused)
            }
            _ => input,
        };
        let arrived = self.graph().gate(Gate::Arrival, met.deciding);
        let mut succeeding = self.graph().join([deciding_input, arrived]);
        let mut failing = self.graph().join([deciding_input, met.deciding]);
        if matches!(kind, Some(Kind::Tell | Kind::Coerce)) {
            succeeding = self.graph().gate(Gate::Waiting, succeeding);
            failing = if self.all.has(Premise::Failures) { failing } else { succeeding };
        }
        let mut ending = succeeding.filter(|_| can_stall);
        // Beside a block for its answer, a model's ending without one is no longer a mere wait.
        if matches!(kind, Some(Kind::Tell | Kind::Coerce)) && self.site(request.site).awaits_success
        {
            ending = failing;
        }
        for (node, cause) in [(success, succeeding), (failure, failing), (end, ending)] {
            let cause = self.graph().join([cause, Some(cancelled)]);
            let cause = self.release(leads_to, cause);
            self.graph().feed(node, [cause]);
        }
        // Many results repeat a part of their input.
        let given = self.graph().join([input, met.deciding, met.shaping]);
        let released = self.release(Marks::of(request), given);
        self.graph().feed(value, [released]);
        if self.all.has(Premise::FailureReasons) {
            // A result that does not fit is quoted in the reason.
            let quoted = self.held_fields(Shape::of(self.unit, &result));
            self.graph().feed(details, [given, quoted]);
        }
        if let Some(class) = request.loaded_class() {
            let loaded = self.graph().join([released, Some(success)]);
            self.load(class, leads_to, loaded);
        }
    }

    pub fn exchange(&mut self, verb: &'static str, handle: &Handle, input: &Value) -> Option<Node> {
        self.write(verb, handle, input);
        self.read(verb, handle)
    }

    /// Writes to something that takes whatever it is given. Only its readers may know whether it did.
    pub fn deliver(&mut self, verb: &'static str, handle: &Handle, input: &Value) -> Option<Node> {
        self.write(verb, handle, input);
        self.acceptance(SourceKind::Observed, handle.name.clone())
    }

    pub fn acceptance(&mut self, kind: SourceKind, handle: Text) -> Option<Node> {
        self.all.has(Premise::Acceptance).then_some(())?;
        let label = self.graph().source(kind, &handle);
        Some(self.learn("learns the outcome of a write to", handle, &[Some(label)]))
    }

    /// Any program may receive a signal, and it knows only the signal's label.
    fn emit(&mut self, signal: &str, input: &Value) -> Option<Node> {
        if self.all.policy.bindings.contains_key("stream") {
            self.write("emits into", &Handle::new("stream", "stream"), input);
        }
        self.all.has(Premise::Signals).then_some(())?;
        self.deliver("emits", &Handle::new("signal", format!("signal:{signal}")), input)
    }

    /// `caller` is what decides the call besides the statement itself. Gives what decides the
    /// child's answer, and what decides that it fails by itself.
    pub fn call_child(
        &mut self,
        verb: &'static str,
        name: &Text,
        input: &Value,
        caller: Option<Node>,
    ) -> (Option<Node>, Option<Node>) {
        let door = Handle::door(name);
        let answer = self.exchange(verb, &door, input);
        let Some((child, _)) = self.sibling(name) else { return (answer, None) };
        let deciding = self.leaving(caller);
        self.leave("decides to start", door.name, deciding, &[Shared::Start(child)]);
        (answer, Some(self.all.shared(Shared::AutoFail(child))))
    }

    /// A command can open any file. Only a label on its handle says that it will not.
    fn command(&mut self, script: Option<&Text>, input: &Value) -> Option<Node> {
        let handle = Handle::new("exec", format!("exec:{}", script.map_or("raw", |name| name)));
        let is_bounded = self.all.policy.bindings.contains_key(&*handle.name);
        if is_bounded || !self.all.has(Premise::RawCommands) {
            return self.exchange("runs", &handle, input);
        }
        let folders: Vec<_> = self.all.folders.all().into_iter().map(Handle::folder).collect();
        let mut known = vec![input.node, self.read("runs", &handle)];
        known.extend(folders.iter().map(|it| self.read("runs a command that can read", it)));
        let known = Value::of(self.graph().join(known));
        self.write("runs", &handle, &known);
        folders.iter().for_each(|it| self.write("runs a command that can write", it, &known));
        known.node
    }

    pub fn read_file(&mut self, verb: &'static str, store: &Text, path: &Value) -> Option<Node> {
        let path = path.node.map(|path| self.graph().add(Part::ReadAt(path), []));
        let mut read = Vec::new();
        for folder in self.all.store(self.unit, store, Access::Read) {
            let label = self.label_of(&Handle::folder(folder.clone()));
            read.push(Some(self.take_in(verb, folder, &[label, path])));
        }
        self.graph().join(read)
    }

    /// Gives what decides that the write is accepted: in every mode, the files that are there.
    pub fn write_file(&mut self, verb: &'static str, store: &Text, input: &Value) -> Option<Node> {
        let mut accepted = Vec::new();
        for folder in self.all.store(self.unit, store, Access::Write) {
            self.write(verb, &Handle::folder(folder.clone()), input);
            self.note_kept_files(&folder);
            accepted.push(self.acceptance(SourceKind::Handle, folder));
        }
        self.graph().join(accepted)
    }

    fn exported_rows(&mut self, request: &Request) -> Value {
        let Some(Expr::Count(query)) = &request.rows else { return Value::default() };
        let mut rows = self.query(query, None, "exports");
        if let Source::Facts(class) = &query.source {
            rows.shape = self.row_shape(class);
        }
        self.hand_on(rows)
    }

    /// Passes all that is known of the effect on to whoever matches its outcome facts or queries it.
    fn leave_outcomes(&mut self, request: &Request, mut outcomes: Vec<Shared>) {
        let flow = self.site(request.site);
        let mut shape = flow.shape.clone();
        shape.add(flow.failure_shape.clone());
        let mut parts = [flow.value, flow.details, flow.failure].map(Some).to_vec();
        if !request.internal {
            let prefixes = [request.family.prefix.clone(), INTERRUPTIONS.into()];
            outcomes.extend(prefixes.map(|prefix| Shared::Family(self.workflow, prefix)));
            // An outcome fact is untyped, so whoever matches it gets all the fields of its value.
            parts.push(self.held_fields(shape));
        }
        let payload = self.graph().join(parts);
        let behind = self.behind(payload);
        self.leave("requests", format!("effect:{}", request.kind).into(), behind, &outcomes);
    }
}
