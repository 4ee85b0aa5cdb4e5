//! The markers of a region, and the IR that they stand for.

use super::{NULL, TRUE, complete, field};
use crate::metamorphic::tree::braces;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Arm, Await, CompareOp, Expr, Request, Rule, Site, Statement, Trigger};
use whip_core::value::Value;

const FALSE: Expr = Expr::Constant(Value::Bool(false));

/// The condition's text goes in as bytes, since a string cannot hold every character.
pub fn scope(name: &str, is_until: bool, condition: &str) -> String {
    let bytes: Vec<String> = condition.bytes().map(|byte| format!("\"{byte}\"")).collect();
    format!("exec \"\" requires [\"Zqregion_{is_until}\", {}] as {name}", bytes.join(", "))
}

pub fn is_in(source: &str) -> bool {
    source.contains("Zqregion")
}

/// The action keeps the value style, and brings the class of a lapse's fact.
pub fn declarations(number: usize) -> String {
    format!("\naction style_{number}() -> null {{ during true {{ return null }} on lapse {{}} }}\n")
}

pub fn end() -> String {
    super::cell("chain_ended")
}

fn mark(what: &str) -> String {
    format!("emit milestone \"{what}\"")
}

pub fn lapse() -> String {
    mark("Zqlapse")
}

pub fn quiet(scope: &str) -> String {
    format!("after {scope} cancelled {}", braces([mark("Zqquiet")]))
}

pub fn broken(scope: &str, lapse: &str) -> String {
    format!("after {scope} cancelled {lapse}")
}

pub fn exit(scope: &str, rest: Vec<String>) -> String {
    format!("after {scope} succeeds {}", braces([mark("Zqexit")].into_iter().chain(rest)))
}

fn is_mark(statement: Option<&Statement>, what: &str) -> bool {
    matches!(statement, Some(Statement::Record { fields, .. })
        if fields.first().is_some_and(|(_, name)| *name == Expr::Constant(Value::string(what))))
}

fn text(text: impl Into<Text>) -> Expr {
    Expr::Constant(Value::string(text))
}

fn state(site: Site) -> Expr {
    Expr::Effect(vec![site])
}

fn differs(left: Expr, right: Expr) -> Expr {
    Expr::Compare(CompareOp::NotEqual, left.into(), right.into())
}

fn only_if(guard: Expr, body: Vec<Statement>) -> Vec<Statement> {
    vec![Statement::Branch(vec![Arm { guard, body }])]
}

fn bodies(statement: &mut Statement) -> Vec<&mut Vec<Statement>> {
    match statement {
        Statement::Await(inner) => vec![&mut inner.body],
        Statement::Branch(arms) => arms.iter_mut().map(|arm| &mut arm.body).collect(),
        _ => vec![],
    }
}

pub(super) fn resolve(rule: &mut Rule) {
    resolve_in(&mut rule.body, &rule.name);
}

fn resolve_in(statements: &mut [Statement], rule: &Text) {
    statements.iter_mut().flat_map(bodies).for_each(|body| resolve_in(body, rule));
    for at in 0..statements.len() {
        if let [Statement::Request(scope), Statement::Branch(arms), later @ ..] =
            &mut statements[at..]
            && scope.requires.first().is_some_and(|it| it.starts_with("Zqregion"))
        {
            let mut region = Region { rule, scope, requests: vec![], blocks: 0 };
            region.enter(arms);
            if let [Statement::Await(exit)] = later {
                region.exit(exit);
            }
        }
    }
}

struct Region<'r> {
    rule: &'r Text,
    scope: &'r Request,
    /// Those of its body, and how many blocks that has.
    requests: Vec<Request>,
    blocks: u32,
}

fn is_cell(request: &Request) -> bool {
    request.requires.first().is_some_and(|it| &**it == "Zqcell")
}

impl Region<'_> {
    fn enter(&mut self, arms: &mut [Arm]) {
        let site = self.scope.site;
        let [entered, refused] = arms else { unreachable!("the template has two arms") };
        let [body @ .., Statement::Await(quiet), Statement::Await(broken)] = &mut entered.body[..]
        else {
            unreachable!("the template ends with two blocks")
        };
        self.guard(body);
        let sites = site + 1..site + 1 + self.requests.len() as Site;
        quiet.trigger = Trigger::Quiet { sites, blocks: quiet.block - self.blocks..quiet.block };
        quiet.body = vec![complete(site, TRUE)];
        broken.trigger = Trigger::Broken { site, condition: entered.guard.clone() };
        let cancels = self
            .requests
            .iter()
            .filter(|it| !is_cell(it))
            .map(|it| Statement::Cancel(vec![it.site]));
        broken
            .body
            .splice(..1, [complete(site, FALSE)].into_iter().chain(cancels).chain([self.fact()]));
        refused.body.splice(..1, [complete(site, FALSE), self.fact()]);
    }

    /// Makes each block run only if the region has not lapsed.
    fn guard(&mut self, statements: &mut [Statement]) {
        for statement in statements {
            bodies(statement).into_iter().for_each(|body| self.guard(body));
            match statement {
                Statement::Request(request) => self.requests.push(Request::clone(request)),
                Statement::Await(inner) => {
                    self.blocks += 1;
                    let is_live = differs(field(state(self.scope.site), "value"), FALSE);
                    inner.body = only_if(is_live, std::mem::take(&mut inner.body));
                }
                _ => {}
            }
        }
    }

    fn fact(&self) -> Statement {
        let choose = |key: Expr, options: Vec<(&str, Expr)>| {
            let options = options.into_iter().map(|(name, value)| (name.into(), value));
            Expr::Index(Expr::Object(options.collect()).into(), Expr::Template(vec![key]).into())
        };
        let (mut got, mut steps) = (vec![], vec![]);
        for request in self.requests.iter().filter(|it| !is_cell(it)) {
            let Some(name) = &request.binding else { continue };
            let name = Text::from(name.trim_start_matches("Zqthen_"));
            let (step, tag) = (state(request.site), field(state(request.site), "tag"));
            let value = field(step.clone(), "value");
            let value = if request.is(Kind::Tell) { field(value, "summary") } else { value };
            got.push((name.clone(), choose(tag.clone(), vec![("Completed", value)])));
            let status = field(step.clone(), "status");
            let requested = vec![("true", status), ("false", text("cancelled_by_lapse"))];
            let requested = choose(differs(tag, NULL), requested);
            steps.push((
                name,
                choose(
                    differs(step, NULL),
                    vec![("true", requested), ("false", text("not_requested"))],
                ),
            ));
        }
        let bytes = self.scope.requires[1..].iter().filter_map(|byte| byte.parse().ok());
        let fields = [
            ("rule", text(self.rule.clone())),
            ("condition", text(String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()))),
            ("until", if self.scope.requires[0].ends_with("true") { TRUE } else { FALSE }),
            ("got", Expr::Object(got)),
            ("steps", Expr::Object(steps)),
        ];
        let fields = fields.map(|(name, value)| (name.into(), value)).into();
        Statement::Record { class: "progression.region.lapsed".into(), fields }
    }

    fn exit(&self, exit: &mut Await) {
        if is_mark(exit.body.first(), "Zqexit") {
            let ended = self
                .requests
                .iter()
                .filter(|it| is_cell(it))
                .map(|it| differs(state(it.site), NULL));
            let exited = [field(state(self.scope.site), "value")].into_iter().chain(ended);
            exit.body = only_if(Expr::And(exited.collect()), exit.body.split_off(1));
        }
    }
}
