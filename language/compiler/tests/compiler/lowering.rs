//! The IR that each construct becomes.

use crate::{body, guard, items, program};
use whip_core::ir::{Expr, Request, Source, Statement, Target, Trigger};

/// An expression in prefix notation. `$0` is a fact, `row0` a row and `outcome1` an outcome.
pub fn show(expr: &Expr) -> String {
    let head = match expr {
        Expr::Constant(value) => return serde_json::to_string(value).unwrap(),
        Expr::Fact(position) => return format!("${position}"),
        Expr::Row(level) => return format!("row{level}"),
        Expr::Outcome(block) => return format!("outcome{block}"),
        Expr::Field(holder, name) => return format!("{}.{name}", show(holder)),
        Expr::Object(fields) => return show_fields(fields),
        Expr::Arithmetic(op, ..) => format!("{op:?}"),
        Expr::Compare(op, ..) => format!("{op:?}"),
        Expr::Fit(_, ty) => format!("Fit<{ty}>"),
        Expr::Count(query) => match &query.source {
            Source::Facts(name) | Source::Effects(name) => format!("Count<{name}>"),
        },
        other => format!("{other:?}").split('(').next().unwrap().into(),
    };
    format!("{head}({})", joined(expr.operands(), show))
}

fn show_fields(fields: &[(whip_core::Text, Expr)]) -> String {
    format!("{{{}}}", joined(fields, |(name, value)| format!("{name}:{}", show(value))))
}

fn joined<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(" ")
}

fn show_block(block: &[Statement]) -> String {
    joined(block, |statement| match statement {
        Statement::Record { class, fields } => format!("{class}{}", show_fields(fields)),
        Statement::Resolve(resolve) => format!("resolve #{}", resolve.site),
        Statement::Consume(position) => format!("consume{position}"),
        Statement::Request(request) => format!("request{}", request.site),
        Statement::Cancel(sites) => format!("cancel{sites:?}"),
        Statement::Await(inner) => match &inner.trigger {
            Trigger::Outcome { sites, predicate } => {
                format!("{predicate:?}{sites:?}<{}>", show_block(&inner.body))
            }
            Trigger::Notice { sites, name } => format!("{sites:?} reaches {name}"),
            Trigger::Quiet { sites, blocks } => format!("quiet {sites:?} {blocks:?}"),
            Trigger::Broken { site, .. } => format!("broken #{site}"),
            Trigger::UnhandledFailure => format!("Unhandled<{}>", show_block(&inner.body)),
        },
        Statement::Branch(arms) => {
            joined(arms, |arm| format!("{}=><{}>", show(&arm.guard), show_block(&arm.body)))
        }
        Statement::Terminal { ending, name, payload } => {
            format!("{ending:?} {name} {}", show(payload))
        }
    })
}

fn request(statement: &str) -> Request {
    program(&body(statement)).rules[0].requests().next().unwrap().clone()
}

#[test]
fn expressions() {
    for (source, expected) in [
        ("9 - 4 - 3 * 2 == x.n", "Equal(Subtract(Subtract(9 4) Multiply(3 2)) $0.n)"),
        ("x.b or x.b and true or (false or x.b)", "Or($0.b And($0.b true) false $0.b)"),
        ("not x.n == 1 and !x.b == true", "And(Not(Equal($0.n 1)) Equal(Not($0.b) true))"),
        ("x.n not in [1, 2]", "Not(In($0.n [1,2]))"),
        ("exists x.alias", "NotEqual($0.alias null)"),
        ("empty(x.tags)", "Equal(Length($0.tags) 0)"),
        ("empty(Num)", "Equal(Count<Num>() 0)"),
        ("x.shape != Square", r#"NotEqual($0.shape.variant "Square")"#),
        ("Dot == x.shape", r#"Equal("Dot" $0.shape)"#),
        ("x.tone == x.s", "Equal($0.tone $0.s)"),
        ("x.shape == x.shape", "Equal($0.shape $0.shape)"),
        ("x.shape == \"{{ x.n }}\"", "Equal($0.shape Template($0.n))"),
        ("x.tone in x.tags", "In($0.tone $0.tags)"),
        ("x.shape in [x.s]", "In($0.shape Array($0.s))"),
        (
            "x.s != x.shape",
            "Not(Or(Equal($0.shape $0.s) And(NotEqual($0.shape.variant null) Equal($0.shape.variant $0.s))))",
        ),
        (
            "x.shape in x.tags",
            "Or(In($0.shape $0.tags) And(NotEqual($0.shape.variant null) In($0.shape.variant $0.tags)))",
        ),
        (
            "exists(Row where count(Num where n == digits + x.n) > n)",
            "Greater(Count<Row>(Greater(Count<Num>(Equal(row1.n Add(row0.digits $0.n))) row0.n)) 0)",
        ),
        (
            "empty(effect kind timer.wait where status == queued)",
            r#"Equal(Count<timer.wait>(Equal(row0.status "queued")) 0)"#,
        ),
        (r#""2030-01-01T00:00:00Z" < x.at"#, r#"Less({"$time":"2030-01-01T00:00:00Z"} $0.at)"#),
        (
            r#"x.span in [90m, "P1D"]"#,
            r#"In($0.span [{"$duration":"PT5400S"},{"$duration":"P1D"}])"#,
        ),
        ("x.shape == Dot", r#"Equal($0.shape "Dot")"#),
        ("Square != x.shape", r#"NotEqual($0.shape.variant "Square")"#),
        (
            "x.shape in [Square]",
            r#"Or(In($0.shape ["Square"]) And(NotEqual($0.shape.variant null) In($0.shape.variant ["Square"])))"#,
        ),
        (
            r#"x.s == "{{x.n}}{{{ x.b }}} {{ '{{' }} y }} {{ 1 + 1 }}\n""#,
            r#"Equal($0.s Template($0.n "{" $0.b "} {{ y }} {{ 1 + 1 }}\\n"))"#,
        ),
    ] {
        assert_eq!(show(&program(&guard(source)).rules[0].guards[0]), expected);
    }
}

#[test]
fn statements() {
    for (source, expected) in [
        ("done x -> record Slim from x { s \"a\" }", r#"consume0 Slim{n:$0.n s:"a"}"#),
        ("record Slim from x { n\ns }", "Slim{n:$0.n s:$0.s}"),
        (
            "record Any { shape Square { side x.n } tone Warm }",
            r#"Any{shape:{variant:"Square" side:$0.n} tone:"Warm"}"#,
        ),
        (
            "case x.shape { Square as s where s.side > 1 => { } _ => { } }",
            r#"And(Equal($0.shape.variant "Square") Greater($0.shape.side 1))=><> true=><>"#,
        ),
        (
            "case x.level { Some v => { record Num { n v } } None => { } }",
            "NotEqual($0.level null)=><Num{n:$0.level}> Equal($0.level null)=><>",
        ),
        (
            r#"then a <- prompt "p" then b <- coerce rate(a) record Slim { n b.n s a }"#,
            "request0 Succeeds[0]<request1 Succeeds[1]<Slim{n:outcome2.value.n s:outcome1.value}>>",
        ),
        (
            r#"prompt "p" as p after p completes as c { record Note { text c.text } record Note { text "{{ c }}" } }"#,
            "request0 Completes[0]<Note{text:outcome1.summary} Note{text:Template({tag:outcome1.tag \
             status:outcome1.status summary:outcome1.summary text:outcome1.summary})}>",
        ),
        (
            r#"prompt "p" as p after p completes { case p { Failed as f => { record Note { text f.reason } } _ => { } } }"#,
            r#"request0 Completes[0]<Equal(outcome1.tag "Failed")=><Note{text:outcome1.value.reason}> true=><>>"#,
        ),
        (
            r#"then t <- tell ann "a" on failure as f { record Note { text f.summary } } record Note { text t }"#,
            r#"request0 Succeeds[0]<Note{text:outcome1.value.summary}> Unhandled<Note{text:Template("rule progression failed with 1 unrecovered cause")}>"#,
        ),
        (
            "timer 1s as t case x.tone { Warm => { timer 2s as t cancel t } Cold => { cancel t timer 3s as t } } cancel t",
            r#"request0 Equal($0.tone "Warm")=><request1 cancel[1]> Equal($0.tone "Cold")=><cancel[0] request2> cancel[1, 2]"#,
        ),
    ] {
        assert_eq!(show_block(&program(&body(source)).rules[0].body), expected);
    }
}

#[test]
fn clauses() {
    let source = "rule r when started when Row as x where x.b when x.who is available \
                  when worker completed turn when ann completed turn as t => { done t }";
    let rule = &program(&items(source)).rules[0];
    let facts = joined(&rule.patterns, |pattern| pattern.fact.to_string());
    assert_eq!(facts, "Row agent.turn.completed agent.turn.completed");
    assert_eq!(joined(&rule.guards, show), r#"$0.b Available($0.who) Equal($2.agent "ann")"#);
    assert_eq!(rule.body, []);
}

#[test]
fn tables_come_first() {
    let program = program(&items("rule t => { } table t as Num [ { n 1 } { n 2 } ]"));
    assert_eq!(
        joined(&program.rules, |rule| format!("{}:{}", rule.name, rule.table)),
        "table.t:true t:false"
    );
    assert_eq!(show_block(&program.rules[0].body), "Num{n:1} Num{n:2}");
}

#[test]
fn requests() {
    for (source, input, output, family) in [
        (
            "tell ann \"\"\"application/json\n\n  {{ x.n }}\n    # kept\n  \"\"\"",
            r#"{prompt:Template($0.n "\n    # kept") content_type:"application/json"}"#,
            "null",
            "agent.tell agent.turn.completed",
        ),
        (
            "tell ann \"\"\"two words\nmore\"\"\"",
            r#"{"prompt":"two words\nmore"}"#,
            "null",
            "agent.tell agent.turn.completed",
        ),
        (
            "coerce rate(x.s)",
            r#"{form:"coerce" function_name:"rate" arguments:{arg0:Fit<string>($0.s)} prompt:Template("Rate " Fit<string>($0.s))}"#,
            "Num",
            "schema.coerce schema.coerce.succeeded",
        ),
        (
            r#"decide "{{ ctx.output_format }}" -> { shape Shape }"#,
            r#"{"form":"decide","prompt":"Answer with one JSON value of the type decide#go#0.\ndecide#go#0 is { \"shape\": Shape }\nShape is { \"variant\": \"Square\", \"side\": int } | \"Dot\""}"#,
            "decide#go#0",
            "schema.coerce schema.coerce.succeeded",
        ),
        (
            r#"prompt "p" using fixture as p"#,
            r#"{"form":"prompt","prompt":"p","provider":"fixture"}"#,
            "string",
            "schema.coerce schema.coerce.succeeded",
        ),
        ("timer until x.at as t", "{until:$0.at}", "timer#result", "timer.wait timer.fired"),
    ] {
        let request = request(source);
        assert_eq!(show(&request.input), input);
        assert_eq!(request.output.to_string(), output);
        assert_eq!(
            format!("{} {}.{}", request.kind, request.family.prefix, request.family.success),
            family
        );
    }
}

#[test]
fn modifiers_and_targets() {
    let turn = request(r#"tell ann requires ["read"] "a" timeout 2m as t"#);
    assert_eq!((turn.binding.as_deref(), turn.timeout_seconds), (Some("t"), Some(120)));
    assert_eq!(turn.requires, ["read".into()]);
    assert!(matches!(&turn.target, Target::Agent(agent) if show(agent) == r#""ann""#));
    assert_eq!(request("coerce rate(x.s)").target, Target::Named("rate".into()));
    assert_eq!(
        show(&request("timer 1d as t timeout 1s").due.unwrap()),
        r#"{"$duration":"PT86400S"}"#
    );
}

#[test]
fn declarations() {
    let program = program(
        r#"workflow W(n: int) -> bool
           failure why { a null | "x" | "y"? b AgentRef<c>[] }
           harness h: codex agent c agent d using h
           rule r => { fail why { b [c] } }
           assert count(AgentTurn) == 0 # remark"#,
    );
    let classes: Vec<&str> = program.classes.keys().map(|name| &**name).collect();
    assert_eq!(classes, ["AgentTurn", "failure#why"]);
    let fields = joined(&program.classes["failure#why"].fields, |field| {
        format!("{}:{}", field.name, field.ty)
    });
    assert_eq!(fields, r#"a:"x" | "y" | null b:"c"[]"#);
    let contracts = program.inputs.iter().chain(&program.outputs).chain(&program.failures);
    assert_eq!(
        joined(contracts, |contract| format!("{}:{}", contract.name, contract.ty)),
        "n:int result:bool why:failure#why"
    );
    let agents = joined(program.agents.values(), |agent| {
        format!("{}/{}/{}", agent.provider, agent.profile, agent.capacity)
    });
    assert_eq!(agents, "owned/no-repo/1 codex/no-repo/1");
    assert_eq!(show_block(&program.rules[0].body), r#"Fail why {"b":["c"]}"#);
    assert_eq!(&*program.assertions[0].text, "count(AgentTurn) == 0");
}

#[test]
fn a_variant_in_a_map_is_compared_by_name_unless_its_key_is_computed() {
    for (key, is_by_name) in [("x.s", true), ("\"{{ x.n }}\"", false), ("min(s for Row)", false)] {
        let source = items(&format!(
            "input m map<Shape> rule r when Row as x where m[{key}] == x.s => {{ }}"
        ));
        assert_eq!(show(&program(&source).rules[0].guards[0]).starts_with("Or("), is_by_name);
    }
}
