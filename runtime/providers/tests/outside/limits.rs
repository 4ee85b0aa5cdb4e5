//! Rows that could exhaust a worker's memory are refused, by the name of a limit.

use crate::exec::shell;
use crate::files::Shelf;
use crate::{assert_fails, program, value};
use serde_json::json;
use whip_core::limits::{CELLS, NESTED_VALUES, ROW_VALUES, ROWS};
use whip_core::value::Value;
use whip_providers::facts::Facts;

fn facts_of(fields: &str) -> Facts {
    let program = program(&format!("class Row {{ {fields} }}"));
    Facts::new(&"Row".into(), &program.classes["Row"].fields)
}

#[test]
fn the_row_past_the_limit_is_refused() {
    let mut facts = Facts::default();
    (0..ROWS).for_each(|_| facts.push(&Value::Null).unwrap());
    let refusal = "past the limit of 1000000 rows; split the rows up";
    assert_eq!(facts.push(&Value::Null), Err(refusal.into()));
}

#[test]
fn absent_fields_and_nested_values_count_towards_the_limit() {
    let mut facts = facts_of("absent int?  list int[]  map map<string>");
    let row = Value::object([
        ("list", Value::Array(vec![Value::Int(0); 1_000_000 - 1 - 5 - (8 + 4 + 2)].into())),
        ("map", Value::object([("key", Value::string("text"))])),
    ]);
    (0..ROW_VALUES / 1_000_000).for_each(|_| facts.push(&row).unwrap());
    let refusal = facts.push(&Value::Object(Default::default())).unwrap_err();
    assert!(refusal.starts_with("past the limit of 8000000 values"), "{refusal}");
}

#[test]
fn a_row_of_too_many_arrays_and_objects_is_refused_before_it_is_built() {
    let list = |nested: usize| format!("[{}[]]", "[],".repeat(nested - 2));
    let row = |nested: usize| format!(r#"{{"s":"[{{\"[","other":{}}}"#, list(nested - 1));
    let (fits, past) = (row(NESTED_VALUES), row(NESTED_VALUES + 1));
    let shelf = Shelf::new("s string");
    assert_eq!(value(&shelf.import("json", format!("[{fits},{}]", row(3))))["admitted"], 2);
    let limit = "is past the limit of 250000 arrays and objects";
    assert_fails(shelf.import("json", format!("[{{}},{past}]")), &format!("item 2 {limit}"));
    assert_fails(shelf.import("json", &past), &format!("it {limit}"));
    assert_fails(shelf.import("jsonl", format!("\n{past}")), &format!("line 2 {limit}"));

    let half = list(NESTED_VALUES / 2 + 1);
    let sheet = Shelf::new("a int[][]  b int[][]").import("csv", format!("a;b\n{half};{half}"));
    assert_fails(sheet, &format!("row 2 {limit}"));

    for (key, how) in [("parse", json!(true)), ("each", json!("Job"))] {
        let parts = ["printf '[['; yes '{},' | head -n 250000"];
        assert_fails(shell("*", json!({"parts": parts, key: how})), limit);
    }
}

#[test]
fn a_row_of_too_many_scalars_is_refused_before_it_is_built() {
    let row = format!(r#"{{"other":[{}0]}}"#, "0,".repeat((2 << 20) + 1));
    assert_fails(Shelf::new("n int?").import("jsonl", row), "line 1 is past the limit of 16 MiB");
    let sheet = Shelf::new("n int").import("csv", format!("n\n1{}", ",".repeat(CELLS)));
    assert_fails(sheet, "row 2 is past the limit of 100000 cells");
}
