//! The cases that consist of thousands of kernel commands.

use super::{ADDER, Made, table, triangle};
use serde_json::{Value as Json, json};

const NOTE: &str = "class Job { n int }

@external
rule note when Job as job => { record Item { n job.n } }";

fn service(own: &str) -> String {
    format!("@service\nworkflow Scale\n\n{ADDER}\n\n{own}\n")
}

fn start() -> Json {
    json!({"command": "start", "instance": "i", "version": "v", "input": {}})
}

fn step(now: u64) -> Json {
    json!({"command": "step", "now": now, "limit": 1_000_000})
}

fn admit(key: u64, n: u64) -> Json {
    json!({"command": "admit", "class": "Job", "value": {"n": n}, "key": format!("k{key}")})
}

fn withdraw(key: u64) -> Json {
    json!({"command": "withdraw", "key": format!("k{key}")})
}

/// The facts of a [`service`] that has added up 1 to `size`, and has these jobs.
fn facts(size: u64, jobs: impl IntoIterator<Item = u64>) -> Json {
    let jobs: Vec<Json> = jobs.into_iter().map(|n| json!({"n": n})).collect();
    json!({"Total": [{"items": size, "sum": triangle(size)}], "Job": jobs})
}

pub fn admissions(size: u64) -> Made {
    let mut schedule = vec![start()];
    schedule.extend((1..=size).map(|key| admit(key, key)));
    schedule.push(step(0));
    // The oldest keys are the first that a bounded memory forgets.
    schedule.extend([1, size / 2, size].map(|key| admit(key, 0)));
    schedule.extend([withdraw(1), withdraw(size), admit(1, size + 1), step(0)]);
    let about =
        format!("After {size} admissions the first key is known, and keeps its fired tuple.");
    let expect = json!({"facts": facts(size, (2..size).chain([size + 1]))});
    let rules = ["admit-repeat", "readmit"];
    (service(NOTE), json!({"about": about, "rules": rules, "schedule": schedule, "expect": expect}))
}

pub fn restores(size: u64) -> Made {
    let (half, restore) = (size / 2, json!({"command": "restore", "cut": "all"}));
    let mut schedule = vec![start()];
    schedule.extend((1..=half).map(|key| admit(key, key)));
    schedule.push(step(0));
    schedule.extend((half + 1..=size).map(|key| admit(key, key)));
    schedule.push(json!({"command": "checkpoint", "cut": "all"}));
    for _ in 0..2 {
        schedule.extend([withdraw(1), withdraw(size), step(0), restore.clone()]);
    }
    schedule.extend([admit(1, 0), admit(size, 0), step(0)]);
    let about = format!("A cut keeps {size} facts and keys, and knows the half that has fired.");
    let expect = json!({"facts": facts(size, 1..=size)});
    let description =
        json!({"about": about, "rules": ["restore"], "schedule": schedule, "expect": expect});
    (service(NOTE), description)
}

pub fn deadlines(size: u64) -> Made {
    let (soon, late) = (table("soon", "Soon", 1..=size), table("late", "Late", 1..=size / 8));
    let source = service(&format!(
        "class Soon {{ n int }}
class Late {{ n int }}

agent worker {{ provider fixture }}

{soon}

{late}

rule wait when Late as job => {{
  done job
  tell worker timeout 2s \"work\"
}}

rule send when Soon as job => {{
  done job
  tell worker as turn timeout 1s \"work\"
  after turn times out {{ record Item {{ n job.n }} }}
}}"
    ));
    let schedule = [start(), step(0), json!({"command": "tick", "now": 1000}), step(1000)];
    let about =
        format!("One tick times out {size} effects, and spares the older ones with more time.");
    let effects = json!({"agent.tell timed_out": size, "agent.tell queued": size / 8});
    let expect = json!({"facts": facts(size, []), "effects": effects});
    (source, json!({"about": about, "rules": ["deadline"], "schedule": schedule, "expect": expect}))
}
