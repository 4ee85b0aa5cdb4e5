use crate::files::Shelf;
use crate::{assert_fails, facts};
use serde_json::json;

const FIELDS: &str = "name string  n int  ok bool  price float?";
const CLEAN: &str = "name,n,ok,price\n\"a, \"\"b\"\"\nc\",2,true,1.5\n007,-3,false,\n";

#[test]
fn a_sheet_as_it_is_really_saved_reads_as_the_clean_one() {
    let rows = json!([
        {"name": "a, \"b\"\nc", "n": 2, "ok": true, "price": 1.5},
        {"name": "007", "n": -3, "ok": false},
    ]);
    for saved in [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("name,n,ok", " Name , N,OK"),
        CLEAN.replace("true", "TRUE").replace(",2,", ", 2 ,"),
        CLEAN.replace("false,\n", "false"),
        CLEAN.replace("price\n", "price,note,\n"),
        CLEAN.replace(",2,", ",2.0,"),
        format!(",,,\n{CLEAN},,,\n  \n\n"),
    ] {
        assert_eq!(facts(&Shelf::new(FIELDS).import("csv", &saved)), rows, "{saved:?}");
    }
}

#[test]
fn a_sheet_that_cannot_be_read_fails_with_its_cause() {
    let shelf = Shelf::new(FIELDS);
    for (saved, cause) in [
        ("name;n;ok\na;1;true\n".into(), "not separated by commas"),
        (format!("Stock list,,,\n{CLEAN}"), "no title above it"),
        (
            CLEAN.replace("-3", "banana"),
            "row 3, column `n`: expected int, such as 1234, found `banana`",
        ),
        (CLEAN.replace("1.5", "1,5"), "row 2 has more cells"),
        (CLEAN.replace("price", "n"), "the column `n` twice"),
        ("n,ok,name\n1,true,\"a\n2,true,b\n".into(), "row 2 has a quote that is never closed"),
        (String::new(), "it is empty"),
    ] {
        assert_fails(shelf.import("csv", saved), cause);
    }
    assert_fails(shelf.import("csv", b"name,n,ok\ncaf\xe9,1,true\n"), "line 2 is not UTF-8");
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_comes_back_unchanged() {
    let shelf = Shelf::new("text string  n int");
    let texts =
        ["=1+1", "+1", "-x", "@a", "\t=1", " =1", "'=1", "''+", "'tis", "a\r\nb", " a ", ""];
    let rows = texts.iter().map(|text| json!({"text": text, "n": -1})).collect();
    let saved = shelf.export("csv", "create", &rows);
    assert!(
        saved.starts_with("text,n\n'=1+1,-1\n'+1,-1\n'-x,-1\n'@a,-1\n'\t=1,-1\n' =1,-1\n"),
        "{saved}"
    );
    assert_eq!(facts(&shelf.import("csv", saved)), rows);
}
