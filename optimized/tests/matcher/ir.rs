//! Builds IR by hand, over the classes `A`, `B` and `C`, each with one `json` field `k`.

use std::sync::Arc;
use whip_core::ir::{
    Agent, Await, BlockId, Class, CompareOp, Expr, Family, Field, IR_VERSION, Pattern, Predicate,
    Program, Query, Request, Resolve, Rule, Site, Source, Statement, Target, Trigger, Type,
};
use whip_core::value::Value;

pub const CLASSES: [&str; 3] = ["A", "B", "C"];

pub fn program_of(rules: Vec<Rule>) -> Program {
    let k = Field { name: "k".into(), ty: Type::Json, key: false, when: None };
    let class = |name: &str| (name.into(), Class { fields: vec![k.clone()] });
    let program = Program {
        ir_version: IR_VERSION,
        workflow: "Test".into(),
        service: true,
        classes: CLASSES.map(class).into(),
        enums: Default::default(),
        agents: [("helper".into(), Agent { capacity: 2, ..Agent::default() })].into(),
        inputs: vec![],
        outputs: vec![],
        failures: vec![],
        rules,
        assertions: vec![],
        resources: Default::default(),
        children: Default::default(),
    };
    program.validate().unwrap();
    program
}

pub fn rule(name: &str, classes: &[&str], guards: Vec<Expr>, body: Vec<Statement>) -> Rule {
    let patterns = classes.iter().map(|name| Pattern { fact: (*name).into(), binding: None });
    Rule {
        name: name.into(),
        table: false,
        tags: vec![],
        patterns: patterns.collect(),
        guards,
        body,
        lines: vec![],
    }
}

/// A program whose one rule, `r`, fires for each `A`.
pub fn for_each_a(body: Vec<Statement>) -> Arc<Program> {
    Arc::new(program_of(vec![rule("r", &["A"], vec![], body)]))
}

pub fn request(site: Site, change: impl FnOnce(&mut Request)) -> Statement {
    let mut request = Request {
        site,
        binding: Some("e".into()),
        kind: "work".into(),
        target: Target::None,
        input: Expr::Constant(Value::Null),
        output: Type::Json,
        family: Family { prefix: "work".into(), success: "done".into() },
        due: None,
        timeout_seconds: None,
        requires: vec![],
        internal: false,
        rows: None,
        marks: vec![],
    };
    change(&mut request);
    Statement::Request(request.into())
}

pub fn work(site: Site) -> Statement {
    request(site, |_| {})
}

pub fn scope(site: Site) -> Statement {
    request(site, |request| (request.internal, request.binding) = (true, None))
}

pub fn on(block: BlockId, trigger: Trigger, body: Vec<Statement>) -> Statement {
    Statement::Await(Await { block, trigger, body })
}

pub fn after(site: Site, predicate: Predicate) -> Trigger {
    Trigger::Outcome { sites: vec![site], predicate }
}

pub fn resolve(site: Site, fails: bool, value: Expr) -> Statement {
    Statement::Resolve(Resolve { site, fails, value })
}

pub fn record(class: &str, k: Expr) -> Statement {
    Statement::Record { class: class.into(), fields: vec![("k".into(), k)] }
}

pub fn int(value: i64) -> Expr {
    Expr::Constant(Value::Int(value))
}

pub fn text(value: &str) -> Expr {
    Expr::Constant(Value::string(value))
}

pub fn field(object: Expr, name: &str) -> Expr {
    Expr::Field(object.into(), name.into())
}

pub fn compare(left: Expr, op: CompareOp, right: Expr) -> Expr {
    Expr::Compare(op, left.into(), right.into())
}

/// The facts of a class whose `k` stands so to a value, or all of them.
pub fn count(class: &str, k: Option<(CompareOp, Expr)>) -> Expr {
    let filter = k.map(|(op, value)| compare(field(Expr::Row(0), "k"), op, value));
    Expr::Count(Query { source: Source::Facts(class.into()), filter }.into())
}

pub fn is_zero(count: Expr) -> Expr {
    compare(count, CompareOp::Equal, int(0))
}

/// The `k` of a pattern's fact.
pub fn k_of(pattern: usize) -> Expr {
    field(Expr::Fact(pattern), "k")
}
