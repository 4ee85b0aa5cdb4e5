use crate::files::Shelf;
use crate::{assert_fails, facts};
use serde_json::{Value as Json, json};

const FIELDS: &str = "name string  n int  ok bool  unit_price float?";
const CLEAN: &str = "name,n,ok,unit_price\n\"a, \"\"b\"\"\nc\",2,true,1.5\n007,-3,false,\n";

/// `CLEAN` with something else between its cells, and at the end of its rows.
fn saved_with(separator: &str, line_end: &str) -> String {
    let outside = |(at, part): (usize, &str)| match at % 2 {
        0 => part.replace(',', separator).replace('\n', line_end),
        _ => part.into(),
    };
    CLEAN.split('"').enumerate().map(outside).collect::<Vec<_>>().join("\"")
}

#[test]
fn a_sheet_as_it_is_really_saved_reads_as_the_clean_one() {
    let rows = json!([
        {"name": "a, \"b\"\nc", "n": 2, "ok": true, "unit_price": 1.5},
        {"name": "007", "n": -3, "ok": false},
    ]);
    for saved in [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        saved_with(",", "\r\n"),
        saved_with(",", "\r"),
        saved_with(";", "\r\n"),
        saved_with(";", "\n").replace("1.5", "1,5"),
        saved_with("\t", "\n"),
        saved_with(" | ", "\n"),
        saved_with(", ", " \n "),
        saved_with(",", ",\n"),
        saved_with(",", ",\n").replacen(",\n", "\n", 1),
        format!("sep=^\r\n{}", saved_with("^", "\r\n")),
        format!("\"sep=;\"\nStock, 2030;;;\n{}", saved_with(";", "\n")),
        format!("Name,,,\n\"Best\" prices\n# Exported: today\n\n{CLEAN}"),
        format!("Goods,Figures,,\n{CLEAN}"),
        CLEAN.replace("name,n,ok,unit_price", " Name , N,OK,Unit Price"),
        CLEAN.replace("unit_price", "unitPrice"),
        CLEAN.replace("unit_price", "\"Unit\nprice\""),
        CLEAN.replace("true", "TRUE").replace(",2,", ",\" 2 \","),
        CLEAN.replace("false,\n", "false,"),
        CLEAN.replace("price\n", "price,,\n"),
        CLEAN.replace("1.5", "\"1,5\""),
        format!(",,,\n{CLEAN},,,\n\"\",\"\"\n  \n\n"),
    ] {
        assert_eq!(facts(&Shelf::new(FIELDS).import("csv", &saved)), rows, "{saved:?}");
    }
}

#[test]
fn quotes_keep_line_ends_and_spaces_and_an_inch_mark_is_text() {
    let saved = "a,b\r\n\"x\r\ny\nz\", \" w \" \r\n5\" nail,x;y\r\n";
    assert_eq!(
        facts(&Shelf::new("a string  b string").import("csv", saved)),
        json!([{"a": "x\r\ny\nz", "b": " w "}, {"a": "5\" nail", "b": "x;y"}])
    );
}

#[test]
fn a_column_goes_to_the_field_that_it_spells_most_closely() {
    let shelf = Shelf::new("due_date int  duedate int?");
    let read = |saved| facts(&shelf.import("csv", saved));
    assert_eq!(read("duedate,Due Date\n1,2\n"), json!([{"due_date": 2, "duedate": 1}]));
    assert_fails(shelf.import("csv", "Due Date,due-date\n1,2\n"), "`due_date` twice");
}

#[test]
fn a_number_has_its_value_however_it_is_written() {
    let read = |ty: &str, separator: &str, cells: &[&str]| {
        let rows: String = cells.iter().map(|it| format!("a{separator}\"{it}\"\n")).collect();
        Shelf::new(&format!("n {ty}")).import("csv", format!("id{separator}n\n{rows}"))
    };
    for (ty, separator, cells, right) in [
        (
            "float",
            ",",
            &[".25", "-.5", "+1.5", "5.", "1.5E+03"][..],
            json!([0.25, -0.5, 1.5, 5.0, 1500.0]),
        ),
        ("float", ",", &["1.234", "1,234.5", "−0.1", "1e-2"], json!([1.234, 1234.5, -0.1, 0.01])),
        (
            "float",
            ";",
            &["1,234", "1.234,5", "1\u{a0}234,5", ",5"],
            json!([1.234, 1234.5, 1234.5, 0.5]),
        ),
        ("float", ";", &["1.234", "0.125"], json!([1.234, 0.125])),
        ("float", "\t", &["1,234", "2,5"], json!([1.234, 2.5])),
        ("int", ",", &["+7", "007", "12.00", "1,234", "1e+05"], json!([7, 7, 12, 1234, 100000])),
        ("int", ";", &["1.000", "2,0", "1'000"], json!([1000, 2, 1000])),
        (
            "int",
            ",",
            &["-9223372036854775808", "9007199254740993.0"],
            json!([i64::MIN, 9007199254740993i64]),
        ),
        ("int | float", ",", &["2", "2.0"], json!([2, 2.0])),
    ] {
        let rows = facts(&read(ty, separator, cells));
        let values: Json = rows.as_array().unwrap().iter().map(|row| row["n"].clone()).collect();
        assert_eq!(values, right, "{cells:?}");
    }
    for (ty, separator, cells, cause) in [
        ("float", ",", &["1,234"][..], "row 2, column `n`: `1,234` is ambiguous"),
        ("float", ";", &["1.234"], "ambiguous"),
        ("float", ";", &["1,5", "1.234"], "row 3, column `n`: `1.234` is ambiguous"),
        ("float", ";", &["1,234", "1,5", "2.5"], "ambiguous"),
        ("int", ",", &["1.000"], "ambiguous"),
        ("int", "\t", &["1,000"], "ambiguous"),
        ("int", ",", &["1.23457E+11"], "may have been rounded"),
        ("int", ",", &["1.5"], "expected int"),
        ("int", ",", &["9223372036854775808"], "expected int"),
        ("float", ",", &["1e999"], "expected float"),
        ("float", ",", &["NaN"], "expected float"),
        ("float", ",", &["12,34.5"], "expected float"),
        ("float", ",", &["-"], "expected float"),
    ] {
        assert_fails(read(ty, separator, cells), cause);
    }
}

#[test]
fn a_sheet_that_cannot_be_read_fails_with_its_cause() {
    let shelf = Shelf::new(FIELDS);
    for (saved, cause) in [
        ("Stock\nname;ok\na;true\n".into(), "`name;ok` in row 2 has no column for `n`"),
        (
            CLEAN.replace("-3", "banana"),
            "row 3 (line 4), column `n`: expected int, such as 1234, found `banana`",
        ),
        ("name,n,ok\r\n\r\n,,\r\na,x,true".into(), "row 4, column `n`"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has more cells"),
        ("n,ok,name,x\n1,true,Lee, Kim,\n2,true,b,\n".into(), "row 2 has more cells"),
        ("n,ok,name,x\n1,true,b,\n2,true,Lee, Kim,\n".into(), "row 3 has more cells"),
        (CLEAN.replace("false,\n", "false"), "row 3 (line 4) has 3 of the header's 4 cells"),
        (CLEAN.replace("unit_price", "n"), "the column `n` twice"),
        ("n,ok,name\n1,true,\"a\n2,true,b\n".into(), "row 2 has a quote that is never closed"),
        ("n,ok,name\n1,true,\"a\n2,true,\"b\"\n".into(), "row 2 has a stray quote"),
        ("n,ok,name\n1,true,\"a\" b\n".into(), "row 2 has a stray quote"),
        ("\"name,n,ok\na,1,true\n".into(), "row 1 has a quote that is never closed"),
        ("a,1,true\nname,n,ok\nz,2,true\n".into(), "row 1 reads as data"),
        ("name,n,ok\na,1,true\nb,5,true\nTotal,6,true\n".into(), "row 4 holds the totals"),
        ("name,n,ok\na,1,true\nSubtotal,1,true\nb,5,true\n".into(), "row 3 holds the totals"),
        (
            "name,n,ok\na,1,true\na Total,1,true\nb,5,true\nTotal sales,6,true\n".into(),
            "row 5 holds the totals",
        ),
        ("name,n,ok\na,1,true\nname,n,ok\n".into(), "row 3 repeats the header"),
        ("\"name\",n,ok\n\u{feff}\"name\",n,ok\n".into(), "row 2 repeats the header"),
        ("name,n,ok,unit_price,\na,1,true,1,5\n".into(), "row 2 has more cells"),
        (String::new(), "it is empty"),
    ] {
        assert_fails(shelf.import("csv", saved), cause);
    }
    assert_fails(shelf.import("csv", b"name,n,ok\ncaf\xe9,1,true\n"), "line 2 is not UTF-8");
    assert_eq!(facts(&shelf.import("csv", "name,n,ok\na,1,true\nTotal,6,true\n"))[1]["n"], 6);
}

#[test]
fn the_whole_file_says_what_its_numbers_are() {
    let shelf = Shelf::new("n float");
    for (saved, n) in [
        ("n\n1,5\n2,25\n", 1.5),
        ("n\n1.234,5\n", 1234.5),
        ("n\trate\n1,250\t2,5\n", 1.25),
        ("n;version\n1,250;2.5\n1;2.5.1\n", 1.25),
        ("name,n\nShell,5\nTotal Energies,5\n", 5.0),
    ] {
        assert_eq!(facts(&shelf.import("csv", saved))[0]["n"], n, "{saved:?}");
    }
    for saved in ["n\n1,234\n", "n\trate\n1.000\t2,5\n", "n;tax\n1,250;2.50\n", "n;v\n1.250;2.5\n"]
    {
        assert_fails(shelf.import("csv", saved), "ambiguous");
    }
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

#[test]
fn every_short_text_comes_back_from_an_export() {
    let pieces = ["", "a", "b", " ", ",", ";", "\t", "\"", "\r", "\n", "'", "=", "\u{a0}"];
    let texts = pieces.map(|first| pieces.map(|second| first.to_string() + second)).concat();
    let alone: Json = texts.iter().map(|text| json!({"a": text})).collect();
    let doubled = texts.iter().map(|text| json!({"a": text, "b": text})).collect();
    for (fields, rows) in [("a string", alone), ("a string  b string", doubled)] {
        let shelf = Shelf::new(fields);
        assert_eq!(facts(&shelf.import("csv", shelf.export("csv", "create", &rows))), rows);
    }
}

#[test]
fn appended_rows_are_written_as_the_file_is() {
    let shelf = Shelf::new("item_name string  price float  note string?");
    let row = json!([{"item_name": "a;b", "price": 1.25}]);
    let (object, array) = (&row[0], "[\r\n  {\"price\": 1.10}\r\n]\r\n");
    for (format, old, added) in [
        ("csv", "Price,x,Item Name\r\n1,2,c\r\n", "1.25,,a;b\r\n".into()),
        ("csv", "item_name,price\rc,1", "\ra;b,1.25\r".into()),
        ("csv", "sep=;\nList\n\nitem_name;price\n", "\"a;b\";1,25\n".into()),
        ("csv", "item_name;price\nc;2.5\n", "\"a;b\";1.25\n".into()),
        ("csv", "item_name\tprice\nc\t2,5\t\n", "a;b\t1,25\t\n".into()),
        ("csv", "item_name,price\nc,\"2,5\"\n", "a;b,\"1,25\"\n".into()),
        ("jsonl", "{}\r\n{}", format!("\r\n{object}\r\n")),
        ("jsonl", "{}\r", format!("{object}\r")),
    ] {
        let whole = shelf.append(format, old, &row).unwrap();
        assert_eq!(whole, format!("{old}{added}"));
        if format == "csv" {
            assert_eq!(
                facts(&shelf.import(format, whole)).as_array().unwrap().last(),
                Some(object)
            );
        }
    }
    let whole = format!("[\r\n  {{\"price\": 1.10}},\r\n  {object}\r\n]\r\n");
    assert_eq!(shelf.append("json", array, &row).unwrap(), whole);

    let noted = json!([{"item_name": "a", "price": 1, "note": "kept"}]);
    for (format, old, rows, cause) in [
        ("csv", "item_name,price\n", &noted, "no column for `note`"),
        ("csv", "item_name,cost\n", &row, "no column for `price`"),
        ("csv", "item_name,price\n\"c,1\n", &row, "never closed"),
        ("csv", "item_name;price\nc;1.234\n", &row, "ambiguous"),
        ("csv", "item_name,price\nc\n", &row, "row 2 has 1 of the header's 2 cells"),
        ("jsonl", array, &row, "a JSON array"),
    ] {
        assert_fails(*shelf.append(format, old, rows).unwrap_err(), cause);
    }
}
