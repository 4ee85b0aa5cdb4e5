//! What a template needs and source cannot say: dotted names, scopes, `resolve` and `quiet`.
//!
//! A rewrite writes a marker in its place: a name, an `exec` or a `record` that takes the same site
//! or block. Once the program is compiled, [`resolved`] puts the real thing there.

pub(super) mod regions;

use std::collections::HashMap;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{
    Arm, Await, BlockId, Class, CompareOp, Expr, Program, Request, Resolve, Site, Statement,
    Target, Trigger, Type,
};
use whip_core::value::Value;

/// No name of a program's own has these.
const MARK: &str = "Zq";
const SUFFIX: &str = "_zq";

/// What the parts of marked names stand for.
const SPELLINGS: [(&str, &str); 4] =
    [("Zqtable_", "table."), ("Zqflow_", "flow."), ("_Zqsegment", ".seg0"), ("Zqthen_", "__then_")];

/// A new name for `word`, which the IR will not show.
pub(super) fn suffixed(word: &str, number: usize) -> String {
    format!("{word}{SUFFIX}{number}z")
}

pub(super) fn table(name: &str) -> String {
    format!("Zqtable_{name}")
}

pub(super) fn flow(name: &str) -> String {
    format!("Zqflow_{name}_Zqsegment")
}

pub(super) fn then(name: &str) -> String {
    format!("Zqthen_{name}")
}

/// The name of an effect that has none of its own.
pub(super) fn step(number: usize) -> String {
    format!("Zqstep{number}")
}

/// A scope that is resolved at once.
pub(super) fn cell(name: &str) -> String {
    format!("exec \"\" requires [\"Zqcell\"] as {name}")
}

/// The markers of a call of the typed action of this name.
#[derive(Clone, Copy)]
pub(super) struct CallMarkers<'t>(pub &'t str);

impl CallMarkers<'_> {
    pub fn classes(self, result: &str, failure: Option<&str>) -> String {
        let types = [
            ("return", result),
            ("fail", failure.unwrap_or("null")),
            ("caught", "null"),
            ("quiet", "null"),
        ];
        types
            .map(|(what, ty)| format!("\nclass Zq{what}_{} {{ value {} }}", self.0, ty.trim()))
            .concat()
            + "\n"
    }

    pub fn scopes(self, result: &str, name: &str) -> String {
        format!(
            "exec \"\" requires [\"Zqcall_{}\"] -> {result}\nas {name}\nexec \"\" requires [\"Zqvalue\"]",
            self.0
        )
    }

    /// `what` is `return` or `fail`.
    pub fn value(self, what: &str, value: &str) -> String {
        format!("record Zq{what}_{} {{ value {value}\n}}", self.0)
    }

    pub fn caught(self) -> String {
        format!("record Zqcaught_{} {{}}", self.0)
    }

    pub fn quiet(self, name: &str) -> String {
        format!("after {name} cancelled {{ record Zqquiet_{} {{}} }}", self.0)
    }
}

/// What a source needs before it may hold markers.
pub(super) fn with_imports(source: &str) -> String {
    if source.contains(MARK) { format!("{source}\nuse std.script\n") } else { source.into() }
}

/// The program that a rewritten source stands for.
pub(super) fn resolved(mut program: Program) -> Result<Program, String> {
    for rule in &mut program.rules {
        rule.table |= rule.name.starts_with(SPELLINGS[0].0);
        regions::resolve(rule);
        let class = |name: &str| program.classes.get(name);
        let mut walk = Walk { class: &class, sites: 0, blocks: 0, calls: HashMap::new() };
        rule.body = walk.block(std::mem::take(&mut rule.body), 0);
    }
    program.rules.sort_by_key(|rule| !rule.table);
    let respell = |json: String, (marked, real): (&str, &str)| json.replace(marked, real);
    let json = SPELLINGS.into_iter().fold(program.to_json(), respell);
    let mut pieces = json.split(SUFFIX);
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once('z').map_or(piece, |(_, after)| after));
    Program::from_json(&[first].into_iter().chain(rest).collect::<String>())
        .map_err(|problem| format!("its IR is not valid: {problem}"))
}

/// Goes through a rule in the order in which its sites and blocks are numbered.
struct Walk<'p> {
    class: &'p dyn Fn(&str) -> Option<&'p Class>,
    sites: Site,
    blocks: BlockId,
    /// The site of each action's latest call, and the first block of its body.
    calls: HashMap<String, (Site, BlockId)>,
}

const NULL: Expr = Expr::Constant(Value::Null);
const TRUE: Expr = Expr::Constant(Value::Bool(true));

fn field(holder: Expr, name: &str) -> Expr {
    Expr::Field(holder.into(), name.into())
}

fn complete(site: Site, value: Expr) -> Statement {
    Statement::Resolve(Resolve { site, fails: false, value })
}

fn fail(call: Site, fields: Vec<(Text, Expr)>) -> Vec<Statement> {
    let failure = Resolve { site: call, fails: true, value: Expr::Object(fields) };
    vec![Statement::Resolve(failure), Statement::Cancel(vec![call + 1])]
}

fn fail_because(call: Site, summary: Expr) -> Vec<Statement> {
    let cause = vec![("summary".into(), summary)];
    let causes = ("causes".into(), Expr::Array(vec![Expr::Object(cause.clone())]));
    fail(call, cause.into_iter().chain([causes]).collect())
}

/// The kind of marker that a name is, and the action that it belongs to.
fn marker(name: &str) -> Option<(&str, &str)> {
    let marked = name.strip_prefix(MARK)?;
    Some(marked.split_once('_').unwrap_or((marked, "")))
}

impl Walk<'_> {
    fn block(&mut self, statements: Vec<Statement>, block: BlockId) -> Vec<Statement> {
        statements.into_iter().flat_map(|statement| self.statement(statement, block)).collect()
    }

    fn statement(&mut self, statement: Statement, block: BlockId) -> Vec<Statement> {
        match statement {
            Statement::Request(request) => self.request(*request),
            Statement::Await(inner) => vec![Statement::Await(self.wait(inner))],
            Statement::Branch(arms) => {
                let arm = |arm: Arm| Arm { body: self.block(arm.body, block), ..arm };
                vec![Statement::Branch(arms.into_iter().map(arm).collect())]
            }
            Statement::Record { class, fields } if class.starts_with(MARK) => {
                self.ending(&class, fields, block)
            }
            other => vec![other],
        }
    }

    fn request(&mut self, mut request: Request) -> Vec<Statement> {
        let site = request.site;
        self.sites += 1;
        if request.binding.as_ref().is_some_and(|name| name.starts_with("Zqstep")) {
            // The step of an ask begins at the effect that posts it.
            let first = site - Site::from(request.is(Kind::Answer));
            request.binding = Some(format!("__then_{first}").into());
        }
        let Some((what, action)) = request.requires.first().and_then(|it| marker(it)) else {
            return vec![Statement::Request(request.into())];
        };
        if what == "call" {
            self.calls.insert(action.into(), (site, self.blocks + 1));
        }
        let scope = Request {
            binding: request.binding.clone().filter(|_| what == "call"),
            kind: Kind::Scope.name().into(),
            family: Kind::Scope.family(),
            target: Target::None,
            input: NULL,
            output: Type::Json,
            requires: vec![],
            internal: true,
            ..request.clone()
        };
        let settled = (what == "cell").then(|| complete(site, TRUE));
        [Statement::Request(scope.into())].into_iter().chain(settled).collect()
    }

    fn wait(&mut self, Await { block, mut trigger, body }: Await) -> Await {
        self.blocks += 1;
        if let Some(Statement::Record { class, .. }) = body.first()
            && let Some(("quiet", action)) = marker(class)
        {
            let (call, first_block) = self.calls[action];
            trigger = Trigger::Quiet { sites: call + 2..self.sites, blocks: first_block..block };
        }
        Await { block, trigger, body: self.block(body, block) }
    }

    /// What ends a call, or gives it its value.
    fn ending(&self, class: &str, mut fields: Vec<(Text, Expr)>, block: BlockId) -> Vec<Statement> {
        let (what, action) = marker(class).expect("the class is a marker");
        let (call, _) = self.calls[action];
        let ty = &(self.class)(class).expect("it is recorded").fields[0].ty;
        let value = match (fields.pop().map_or(NULL, |(_, value)| value), ty) {
            (value, Type::Float) => Expr::Fit(value.into(), ty.clone()),
            (value, Type::Union(members)) if *members == [Type::Float, Type::Null] => {
                Expr::Fit(value.into(), ty.clone())
            }
            (value, _) => value,
        };
        match what {
            "return" => vec![complete(call + 1, value)],
            "caught" => fail_because(call, field(Expr::Outcome(block), "summary")),
            "fail" => {
                let mut fields =
                    vec![("causes".into(), Expr::Array(vec![])), ("domain".into(), value.clone())];
                match ty {
                    Type::String => fields.push(("summary".into(), value)),
                    Type::Class(class) => {
                        let own = (self.class)(class).into_iter().flat_map(|class| &class.fields);
                        fields.extend(
                            own.map(|it| (it.name.clone(), field(value.clone(), &it.name))),
                        );
                    }
                    _ => {}
                }
                fail(call, fields)
            }
            _ => {
                let returned = Expr::Effect(vec![call + 1]);
                let completed = Expr::Constant(Value::string("Completed"));
                let has_returned = Expr::Compare(
                    CompareOp::Equal,
                    field(returned.clone(), "tag").into(),
                    completed.into(),
                );
                let summary =
                    Value::string(format!("the action `{action}` ended without a result"));
                vec![Statement::Branch(vec![
                    Arm {
                        guard: has_returned,
                        body: vec![complete(call, field(returned, "value"))],
                    },
                    Arm { guard: TRUE, body: fail_because(call, Expr::Constant(summary)) },
                ])]
            }
        }
    }
}
