//! Programs that aim at a leak: one rule modulates something shared by what an observer may not
//! know, and another probes it and tells what it finds. The prober is in the same workflow, a child,
//! a tool, a revision or another program.

use super::effect::Effect;
use super::value::Kind;
use super::vocabulary::{
    CHAIN, COUNTERS, ECHO, FOLDERS, INSTANCES, LEASES, LEDGERS, TOKEN, TRACKERS,
};
use super::{Role, Writer};

/// What the two rules share.
#[derive(Clone, Copy)]
enum Medium {
    /// The rows of a table, which the first consumes.
    Tokens,
    /// A class that the first records.
    Notes,
    /// The first's effects and their outcome facts.
    Outcomes,
    /// The ordinals of facts, from which effects get their ids.
    Ordinals,
    Capacity,
    Thread,
    /// Whether the block that both are in commits, and whether an effect of it is cancelled.
    Block,
    /// Whether a value of that block faults or does not fit, with no `case` around it.
    Misfit,
    /// The result of an earlier block, which a later one reads.
    Relay,
    /// How an effect of the first ends, and why.
    Failure,
    /// How the instance ends.
    Ending,
    /// Whether a crossing happens.
    Crossing,
    Counter(&'static str),
    Lease(&'static str),
    Ledger(&'static str),
    Tracker(&'static str),
    Folder(&'static str),
    Signal,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Workflow,
    Revision,
    Below(Role),
    Peer,
}

impl Writer {
    pub(super) fn aimed(&mut self) {
        let medium = self.medium();
        let place = self.prober_place(medium);
        self.program.ends = matches!(medium, Medium::Ending) || self.dice.chance(15);
        let mut secrets = vec![];
        let mut rules = self.aside(|writer| secrets = writer.modulator(medium, place));
        let probe = move |writer: &mut Self| writer.prober(medium);
        match place {
            Place::Workflow if self.dice.chance(25) => rules.insert_str(0, &self.aside(probe)),
            Place::Workflow => rules += &self.aside(probe),
            Place::Below(role) => {
                let below = Some(self.below(role, probe));
                *if role == Role::Child {
                    &mut self.program.child
                } else {
                    &mut self.program.tool
                } = below;
                rules += &self.aside(|writer| writer.caller(role));
            }
            Place::Revision | Place::Peer => {}
        }
        if self.dice.chance(15) {
            rules += &self.rules(1..2);
        }
        self.draft.sources.program = self.file("Main", &rules);
        if place == Place::Revision {
            self.program.is_revision = true;
            let rules = self.aside(probe);
            self.draft.sources.revision = Some(self.file("Main", &rules));
        } else if place == Place::Peer {
            self.begin_peer();
            let rules = self.aside(probe);
            self.finish_peer(&rules);
        }
        (self.draft.inlets, self.draft.models) = (secrets, vec![]);
    }

    fn medium(&mut self) -> Medium {
        use Medium::*;
        let dice = &mut self.dice;
        let media = [
            Counter(dice.pick(&COUNTERS)),
            Lease(dice.pick(&LEASES)),
            Ledger(dice.pick(&LEDGERS)),
            Tracker(dice.pick(&TRACKERS)),
            Tracker(dice.pick(&TRACKERS)),
            Folder(dice.pick(&FOLDERS).0),
            Folder(dice.pick(&FOLDERS).0),
            Signal,
            Tokens,
            Tokens,
            Notes,
            Notes,
            Outcomes,
            Ordinals,
            Capacity,
            Thread,
            Block,
            Block,
            Misfit,
            Misfit,
            Relay,
            Failure,
            Failure,
            Ending,
            Ending,
            Crossing,
        ];
        dice.pick(&media)
    }

    fn prober_place(&mut self, medium: Medium) -> Place {
        use Place::*;
        let (child, tool) = (Below(Role::Child), Below(Role::Tool));
        match medium {
            Medium::Block | Medium::Misfit | Medium::Relay | Medium::Failure => Workflow,
            Medium::Capacity | Medium::Crossing => Workflow,
            Medium::Signal => self.dice.pick(&[Workflow, Revision, Peer, Peer]),
            // An instance never keeps itself out of a lease.
            Medium::Lease(_) => self.dice.pick(&[Workflow, Workflow, child, tool, Peer, Peer]),
            Medium::Counter(_) | Medium::Ledger(_) | Medium::Tracker(_) | Medium::Folder(_) => {
                self.dice.pick(&[Workflow, Workflow, Workflow, Revision, child, tool, Peer, Peer])
            }
            _ => self.dice.pick(&[Workflow, Workflow, Workflow, Revision]),
        }
    }

    /// Gives the handles from which its secret may come.
    fn modulator(&mut self, medium: Medium, place: Place) -> Vec<String> {
        if matches!(medium, Medium::Misfit | Medium::Relay) {
            let clause = self.matching_input();
            let is_misfit = matches!(medium, Medium::Misfit);
            self.rule_when(&clause, |writer| {
                if is_misfit {
                    writer.misfit();
                    return writer.announce();
                }
                let effect = writer.secret_effect();
                writer.relay(&effect, Self::report);
            });
            return [&self.draft.inlets[..], &self.draft.models].concat();
        }
        // Only the input is always there, so only with it can a rule be public and hold a secret.
        let is_within = matches!(medium, Medium::Block | Medium::Failure) && self.dice.chance(80);
        let is_matched = is_within || matches!(medium, Medium::Capacity) || self.dice.chance(55);
        let mut clauses = match (is_within, is_matched) {
            (true, _) => self.matching_input(),
            (_, true) => self.matching_arrival(),
            _ => "when started".into(),
        };
        let (secret, mut secrets) = (self.names.clone(), self.draft.inlets.clone());
        clauses += &match medium {
            Medium::Tokens => format!(" {}", self.matching(TOKEN)),
            Medium::Capacity => format!(" {}", self.matching("Slip")),
            Medium::Tracker(tracker) if self.dice.chance(60) => {
                format!(" {}", self.matching_issue(tracker))
            }
            _ => String::new(),
        };
        let target = self.rule.matched.last().cloned();
        // Only an issue is needed by its name, and nothing else is to be taken for the secret.
        self.names.retain(|name| name.kind == Kind::Issue);
        self.names.extend(secret);
        if matches!(medium, Medium::Failure) {
            self.rule_when(&clauses, |writer| (0..3).for_each(|_| writer.fail()));
            return [&self.draft.inlets[..], &self.draft.models].concat();
        }
        let guard =
            (is_matched && !is_within && self.dice.chance(30)).then(|| self.test()).flatten();
        clauses.extend(guard.iter().map(|guard| format!(" where {guard}")));
        self.rule_when(&clauses, |writer| {
            let earlier = matches!(medium, Medium::Block).then(|| writer.precede());
            if !is_matched {
                secrets = writer.fetch_secret();
            }
            if matches!((medium, place), (Medium::Ending, Place::Revision)) {
                writer.pause(1);
            }
            let modulate = |writer: &mut Self| {
                writer.modulate(medium, place, earlier.as_deref().or(target.as_deref()));
            };
            let is_selected = guard.is_none() && writer.dice.chance(80);
            match is_selected.then(|| writer.test()).flatten() {
                Some(test) => writer.block(format!("case {test}"), modulate),
                None => modulate(writer),
            }
            if matches!(medium, Medium::Block) {
                writer.announce();
            }
        });
        secrets
    }

    /// Waits for a secret, and gives the handles from which it may come.
    fn fetch_secret(&mut self) -> Vec<String> {
        let (inlets, models) = (self.draft.inlets.len(), self.draft.models.len());
        let effect = self.secret_effect();
        self.then(&effect);
        [&self.draft.inlets[inlets..], &self.draft.models[models..]].concat()
    }

    fn secret_effect(&mut self) -> Effect {
        match self.dice.percent() {
            0..60 => self.read(None),
            60..70 => self.ask(),
            70..85 => self.exec(),
            _ => self.model_call(),
        }
    }

    /// A statement that may discard its block.
    fn misfit(&mut self) {
        let fields = format!("{{ text \"\"  n {}  flag true }}", self.unsure());
        match self.dice.percent() {
            0..60 => {
                self.class(CHAIN[0]);
                self.line(format!("record {} {fields}", CHAIN[0]));
            }
            60..80 => {
                self.touch("milestone:seen");
                self.line(format!("emit milestone \"seen\" of Reply {fields}"));
            }
            _ => {
                let ledger = self.declare(&LEDGERS);
                self.touch(ledger);
                self.launch(&Effect::new(format!("append Reply {fields} to {ledger}"), &[]));
            }
        }
    }

    /// Requests an effect that a secret may decide, and tells how it has ended.
    fn fail(&mut self) {
        let argument = format!("\"{}\"", self.hole());
        let effect = match self.dice.percent() {
            0..60 => self.coercion(&argument),
            60..70 => self.turn(),
            70..90 => self.read(None),
            _ => self.write(&argument, None),
        };
        let is_marked = effect.head.starts_with("coerce") && self.dice.chance(20);
        self.draft.has_crossing |= is_marked;
        let (binding, mark) = (self.fresh("e"), if is_marked { " declassified" } else { "" });
        self.line(effect.bound(&binding) + mark);
        let outcome = self.dice.pick(&["fails", "times out", "completes"]);
        let body = if outcome == "completes" { Self::report } else { Self::announce };
        self.after(&binding, outcome, &[("", Kind::Untyped), (".summary", Kind::Text)], body);
    }

    /// A public effect that is requested before any secret is read. Gives its name.
    fn precede(&mut self) -> String {
        let (timer, binding) = (self.timer(4), self.fresh("e"));
        self.line(timer.bound(&binding));
        let outcome = self.dice.pick(&["succeeds", "cancelled", "completes"]);
        self.after(&binding, outcome, &[], Self::announce);
        binding
    }

    /// `target` is the name of what the rule has matched or requested in order to change it.
    fn modulate(&mut self, medium: Medium, place: Place, target: Option<&str>) {
        let text = self.text();
        let effect = match (medium, target) {
            (Medium::Tokens, Some(token)) => return self.line(format!("done {token}")),
            (Medium::Block, Some(timer)) if self.dice.chance(50) => {
                return self.line(format!("cancel {timer}"));
            }
            (Medium::Block | Medium::Misfit, _) => return self.misfit(),
            (Medium::Notes, _) if self.dice.chance(25) => match self.later_class() {
                Some(class) => self.listing(&text, class),
                None => return self.record(),
            },
            (Medium::Tokens | Medium::Notes | Medium::Ordinals | Medium::Crossing, _) => {
                return self.record();
            }
            (Medium::Ending, _) if self.dice.chance(50) => return self.terminal(),
            (Medium::Outcomes | Medium::Ending | Medium::Failure | Medium::Relay, _) => {
                self.effect()
            }
            (Medium::Capacity, _) => self.turn_of("clerk", None),
            (Medium::Thread, _) => self.turn_of("keeper", None),
            (Medium::Counter(counter), _) => self.spend(&[counter]),
            (Medium::Lease(lease), _) => self.acquire(&[lease]),
            (Medium::Ledger(ledger), _) => self.append(&text, &[ledger]),
            (Medium::Tracker(tracker), _) => match self.path(Kind::Issue) {
                Some(issue) => self.change_issue(&issue),
                None => self.file_issue(&text, &[tracker]),
            },
            (Medium::Folder(owner), _) => match self.dice.percent() {
                0..70 => self.write(&text, Some(owner)),
                70..85 => self.exec(),
                _ => {
                    let store = self.store(Some(owner));
                    self.turn_of("clerk", Some(store))
                }
            },
            (Medium::Signal, _) => self.signal(INSTANCES[if place == Place::Peer { 2 } else { 0 }]),
        };
        self.launch(&effect);
    }

    fn prober(&mut self, medium: Medium) {
        let noted = self.workflow.recorded.first().map_or(TOKEN, |rank| CHAIN[*rank]);
        match medium {
            Medium::Tokens => self.probe_class(TOKEN),
            Medium::Notes => self.probe_class(noted),
            Medium::Outcomes => self.probe_outcomes(),
            Medium::Ordinals => {
                self.record_slip();
                let clause = self.matching("Slip");
                self.rule_when(&clause, |writer| {
                    let effect = writer.plain_effect();
                    writer.request(&effect, Self::report);
                });
            }
            Medium::Capacity => {
                // Whichever fires first takes the token from the other.
                for also in [" when clerk is available", ""] {
                    let clauses =
                        format!("{} {}{also}", self.matching("Slip"), self.matching(TOKEN));
                    self.rule_when(&clauses, |writer| {
                        let token = writer.rule.matched[1].clone();
                        writer.line(format!("done {token}"));
                        writer.report();
                    });
                }
                self.record_slip();
            }
            Medium::Thread => self.probe_by(|writer| writer.turn_of("keeper", None)),
            Medium::Block | Medium::Misfit | Medium::Relay | Medium::Failure => {}
            // An older firing may end the instance before the revision's first step.
            Medium::Ending if self.program.is_revision && self.dice.chance(60) => {
                self.rule_when("when started", Self::announce);
            }
            Medium::Ending => self.later(Self::announce),
            Medium::Crossing => {
                let clause = self.matching(noted);
                self.rule_when(&clause, |writer| {
                    let read = writer.read(None);
                    writer.then(&read);
                    writer.crossing();
                });
            }
            Medium::Counter(counter) => self.probe_by(|writer| writer.spend(&[counter])),
            Medium::Lease(lease) => self.probe_by(|writer| writer.acquire(&[lease])),
            Medium::Ledger(ledger) => self.probe_by(|writer| writer.append("\"\"", &[ledger])),
            Medium::Tracker(tracker) => self.probe_tracker(tracker),
            Medium::Folder(owner) if self.is_root() && self.dice.chance(25) => {
                let clause = self.matching_source(owner);
                self.rule_when(&clause, Self::report);
            }
            Medium::Folder(owner) => self.probe_by(|writer| match writer.dice.percent() {
                0..40 => writer.read(Some(owner)),
                40..60 => writer.write("\"\"", Some(owner)),
                60..70 => {
                    writer.class(TOKEN);
                    writer.export(TOKEN, Some(owner))
                }
                70..85 => writer.exec(),
                _ => {
                    let store = writer.store(Some(owner));
                    writer.turn_of("scout", Some(store))
                }
            }),
            Medium::Signal => {
                self.declare(&[ECHO]);
                let clause = self.matching_trace(ECHO, &["text"]);
                self.rule_when(&clause, Self::report);
            }
        }
    }

    /// A rule that waits until the modulator has had its turn. A tool cannot wait.
    pub(super) fn later(&mut self, body: impl FnOnce(&mut Self)) {
        self.rule_when("when started", |writer| {
            if writer.is_root() {
                let seconds = 2 + writer.dice.below(3);
                writer.pause(seconds);
            }
            body(writer);
        });
    }

    /// A public fact that comes after the secret.
    fn record_slip(&mut self) {
        self.class("Slip");
        self.later(|writer| writer.line("record Slip { text \"\"  n 1  flag true }"));
    }

    pub(super) fn probe_by(&mut self, effect: impl FnOnce(&mut Self) -> Effect) {
        self.later(|writer| {
            let effect = effect(writer);
            writer.request(&effect, Self::report);
        });
    }

    fn probe_class(&mut self, class: &'static str) {
        self.class(class);
        match self.dice.below(9) {
            0 => {
                let clause = self.matching(class);
                self.rule_when(&clause, Self::report);
            }
            1 | 5 => {
                let test = if class == TOKEN { "< 2" } else { "> 0" };
                self.rule_when(&format!("when started where count({class}) {test}"), Self::report);
            }
            2 => self.later(|writer| writer.report_count(class)),
            3 => self.probe_by(|writer| writer.export(class, None)),
            4 => self.rule_when("when started", |writer| writer.region_on(class)),
            6 | 7 => self.later(|writer| {
                let test = writer.aggregate_test(class);
                writer.block(format!("case {test}"), Self::report);
            }),
            // Recording what is live does nothing.
            _ => self.later(|writer| {
                writer.line(format!("record {class} {{ text \"~4\"  n 1  flag true }}"));
            }),
        }
    }

    fn probe_outcomes(&mut self) {
        let trace = self.dice.among(&self.workflow.traces).cloned();
        match (self.workflow.kinds.last().copied(), trace) {
            (Some(kind), _) if self.dice.chance(50) => {
                self.later(|writer| writer.report_count(&format!("effect kind {kind}")));
            }
            (_, Some(trace)) => {
                let clause = self.matching_trace(&trace.clause, trace.fields);
                self.rule_when(&clause, Self::report);
            }
            _ => {}
        }
    }

    fn probe_tracker(&mut self, tracker: &'static str) {
        let clause = match self.dice.percent() {
            0..35 => return self.probe_by(|writer| writer.file_issue("\"\"", &TRACKERS)),
            35..80 if self.workflow.role != Role::Tool => self.matching_issue(tracker),
            _ => self.matching_guess(),
        };
        self.rule_when(&clause, |writer| match writer.path(Kind::Issue) {
            Some(issue) if writer.dice.chance(70) => {
                if writer.is_root() {
                    writer.pause(3);
                }
                let change = writer.change_issue(&issue);
                writer.request(&change, Self::report);
            }
            _ => writer.report(),
        });
    }

    /// The rule of the root that sets a prober going.
    fn caller(&mut self, role: Role) {
        match role {
            Role::Child => self.later(|writer| writer.invoke(Self::report)),
            _ => self.probe_by(|writer| writer.turn_of("handyman", None)),
        }
    }

    fn report_count(&mut self, query: &str) {
        let least = self.dice.below(2);
        self.block(format!("case count({query}) > {least}"), Self::report);
    }

    /// Tells all that the nearest effect or pattern has given.
    pub(super) fn report(&mut self) {
        let holes = self.names.iter().rev().take(2).filter(|name| name.kind != Kind::Issue);
        let holes: String = holes.map(|name| format!(" {{{{ {} }}}}", name.path)).collect();
        let text = format!("\"{}{holes}\"", self.fresh("t"));
        if self.dice.chance(if self.is_root() { 8 } else { 40 }) {
            let name = if self.is_root() { "result" } else { "answer" };
            self.touch(name);
            return self.line(format!("complete {name} {{ text {text}  n 1  flag true }}"));
        }
        let effect = self.deliver(&text);
        self.launch(&effect);
    }

    /// Tells only that it has come this far.
    pub(super) fn announce(&mut self) {
        let text = format!("\"{}\"", self.fresh("t"));
        let effect = self.deliver(&text);
        self.launch(&effect);
    }
}
