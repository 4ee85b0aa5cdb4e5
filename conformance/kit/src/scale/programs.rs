//! The cases that need no schedule, and so run on binaries too.

use super::{ADDER, Made, ends_with_total, lines, table, totalled, triangle};
use serde_json::json;

pub fn chain(size: u64) -> Made {
    let source = format!(
        "workflow Scale

output result int

class Count {{ n int  sum int }}

table counts as Count [ {{ n 0  sum 0 }} ]

rule next when Count as c where c.n < {size} => {{
  done c -> record Count {{ n c.n + 1  sum c.sum + c.n + 1 }}
}}

rule finish when Count as c => {{ complete result c.sum }}
"
    );
    let about = format!("One step makes {size} firings, each on the fact of the one before.");
    let expect = json!({"terminal": triangle(size), "facts": {"Count": [{"n": size, "sum": triangle(size)}]}});
    (source, json!({"about": about, "rules": ["fire"], "expect": expect}))
}

pub fn refraction(size: u64) -> Made {
    let jobs = table("jobs", "Job", 1..=size);
    let source = totalled(&format!(
        "class Job {{ n int }}

{jobs}

rule note when Job as job => {{ record Item {{ n job.n }} }}"
    ));
    let about = format!("Each of {size} facts stays live, and fires once.");
    let expect = ends_with_total(size, triangle(size));
    (source, json!({"about": about, "rules": ["refract"], "expect": expect}))
}

pub fn content(size: u64) -> Made {
    let jobs = table("jobs", "Job", (1..=size).chain(1..=size));
    let echoes = table("echoes", "Echo", (1..=size).rev());
    let source = totalled(&format!(
        "class Job {{ n int }}
class Echo {{ n int }}

{jobs}

{echoes}

rule again when Echo as echo => {{ done echo -> record Job {{ n echo.n }} }}
rule take when Job as job => {{ done job -> record Item {{ n job.n }} }}"
    ));
    let about = format!("Each of {size} contents is recorded three times, and is one fact.");
    let expect = ends_with_total(size, triangle(size));
    (source, json!({"about": about, "rules": ["record-live"], "expect": expect}))
}

pub fn product(size: u64) -> Made {
    let jobs = table("jobs", "Job", 0..size);
    let source = totalled(&format!(
        "class Job {{ n int }}

{jobs}

rule pair when Job as a when Job as b => {{ record Item {{ n a.n * {size} + b.n + 1 }} }}"
    ));
    let pairs = size * size;
    let about = format!("A self-join of {size} facts fires on each of its {pairs} pairs once.");
    let expect = ends_with_total(pairs, triangle(pairs));
    (source, json!({"about": about, "rules": ["fire", "refract"], "expect": expect}))
}

pub fn join(size: u64) -> Made {
    let (left, right) =
        (table("lefts", "Left", 1..=size), table("rights", "Right", (1..=size).rev()));
    let source = totalled(&format!(
        "class Left {{ n int }}
class Right {{ n int }}

{left}

{right}

rule meet when Left as a when Right as b where a.n == b.n => {{
  done a
  done b -> record Item {{ n a.n * b.n }}
}}"
    ));
    let about = format!("Each of {size} facts finds its one partner among {size} others.");
    let sum_of_squares = size * (size + 1) * (2 * size + 1) / 6;
    let expect = ends_with_total(size, sum_of_squares);
    (source, json!({"about": about, "rules": ["fire", "consume"], "expect": expect}))
}

pub fn negation(size: u64) -> Made {
    let locks = table("locks", "Lock", 1..=size);
    let source = totalled(&format!(
        "class Lock {{ n int }}

{locks}

rule open when Total as total where total.items <= {size} and empty(Lock) => {{
  record Item {{ n total.sum }}
}}

rule unlock when Lock as lock => {{ done lock -> record Item {{ n count(Lock) }} }}"
    ));
    let about = format!("A count follows {size} facts down, and a negation opens after the last.");
    let expect = ends_with_total(size + 1, 2 * triangle(size));
    (source, json!({"about": about, "rules": ["query"], "expect": expect}))
}

pub fn aggregates(size: u64) -> Made {
    // The least and the greatest are the last two.
    let rows = table("rows", "Row", (2..size).chain([size, 1]));
    let source = format!(
        "workflow Scale

output result Sums

class Row {{ n int }}
class Sums {{ rows int  some int  total int  least int?  most int? }}

{rows}

rule fold when started => {{
  complete result {{
    rows count(Row)
    some count(Row where n > 2)
    total sum(n for Row)
    least min(n for Row)
    most max(n for Row)
  }}
}}
"
    );
    let about = format!("Queries and aggregates take in each of {size} facts.");
    let sums =
        json!({"rows": size, "some": size - 2, "total": triangle(size), "least": 1, "most": size});
    (source, json!({"about": about, "rules": ["aggregate"], "expect": {"terminal": sums}}))
}

pub fn collections(size: u64) -> Made {
    let list = |last| (1..size).chain([last]).map(|n| n.to_string()).collect::<Vec<_>>().join(", ");
    let (first, second) = (list(size), list(0));
    let entries = lines((1..=size).rev(), |n| format!("    k{n:07} {n}"));
    let source = format!(
        "workflow Scale

output result Seen

class List {{ items int[] }}
class Index {{ entries map<int> }}
class Seen {{ lists int  items int  same bool  entries int  last int?  text string }}

table lists as List [
  {{ items [{first}] }}
  {{ items [{second}] }}
  {{ items [{first}] }}
]

table indexes as Index [
  {{ entries {{
{entries}  }} }}
]

rule look when List as a when List as b when Index as index where {size} in a.items and 0 in b.items => {{
  complete result {{
    lists count(List)
    items count(a.items)
    same (a.items == b.items)
    entries count(index.entries)
    last index.entries[\"k{size:07}\"]
    text \"{{{{ index.entries }}}}\"
  }}
}}
"
    );
    let about =
        format!("Arrays of {size} items differ in the last, and a map of {size} is spelled.");
    let text = (1..=size).map(|n| format!("\"k{n:07}\":{n}")).collect::<Vec<_>>().join(",");
    let seen = json!({
        "lists": 2, "items": size, "same": false, "entries": size, "last": size,
        "text": format!("{{{text}}}"),
    });
    (source, json!({"about": about, "rules": ["collection"], "expect": {"terminal": seen}}))
}

pub fn rules(size: u64) -> Made {
    // Every later rule is ready too, and would skip some of the numbers.
    let rules = lines(1..=size, |n| {
        let next = format!("record Token {{ n {n}  sum t.sum + {n} }}");
        format!("rule r{n} when Token as t where t.n < {n} => {{ done t -> {next} }}")
    });
    let source = format!(
        "workflow Scale

output result int

class Token {{ n int  sum int }}

table tokens as Token [ {{ n 0  sum 0 }} ]

{rules}
rule finish when Token as t => {{ complete result t.sum }}
"
    );
    let about =
        format!("Of {size} rules that compete for one fact, the first ready one always wins.");
    (source, json!({"about": about, "rules": ["priority"], "expect": {"terminal": triangle(size)}}))
}

pub fn classes(size: u64) -> Made {
    let classes = lines(0..=size, |n| format!("class C{n} {{ n int }}"));
    // The rules are written backwards, so each firing wakes an earlier one.
    let rules = lines((1..=size).rev(), |n| {
        format!("rule r{n} when C{} as c => {{ done c -> record C{n} {{ n c.n + {n} }} }}", n - 1)
    });
    let first = table("first", "C0", [0]);
    let source = format!("@service\nworkflow Scale\n\n{classes}\n{first}\n\n{rules}");
    let about = format!("A fact is handed on through {size} classes, by as many rules.");
    let facts = json!({format!("C{size}"): [{"n": triangle(size)}]});
    (source, json!({"about": about, "rules": ["fire"], "expect": {"facts": facts}}))
}

/// A workflow that has the adder and an agent, and ends when `size` items have been added.
fn with_agent(size: u64, capacity: u64, own: &str) -> String {
    format!(
        "workflow Scale

output result Total

agent worker {{ provider fixture  capacity {capacity} }}

{ADDER}

{own}

rule finish when Total as total where total.items >= {size} => {{ complete result from total {{ }} }}
"
    )
}

fn after_turns(size: u64, sum: u64) -> serde_json::Value {
    let mut expect = ends_with_total(size, sum);
    expect["effects"] = json!({"agent.tell completed": size});
    expect
}

pub fn turns(size: u64) -> Made {
    let jobs = table("jobs", "Job", 1..=size);
    let own = format!(
        "class Job {{ n int }}

{jobs}

rule send when Job as job => {{
  done job
  tell worker as turn \"work\"
  after turn succeeds {{ record Item {{ n job.n }} }}
}}"
    );
    let about = format!("{size} firings are open at once, and each continues with its own fact.");
    let expect = after_turns(size, triangle(size));
    let description = json!({"about": about, "rules": ["continue"], "expect": expect});
    (with_agent(size, size, &own), description)
}

pub fn capacity(size: u64) -> Made {
    // At least two rounds are needed, whatever the size.
    let capacity = (size / 4).max(1);
    let jobs = table("jobs", "Job", 1..=size);
    let own = format!(
        "class Job {{ n int }}
class Crowded {{ }}

{jobs}

rule watch when started where count(effect kind agent.tell where status == queued) > {capacity} => {{
  record Crowded {{ }}
}}

rule send when Job as job when worker is available => {{
  done job
  tell worker as turn \"work\"
  after turn succeeds {{ record Item {{ n job.n }} }}
}}"
    );
    let about = format!("An agent takes {size} turns, and never has more than {capacity} queued.");
    let mut expect = after_turns(size, triangle(size));
    expect["facts"] = json!({"Total": [expect["terminal"]]});
    let description = json!({"about": about, "rules": ["available"], "expect": expect});
    (with_agent(size, capacity, &own), description)
}

pub fn sites(size: u64) -> Made {
    let sites = lines(1..=size, |n| {
        format!(
            "  tell worker as t{n} \"work\"\n  after t{n} succeeds {{ record Item {{ n {n} }} }}"
        )
    });
    let about = format!("One firing requests {size} effects, and each has a block of its own.");
    let expect = after_turns(size, triangle(size));
    let source = with_agent(size, size, &format!("rule send when started => {{\n{sites}}}"));
    (source, json!({"about": about, "rules": ["request", "continue"], "expect": expect}))
}
