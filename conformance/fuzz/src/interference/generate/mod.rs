//! Random programs over a fixed vocabulary, with every kind of source and sink. Half of them are
//! written freely, and the others are `aimed` at one channel.
//!
//! A statement has a line of its own and a block is indented, which is all that shrinking relies on.

mod aimed;
mod crossing;
mod effect;
mod implied;
mod input;
mod operated;
mod revised;
mod rule;
mod statement;
mod value;
pub(super) mod vocabulary;

use super::Sources;
use super::operator::Operator;
use std::collections::BTreeSet;
use std::mem::take;
use value::Name;
use whip_conformance::dice::Dice;

#[derive(Default)]
pub(super) struct Draft {
    pub sources: Sources,
    /// Every handle that it touches.
    pub handles: BTreeSet<String>,
    /// Those that bring something in from outside, once for each use.
    pub inlets: Vec<String>,
    /// The providers whose output it can read, once for each use.
    pub models: Vec<String>,
    pub has_crossing: bool,
}

pub(super) fn draft(mut dice: Dice) -> Draft {
    let (is_aimed, is_hosted) = (dice.chance(50), dice.chance(25));
    let has_more_inputs = dice.chance(35);
    let (draft, text, program, depth, numbered, names, workflow, rule) = Default::default();
    let mut writer = Writer {
        dice,
        is_hosted,
        has_more_inputs,
        draft,
        text,
        program,
        depth,
        numbered,
        names,
        workflow,
        rule,
    };
    // Dice of their own leave the other cases as they are.
    let mut operator = writer.dice.fork("operator");
    if operator.chance(10) {
        writer.draft.sources.operator = Some(Operator::draw(&mut operator));
    }
    if is_aimed && operator.chance(8) {
        writer.operated()
    } else if is_aimed && writer.dice.chance(22) {
        writer.implied()
    } else if is_aimed {
        writer.aimed()
    } else {
        writer.free()
    }
    writer.draft
}

struct Writer {
    dice: Dice,
    /// Whether commands are pinned scripts. No worker runs both those and raw ones.
    is_hosted: bool,
    /// Whether every workflow has scalar inputs, and a root has a `Form` too.
    has_more_inputs: bool,
    draft: Draft,
    /// The lines that are being written.
    text: String,
    program: Program,
    depth: usize,
    numbered: usize,
    /// What is in scope, oldest first.
    names: Vec<Name>,
    workflow: Workflow,
    rule: Rule,
}

/// What a file has besides the rules of its root.
#[derive(Default)]
struct Program {
    /// Whether the root is no service.
    ends: bool,
    is_revision: bool,
    declared: BTreeSet<&'static str>,
    /// Declarations that the root must not share with its child or its tool.
    own: BTreeSet<String>,
    /// The rules of each, once something calls for it. Those that let it end are added last.
    child: Option<String>,
    tool: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Root,
    Child,
    Tool,
}

/// What the rules so far have made, and later rules can react to.
#[derive(Default)]
struct Workflow {
    role: Role,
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
    /// The facts that it matches.
    matched: Vec<String>,
    /// A rule may acquire only once.
    has_acquired: bool,
}

impl Writer {
    fn free(&mut self) {
        self.program.ends = self.dice.chance(35);
        let rules = self.rules(1..5);
        self.draft.sources.program = self.file("Main", &rules);
        match self.dice.percent() {
            0..12 => {
                self.program.is_revision = true;
                let kept = if self.dice.chance(50) { rules } else { String::new() };
                let rules = kept + &self.rules(1..3);
                self.draft.sources.revision = Some(self.file("Main", &rules));
            }
            12..27 => {
                self.begin_peer();
                let rules = self.rules(1..3);
                self.finish_peer(&rules);
            }
            _ => {}
        }
    }

    fn rules(&mut self, counts: std::ops::Range<usize>) -> String {
        let count = self.dice.within(counts);
        self.aside(|writer| (0..count).for_each(|_| writer.rule()))
    }

    /// The lines of a workflow's rules.
    fn aside(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let outer = (take(&mut self.text), std::mem::replace(&mut self.depth, 1));
        write(self);
        self.depth = outer.1;
        std::mem::replace(&mut self.text, outer.0)
    }

    /// The same, for a workflow that knows nothing of the root's facts.
    fn below(&mut self, role: Role, write: impl FnOnce(&mut Self)) -> String {
        let root = std::mem::replace(&mut self.workflow, Workflow { role, ..Workflow::default() });
        let rules = self.aside(write);
        self.workflow = root;
        rules
    }

    fn begin_peer(&mut self) {
        self.program = Program { ends: self.dice.chance(25), ..Program::default() };
        self.workflow = Workflow::default();
    }

    /// Two workflows of one name share even the counters, leases and ledgers that are not `shared`.
    fn finish_peer(&mut self, rules: &str) {
        let name = self.dice.pick(&["Peer", "Peer", "Peer", "Main"]);
        self.draft.sources.peer = Some(self.file(name, rules));
    }

    /// A whole program, whose root has these rules.
    fn file(&mut self, name: &str, rules: &str) -> String {
        let ending = self.aside(|writer| {
            if writer.program.ends {
                writer.ending_rule();
            }
        });
        let mut below = String::new();
        let workflows = [
            (Role::Child, self.program.child.clone(), "workflow Kid"),
            (Role::Tool, self.program.tool.clone(), "@tool\nworkflow Aide"),
        ];
        for (role, given, head) in workflows {
            let Some(given) = given else { continue };
            let more = self.below(role, |writer| {
                if given.is_empty() && writer.dice.chance(50) {
                    writer.rule();
                }
                writer.answering_rule();
            });
            let contracts = "  input ask Ask\n  output answer Reply\n  failure trouble Why\n";
            let inputs = self.more_inputs(role);
            below += &format!("{head} {{\n{contracts}{inputs}{given}{more}}}\n");
        }
        let tag = if self.program.ends { "" } else { "@service\n" };
        let contracts = "  input seed Seed\n  output result Reply\n  failure error Why\n";
        let own: String = self.program.own.iter().map(|it| format!("  {it}\n")).collect();
        let declarations = vocabulary::declarations(&self.program.declared) + &self.form_classes();
        let head = format!("{tag}workflow {name} {{\n{contracts}{}", self.more_inputs(Role::Root));
        format!("{declarations}{head}{own}{rules}{ending}}}\n{below}")
    }

    fn is_root(&self) -> bool {
        self.workflow.role == Role::Root
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.depth));
        self.text.extend([text.as_ref(), "\n"]);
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
        self.program.declared.insert(name);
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
        self.program.declared.insert(class);
        self.touch(format!("fact:{class}"));
    }

    fn leave_trace(&mut self, clause: impl Into<String>, fields: &'static [&'static str]) {
        self.workflow.traces.push(Trace { clause: clause.into(), fields });
    }
}
