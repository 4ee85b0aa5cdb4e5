//! Rules, flows and actions, and what triggers them.

use super::effect::Arms;
use super::value::{Kind, Name, RECORD};
use super::vocabulary::{ASKED, CHAIN, CHANNELS, FED, FOLDERS, HERE, LINK, TOKEN, TRACKERS};
use super::{Role, Rule, Writer};

impl Writer {
    pub(super) fn rule(&mut self) {
        self.rule = Rule { budget: 2 + self.dice.below(4), ..Rule::default() };
        let crosses = self.is_root() && self.dice.chance(12);
        let action = (!crosses && self.dice.chance(12)).then(|| self.action());
        let is_flow = !crosses && action.is_none() && self.dice.chance(15);
        let mut clauses = self.trigger();
        if self.dice.chance(20) {
            clauses = format!("{clauses} {}", self.trigger());
        }
        if self.dice.chance(8) {
            clauses = format!("{clauses} when {} is available", self.declare(&["clerk", "scout"]));
        }
        if let Some(guard) = self.dice.chance(30).then(|| self.condition()).flatten() {
            clauses = format!("{clauses} where {guard}");
        }
        if is_flow {
            let head = self.head("flow");
            self.block(format!("{head} {clauses}"), Self::steps);
            return self.forget();
        }
        self.rule_when(&clauses, |writer| match action {
            Some((action, is_typed)) => writer.call(&action, is_typed),
            None if crosses => writer.approach_crossing(),
            None if writer.dice.chance(5) => writer.handled(),
            None => writer.statements(),
        });
    }

    pub(super) fn rule_when(&mut self, clauses: &str, body: impl FnOnce(&mut Self)) {
        let head = self.head("rule");
        self.block(format!("{head} {clauses} =>"), body);
        self.forget();
    }

    /// A revision's rule may match facts that only the first version makes.
    fn head(&mut self, keyword: &str) -> String {
        let is_revised = self.is_root() && self.program.is_revision;
        format!("{}{keyword} {}", if is_revised { "@external " } else { "" }, self.fresh("r"))
    }

    fn forget(&mut self) {
        self.names.clear();
        self.rule = Rule::default();
    }

    /// The rule that lets a root end, mostly once the others have had some time.
    pub(super) fn ending_rule(&mut self) {
        let clause = if self.dice.chance(30) { self.trigger() } else { "when started".into() };
        self.rule_when(&clause, |writer| {
            let seconds = writer.dice.pick(&[2, 4, 8, 8, 8]);
            writer.pause(seconds);
            writer.terminal();
        });
    }

    /// The rule that lets a child or a tool end.
    pub(super) fn answering_rule(&mut self) {
        let clause = self.matching_input();
        self.rule_when(&clause, |writer| {
            if writer.dice.chance(50) {
                writer.step();
            }
            if writer.workflow.role == Role::Child {
                writer.milestone();
            }
            if writer.dice.chance(50) {
                writer.step();
            }
            writer.terminal();
        });
    }

    fn trigger(&mut self) -> String {
        let recorded = self.dice.among(self.workflow.recorded.iter().copied());
        let trace = self.dice.among(&self.workflow.traces).cloned();
        match (self.dice.percent(), recorded, trace) {
            (0..35, Some(rank), _) => self.matching(CHAIN[rank]),
            (30..55, _, Some(trace)) => self.matching_trace(&trace.clause, trace.fields),
            _ => match self.dice.percent() {
                0..22 => "when started".into(),
                22..36 => self.matching(TOKEN),
                36..38 => self.matching_guess(),
                _ => self.matching_arrival(),
            },
        }
    }

    /// A clause for something that comes from outside.
    pub(super) fn matching_arrival(&mut self) -> String {
        match self.dice.percent() {
            0..18 if self.is_root() => {
                let channel = self.declare(&CHANNELS);
                self.inlet(channel);
                self.pattern(&format!("message from {channel}"), &[(".text", Kind::Text)])
            }
            18..32 if self.is_root() => {
                let signal = self.declare(&[ASKED]);
                self.inlet(format!("signal:{signal}"));
                self.pattern(signal, RECORD)
            }
            32..46 if self.workflow.role != Role::Tool => {
                let tracker = self.dice.pick(&TRACKERS);
                self.matching_issue(tracker)
            }
            46..56 if self.is_root() => {
                let (owner, _) = self.dice.pick(&FOLDERS);
                self.matching_source(owner)
            }
            56..58 if self.is_root() => {
                let name = self.fresh("feed");
                self.source(&name, "clock", "every 8s  missed skip", "occurrence_id");
                self.pattern(FED, &[(".text", Kind::Text)])
            }
            _ => self.matching_input(),
        }
    }

    pub(super) fn pattern(&mut self, clause: &str, shape: &[(&str, Kind)]) -> String {
        let name = self.fresh("m");
        self.bind(&name, shape);
        self.rule.matched.push(name.clone());
        format!("when {clause} as {name}")
    }

    pub(super) fn matching(&mut self, class: &'static str) -> String {
        let rank = CHAIN.iter().position(|it| *it == class);
        self.rule.rank = self.rule.rank.max(rank.map_or(0, |rank| rank + 1));
        self.class(class);
        self.pattern(class, RECORD)
    }

    pub(super) fn matching_input(&mut self) -> String {
        if self.has_more_inputs && self.dice.chance(70) {
            return self.matching_more_input();
        }
        let class = self.input_class();
        self.pattern(class, RECORD)
    }

    pub(super) fn matching_trace(&mut self, clause: &str, fields: &[&str]) -> String {
        let name = self.fresh("m");
        let untyped = |it| Name { path: format!("{name}.{it}"), kind: Kind::Untyped };
        self.names.extend(fields.iter().map(untyped));
        format!("when {clause} as {name}")
    }

    pub(super) fn matching_issue(&mut self, tracker: &'static str) -> String {
        self.declare(&[tracker]);
        self.inlet(tracker);
        let (issue, id, title) = (("", Kind::Issue), (".id", Kind::Text), (".title", Kind::Text));
        match self.dice.chance(75) {
            true => {
                let clause = format!("{tracker} has ready issue");
                self.pattern(&clause, &[issue, (".releases", Kind::Int), id, title])
            }
            false => self.pattern(&format!("{tracker} has closed issue"), &[issue, id, title]),
        }
    }

    /// A clause for an issue that the program has made up.
    pub(super) fn matching_guess(&mut self) -> String {
        self.class("WorkItem");
        self.declare(&TRACKERS);
        TRACKERS.into_iter().for_each(|tracker| self.inlet(tracker));
        self.pattern("WorkItem", &[("", Kind::Issue)])
    }

    /// A clause for what a source sees in the folder of this store.
    pub(super) fn matching_source(&mut self, owner: &str) -> String {
        let (_, folder) = FOLDERS.into_iter().find(|it| it.0 == owner).expect("it has a folder");
        let folder = if folder == LINK.1 && self.dice.chance(50) { LINK.0 } else { folder };
        let file = self.file_name();
        self.inlet(owner);
        let from = if self.dice.chance(30) { format!("{HERE}/") } else { String::new() };
        let (watches, field) = match self.dice.percent() {
            0..50 => (format!("path \"{from}{folder}/{file}\""), "line"),
            50..80 => (format!("watch \"{from}{folder}/*.txt\""), "content_hash"),
            _ => (format!("watch \"{from}*/*/{file}\""), "content_hash"),
        };
        let name = self.fresh("feed");
        self.source(&name, "file", &watches, field);
        self.pattern(FED, &[(".text", Kind::Text)])
    }

    pub(super) fn source(&mut self, name: &str, kind: &str, watches: &str, field: &str) {
        let signal = self.declare(&[FED]);
        self.touch(format!("signal:{signal}"));
        let emit = format!("emit {signal} {{ text seen.{field} }}");
        let source = format!("source {kind} as {name} {{ {watches}  observe as seen  {emit} }}");
        self.program.own.insert(source);
    }

    /// Declares an action. Gives its name, and whether it has a result.
    fn action(&mut self) -> (String, bool) {
        let (name, is_typed) = (self.fresh("act"), self.dice.chance(70));
        let result = if is_typed { " -> string" } else { "" };
        self.block(format!("action {name}(given string){result}"), |writer| {
            writer.bind("given", &[("", Kind::Text)]);
            if writer.has_more_inputs && writer.dice.chance(40) {
                writer.scalar();
            }
            writer.step();
            if !is_typed {
                return writer.step();
            }
            let give = |writer: &mut Self| {
                if writer.dice.chance(25) {
                    writer.step();
                }
                let text = writer.text();
                writer.line(format!("return {text}"));
            };
            match writer.path(Kind::Bool) {
                Some(selector) => writer.select(&selector, give),
                None => give(writer),
            }
        });
        (name, is_typed)
    }

    fn call(&mut self, action: &str, is_typed: bool) {
        let call = format!("{action}({})", self.text());
        if !is_typed {
            return self.line(call);
        }
        let binding = self.fresh("e");
        self.line(format!("{call} as {binding}"));
        self.continuations(&binding, &[("", Kind::Text)], Self::statements);
    }

    /// The body of a rule that has `on failure`, in which no `succeeds` has an alias.
    fn handled(&mut self) {
        for _ in 0..1 + self.dice.below(2) {
            let (effect, binding) = (self.plain_effect(), self.fresh("e"));
            self.line(effect.bound(&binding));
        }
        let name = self.fresh("v");
        self.block(format!("on failure as {name}"), |writer| {
            writer.bind(&name, &[(".summary", Kind::Text)]);
            writer.tell_someone();
        });
    }

    /// The body of a flow.
    fn steps(&mut self) {
        for _ in 0..self.rule.budget {
            match self.dice.chance(25).then(|| self.condition()).flatten() {
                Some(condition) => {
                    self.line(format!("when {condition} {{"));
                    self.indented(Self::flow_step);
                    self.line("} else {");
                    self.indented(Self::record);
                    self.line("}");
                }
                None if self.dice.chance(10) => self.consume(),
                None => self.flow_step(),
            }
        }
    }

    fn flow_step(&mut self) {
        let (effect, binding) = (self.effect(), self.fresh("e"));
        self.line(effect.bound(&binding));
        if effect.arms != Arms::Plain || self.dice.chance(30) {
            self.block("on fails", Self::record);
        }
        if effect.arms == Arms::Lease {
            let released = self.fresh("e");
            self.line(format!("release {binding} as {released}"));
        }
        self.bind(&binding, effect.shape);
    }
}
