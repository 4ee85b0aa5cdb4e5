//! Random programs over a fixed vocabulary, with every kind of source and sink.
//!
//! A statement has a line of its own and a block is indented, which is all that shrinking relies on.

mod rule;
mod statement;
mod value;
mod vocabulary;

use std::collections::BTreeSet;
use value::Name;
use whip_conformance::dice::Dice;

/// The workflow that is started.
pub(super) const ROOT: &str = "Main";

pub(super) struct Draft {
    pub source: String,
    /// Every handle that it touches.
    pub handles: BTreeSet<String>,
    /// Those that bring something in from outside, once for each use.
    pub inlets: Vec<String>,
    /// The providers whose output it can read, once for each use.
    pub models: Vec<String>,
    pub has_crossing: bool,
}

pub(super) fn draft(dice: Dice) -> Draft {
    let mut writer = Writer {
        dice,
        draft: Draft {
            source: String::new(),
            handles: BTreeSet::new(),
            inlets: vec![],
            models: vec![],
            has_crossing: false,
        },
        declared: BTreeSet::new(),
        depth: 0,
        numbered: 0,
        names: vec![],
        workflow: Workflow::default(),
        rule: Rule::default(),
    };
    writer.root();
    if writer.declared.contains("Kid") {
        writer.child();
    }
    let Writer { mut draft, declared, .. } = writer;
    draft.source = vocabulary::declarations(&declared) + &draft.source;
    draft
}

struct Writer {
    dice: Dice,
    draft: Draft,
    declared: BTreeSet<&'static str>,
    depth: usize,
    numbered: usize,
    /// What is in scope, oldest first.
    names: Vec<Name>,
    workflow: Workflow,
    rule: Rule,
}

/// What the rules so far have made, and later rules can react to.
#[derive(Default)]
struct Workflow {
    is_child: bool,
    /// Positions in [`vocabulary::CHAIN`].
    recorded: Vec<usize>,
    /// `when` clauses that match a fact of the runtime's.
    traces: Vec<Trace>,
    kinds: Vec<&'static str>,
}

#[derive(Clone)]
struct Trace {
    clause: String,
    /// The fields that are worth reading.
    fields: &'static [&'static str],
}

#[derive(Default)]
struct Rule {
    /// The first position in the chain that it may record, so that facts form no cycle.
    rank: usize,
    /// How many more statements it may have.
    budget: usize,
    /// Whether it has crossings. What decides only *whether* one happens is not tracked, so such a
    /// rule waits for nothing that a secret can hold back.
    crosses: bool,
    /// A matched fact that each of its crossings must carry, for the same reason.
    carries: Option<String>,
}

impl Writer {
    fn root(&mut self) {
        self.line("@service");
        self.block(format!("workflow {ROOT}"), |writer| {
            writer.line("input seed Seed");
            writer.line("output result Reply");
            writer.line("failure error Why");
            for _ in 0..1 + writer.dice.below(4) {
                writer.rule();
            }
        });
    }

    fn child(&mut self) {
        self.workflow = Workflow { is_child: true, ..Workflow::default() };
        self.block("workflow Kid", |writer| {
            writer.line("input ask Ask");
            writer.line("output answer Reply");
            writer.line("failure trouble Why");
            if writer.dice.chance(60) {
                writer.rule();
            }
            writer.answering_rule();
        });
    }

    fn line(&mut self, text: impl AsRef<str>) {
        let source = &mut self.draft.source;
        source.extend(std::iter::repeat_n("  ", self.depth));
        source.extend([text.as_ref(), "\n"]);
    }

    /// Lines one level deeper, whose names end with them.
    fn indented(&mut self, body: impl FnOnce(&mut Self)) {
        let outer = self.names.len();
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.names.truncate(outer);
    }

    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()));
        self.indented(body);
        self.line("}");
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.numbered += 1;
        format!("{prefix}{}", self.numbered)
    }

    /// One of these names, declared.
    fn declare(&mut self, options: &[&'static str]) -> &'static str {
        let name = self.dice.pick(options);
        self.declared.insert(name);
        name
    }

    fn touch(&mut self, handle: impl Into<String>) {
        self.draft.handles.insert(handle.into());
    }

    fn inlet(&mut self, handle: impl Into<String>) {
        let handle = handle.into();
        self.draft.inlets.push(handle.clone());
        self.touch(handle);
    }

    fn class(&mut self, class: &'static str) {
        self.declared.insert(class);
        self.touch(format!("fact:{class}"));
    }

    fn leave_trace(&mut self, clause: impl Into<String>, fields: &'static [&'static str]) {
        self.workflow.traces.push(Trace { clause: clause.into(), fields });
    }
}
