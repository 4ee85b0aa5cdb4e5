//! The requests and resources that providers get, as `docs/implementer/effects.md` states them.

use crate::lowering::show;
use crate::{RESOURCES, items, parent, program, shared};
use serde_json::json;
use whip_core::ir::{Request, Target};

fn last_request(statements: &str) -> Request {
    program(&shared(statements)).rules[0].requests().last().unwrap().clone()
}

#[test]
fn each_effect_has_its_kind_target_and_input() {
    let hold = "acquire gate for x.n until ttl as h";
    let filed = r#"then i <- file issue into jobs { title "a" }"#;
    for (source, expected) in [
        (
            r#"file item into jobs { title x.s labels ["a"] }"#,
            r#"tracker.file jobs {title:$0.s labels:["a"]}"#,
        ),
        (
            &format!("{filed} claim i ttl 1m"),
            r#"tracker.claim - {id:outcome1.value.id ttl:{"$duration":"PT60S"}}"#,
        ),
        (&format!("{filed} claim i as c release c"), "tracker.release - {id:outcome1.value.id}"),
        (
            &format!("{filed} finish i {{ summary x.s }}"),
            "tracker.finish - {id:outcome1.value.id summary:$0.s}",
        ),
        (hold, "lease.acquire gate {key:$0.n}"),
        (
            &format!("{hold} renew h until 1m"),
            r#"lease.renew gate {key:$0.n ttl:{"$duration":"PT60S"}}"#,
        ),
        (&format!("{hold} release h"), "lease.release gate {key:$0.n}"),
        (
            "timer 1s as w after w succeeds as v { acquire gate for v.status until ttl as h } release h",
            "lease.release gate {key:Effect().value.key}",
        ),
        (
            &format!(
                "{filed} case x.b {{ true => {{ claim i as c }} false => {{ claim i as c }} }} renew c"
            ),
            "tracker.renew - {id:Effect().value.id}",
        ),
        (
            "consume tokens for x.s amount x.n as c after c ok { } after c over { }",
            "counter.consume tokens {key:$0.s amount:Fit<int>($0.n)}",
        ),
        ("append Num { n x.n } to diary", "ledger.append diary {entry:Fit<Num>({n:$0.n})}"),
        (
            "emit signal bell.rang to x.s { n x.n }",
            "signal.emit bell.rang {instance:$0.s payload:Fit<bell.rang>({n:$0.n})}",
        ),
        (
            "send via desk { text x.s }",
            r#"capability.call messaging.send {channel:"desk" text:$0.s}"#,
        ),
        ("call maps.find for x", "capability.call maps.find {record:$0}"),
        (
            r#"exec "a {{ x.n }}" -> each Num"#,
            r#"exec.command - {command:Template("a " $0.n) parts:Array("a " Template($0.n) "") each:"Num" parse:false}"#,
        ),
        ("exec tidy with x -> Num", "exec.command tidy {stdin:$0 parse:true}"),
        (
            "write text to shelf at x.s { body x.s mode create } as w",
            r#"file.write shelf {path:$0.s format:"text" body:$0.s mode:"create"}"#,
        ),
        (
            "write text to shelf at x.s { body x.num mode create } as w",
            r#"file.write shelf {path:$0.s format:"text" body:Template($0.num) mode:"create"}"#,
        ),
        (
            "import csv Num from shelf at x.s as i",
            r#"file.import shelf {path:$0.s format:"csv" class:"Num"}"#,
        ),
    ] {
        let Request { kind, target, input, .. } = last_request(source);
        let target = if let Target::Named(name) = target { name } else { "-".into() };
        assert_eq!(format!("{kind} {target} {}", show(&input)), expected);
    }
}

#[test]
fn only_a_command_on_one_line_has_escapes() {
    let command = |text: &str| show(&last_request(&format!("exec {text}")).input);
    assert_eq!(command(r#""a \"b\" \\ \\\" \n""#), command(r#""""a "b" \ \" \n""""#));
    assert_ne!(command(r#""""a \"b\" c""""#), command(r#""""a "b" c""""#));
}

#[test]
fn a_constant_in_a_command_is_still_a_value() {
    let source = items(
        r#"use std.script action run(s string) { exec "echo {{ s }}" } rule r => { run("; rm") }"#,
    );
    let input = show(&program(&source).rules[0].requests().next().unwrap().input);
    assert!(input.contains(r#"parts:Array("echo " Template("; rm") "")"#), "{input}");
}

#[test]
fn rows_marks_skills_and_grants_reach_the_request() {
    let export =
        last_request(r#"export csv Num to shelf at "a" { where n > x.n mode create } as e"#);
    assert_eq!(show(&export.rows.unwrap()), "Count<Num>(Greater(row0.n $0.n))");
    let marks = last_request(r#"coerce rate("a") endorsed declassified"#).marks;
    assert_eq!(marks, ["declassified".into(), "endorsed".into()]);
    let tell = last_request(r#"tell ann skills ["s"] with access to shelf { read ["a/*"] } "p""#);
    let grants = r#"[{"globs":["a/*"],"operation":"read","resource":"shelf"}]"#;
    assert_eq!(show(&tell.input), format!(r#"{{"grants":{grants},"prompt":"p","skills":["s"]}}"#));
}

#[test]
fn declarations_become_resources() {
    let source = r#"rule r when jobs has ready issue as i => { } tracker unwatched
        source clock as c { every friday at 17:05 missed coalesce observe as o emit bell.rang { n o.missed_count s "{{ o.occurrence_id }}" } }"#;
    let resources = serde_json::to_value(program(&(items(source) + RESOURCES)).resources).unwrap();
    let schedule = json!({"at": {"hour": 17, "minute": 5, "weekdays": [5]}});
    for (pointer, expected) in [
        ("/watched_trackers", json!(["jobs"])),
        ("/leases/gate", json!({"shared": false, "slots": 1, "ttl_seconds": 300})),
        (
            "/counters/tokens",
            json!({"shared": true, "cap": 10, "reset": "daily", "timezone": "Europe/Paris"}),
        ),
        (
            "/ledgers/diary",
            json!({"shared": false, "partition_by": "n", "retain_seconds": 604_800}),
        ),
        ("/channels/desk/provider", json!("local")),
        ("/file_stores/vault", json!({"root": "vault", "read": null, "write": []})),
        ("/sources/c/watches/clock/schedule", schedule),
        ("/sources/c/fields/1/1", json!([{"observed": "occurrence_id"}, {"constant": ""}])),
    ] {
        assert_eq!(resources.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_program_holds_every_workflow_that_it_reaches() {
    let middle = r#"workflow Mid() -> int { rule r => { invoke Kid { job { n 1 } hint { text "a" } } complete result 1 } }
                    @service workflow Aside { }"#;
    let children = program(&(parent("rule r => { invoke Mid }") + middle)).children;
    assert_eq!(children.keys().map(|name| &**name).collect::<Vec<_>>(), ["Kid", "Mid"]);
    assert!(children["Mid"].children.is_empty());
}

#[test]
fn a_program_holds_the_tools_of_its_agents_with_their_descriptions() {
    let tool = r#"@tool description "Gives one" workflow One() -> int { rule r => { complete result 1 } }"#;
    let children = program(&(parent("agent a { tools [One] }") + tool)).children;
    assert_eq!(children["One"].resources.tool_description.as_deref(), Some("Gives one"));
}

#[test]
fn a_source_has_its_schedule_and_the_parts_of_each_field() {
    let source = |clauses: &str, fields: &str| {
        let source = items(&format!(
            "use std.ingress signal a.b {{ s string? at time? }}
             source clock as c {{ {clauses} observe as o emit a.b {{ {fields} }} }}"
        ));
        serde_json::to_value(&program(&source).resources.sources["c"]).unwrap()
    };
    let at = |days: &[u8]| json!({"at": {"hour": 23, "minute": 59, "weekdays": days}});
    for (clauses, schedule, missed) in [
        ("at 23:59", at(&[]), json!("skip")),
        ("every day at 23:59 missed skip", at(&[1, 2, 3, 4, 5, 6, 7]), json!("skip")),
        ("every weekday at 23:59 missed coalesce", at(&[1, 2, 3, 4, 5]), json!("coalesce")),
        (
            "every 2h missed catch_up limit 3",
            json!({"every": {"seconds": 7_200}}),
            json!({"catch_up": {"limit": 3}}),
        ),
    ] {
        let clock = &source(clauses, "")["watches"]["clock"];
        assert_eq!((&clock["schedule"], &clock["missed"]), (&schedule, &missed), "{clauses}");
    }
    let (seen, id) = (json!({"observed": "observed_at"}), json!({"observed": "occurrence_id"}));
    for (field, parts) in [
        ("at o.observed_at", json!([seen])),
        ("s o.observed_at", json!([seen, {"constant": ""}])),
        ("s o.occurrence_id", json!([id])),
        ("s o.schedule_name", json!([{"constant": "c"}])),
        ("s \"a{{ o.occurrence_id }}\"", json!([{"constant": "a"}, id])),
    ] {
        assert_eq!(source("at 9:00", field)["fields"][0][1], parts, "{field}");
    }
}

#[test]
fn an_agent_has_its_settings_and_the_provider_of_its_header() {
    let program = program(&items(
        "harness h: codex agent a using h { settings user returns Note requires [turn.steer] }
         agent b delegated to pi { profile \"p\" capacity 2 skills [\"s\"] } agent c { provider claude }",
    ));
    let shown = |name: &str| {
        let it = &program.agents[name];
        let lists = [&it.skills, &it.requires].map(|list| list.join(","));
        format!("{} {} {} {lists:?} {:?}", it.provider, it.profile, it.capacity, it.options)
    };
    let options = r#"{"harness": "h", "returns": "Note", "settings": "user"}"#;
    assert_eq!(shown("a"), format!(r#"codex no-repo 1 ["", "turn.steer"] {options}"#));
    assert_eq!(shown("b"), r#"pi p 2 ["s", ""] {"delegated": "pi"}"#);
    assert_eq!(shown("c"), r#"claude no-repo 1 ["", ""] {}"#);
}
