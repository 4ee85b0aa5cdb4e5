//! What diagnostics say and how they are shown, and the choice of a root.

use crate::{body, checked, codes, guard, items};
use whip_compiler::{Diagnostic, render};

pub const UNKNOWN_ROOT: &str = "type.unknown_workflow";

#[track_caller]
fn only(source: &str) -> Diagnostic {
    let mut diagnostics = checked(source, None).diagnostics;
    assert_eq!(diagnostics.len(), 1, "{diagnostics:#?}");
    diagnostics.remove(0)
}

#[test]
fn a_misspelling_is_marked_and_corrected() {
    for (source, wrong, right) in [
        (guard("x.tgas == null"), "tgas", "tags"),
        (body("tell ann \"\"\"text\n  é {{ x.num.nn }}\"\"\""), "nn", "n"),
        (body("recrod Num { n 1 }"), "recrod", "record"),
        (body("tell an \"a\""), "an", "ann"),
        (body("record Any { tone warm }"), "warm", "Warm"),
        (items("class K { a strng }"), "strng", "string"),
        (body("then reply <- prompt \"a\" record Note { text repyl }"), "repyl", "reply"),
        (items("input topic string rule r => { tell ann \"{{ topc }}\" }"), "topc", "topic"),
        (guard("exists(effect kind agent.tell where status == faled)"), "faled", "failed"),
    ] {
        let Diagnostic { source_span, suggestion, .. } = only(&source);
        assert_eq!(&source[source_span.start..source_span.end], wrong);
        assert_eq!(suggestion, format!("did you mean `{right}`?"));
    }
}

#[test]
fn an_unsure_value_is_marked_with_its_cause_and_its_remedy() {
    for (statement, marked, cause, remedy) in [
        ("record Slim { s x.s n x.f * 2 }", "x.f * 2", "`n` may not be whole", "`floor(…)`"),
        ("record Any { num { n x.level } f x.level }", "x.level", "`n` may be absent", "`Some v`"),
        ("record Any { n 1 + x.sizes[\"a\"] }", "x.sizes[\"a\"]", "this may be absent", "`exists`"),
        ("record Any { tone x.s }", "x.s", "unless it is `Tone?`", "`x in [\"Warm\", \"Cold\"]`"),
        ("record Any { s x.shape }", "x.shape", "may be `Shape.Square`", "a template"),
    ] {
        let source = body(statement);
        let Diagnostic { source_span, message, suggestion, .. } = only(&source);
        assert_eq!(
            source_span.start,
            source.rfind(statement).unwrap() + statement.find(&format!("{marked} }}")).unwrap()
        );
        assert_eq!(&source[source_span.start..source_span.end], marked);
        assert!(message.contains(cause) && suggestion.contains(remedy), "{message}; {suggestion}");
    }
}

#[test]
fn a_syntax_error_is_in_plain_words() {
    for (source, message) in [
        (body("tell ann “hi”"), "unexpected typographic quote `“`"),
        (body("done\u{a0}x"), "unexpected non-breaking space (U+00A0)"),
        (guard("x.n >"), "expected an expression, found `=>`"),
        (items("class K { a }"), "expected a type, found `}`"),
        (items("table t Num"), "expected `as`, found `Num`"),
        (items("class K"), "expected `{`, found the end of the file"),
    ] {
        assert_eq!(only(&source).message, message);
    }
}

#[test]
fn a_diagnostic_shows_its_line_span_and_suggestion() {
    let source = "\u{feff}@service workflow W\r\nclass K { n int }\r\nclass L { a Kk }\r\n";
    let expected = "\
error[type.unknown_schema]: there is no type `Kk`
 --> w.whip:3:13
  |
3 | class L { a Kk }
  |             ^^
  |
  = help: did you mean `K`?
";
    let diagnostics = [only(source)];
    assert_eq!(render(&diagnostics, "w.whip", source, false), expected);
    assert!(render(&diagnostics, "w.whip", source, true).contains('\u{1b}'));
}

#[test]
fn a_diagnostic_has_a_stable_json_form() {
    let expected = serde_json::json!({
        "code": "construct.missing_workflow",
        "severity": "error",
        "message": "the file declares no workflow",
        "source_span": { "start": 0, "end": 0 },
        "suggestion": "start the file with `workflow Name`",
    });
    assert_eq!(serde_json::to_value(only("")).unwrap(), expected);
}

#[test]
fn warnings_do_not_crowd_out_errors() {
    let warned = "tell ann as t \"a\" after t succeeds { } ".repeat(300);
    let source = body(&warned) + &format!("rule later => {{ {} }}", "done y ".repeat(300));
    let diagnostics = checked(&source, None).diagnostics;
    assert_eq!(diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count(), 100);
    assert_eq!(diagnostics.len(), 200);
}

const BUNDLE: &str = "
    rule first => { }
    @service workflow A { class Own { n int } rule a => { } }
    @service workflow B { class Own { s string } rule b => { } }
    rule last => { }";

#[test]
fn the_root_gets_the_shared_items_and_its_own_in_source_order() {
    let program = checked(BUNDLE, Some("B")).program.unwrap();
    let rules: Vec<&str> = program.rules.iter().map(|rule| &*rule.name).collect();
    assert_eq!((&*program.workflow, rules), ("B", vec!["first", "b", "last"]));
    assert_eq!(&*program.classes["Own"].fields[0].name, "s");
}

#[test]
fn the_root_must_exist() {
    assert_eq!(codes(&checked(BUNDLE, Some("C"))), [UNKNOWN_ROOT]);
}

#[test]
fn the_other_workflows_are_checked_and_a_shared_error_is_reported_once() {
    let source = format!("{BUNDLE} @service workflow C {{ input o Own }} assert 1");
    let expected = ["type.unknown_schema", "expr.non_boolean_condition"];
    assert_eq!(codes(&checked(&source, Some("A"))), expected);
}

#[test]
fn a_type_with_no_name_in_source_is_shown_as_words() {
    let message =
        |statements| checked(&crate::shared(statements), None).diagnostics.remove(0).message;
    assert_eq!(
        message("then e <- exec \"a\" record Num { n e.z }"),
        "`exec result` has no field `z`"
    );
    assert_eq!(
        message("redact x keep [s] as c record Num { n c.n }"),
        "`redact value` has no field `n`"
    );
}
