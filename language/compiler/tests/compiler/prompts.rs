//! The text that a model is given.

use crate::lowering::show;
use crate::{body, items, program};

/// The input of the first request, as [`show`] spells it.
fn input(source: &str) -> String {
    show(&program(source).rules[0].requests().next().unwrap().input)
}

#[test]
fn the_output_format_describes_each_type_that_the_output_reaches_once() {
    let (num, tone) = (r#"Num is { "n": int }"#, r#"Tone is "Warm" | "Cold""#);
    let shape = r#"Shape is { "variant": "Square", "side": int } | "Dot""#;
    let tree = r#"Tree is { "next": Tree?, "leaf": Leaf }"#;
    let leaf = r#"Leaf is { "variant": "Full", "num": Num }"#;
    for (output, definitions) in [
        ("int", &[][..]),
        (r#""a" | "b""#, &[]),
        ("Num", &[num]),
        ("Tone", &[tone]),
        ("Shape[]", &[shape]),
        ("map<Num>", &[num]),
        ("Num?", &[num]),
        ("Tone | Num", &[tone, num]),
        ("Tree", &[tree, leaf, num]),
    ] {
        let source = items(&format!(
            "class Tree {{ next Tree? leaf Leaf }} enum Leaf {{ Full {{ num Num }} }}
             coerce c() -> {output} \"{{{{ ctx.output_format }}}}\" rule r => {{ coerce c() }}"
        ));
        let first = format!("Answer with one JSON value of the type {output}.");
        let expected = serde_json::json!([&[&*first], definitions].concat().join("\n"));
        let input = input(&source);
        assert!(input.contains(&format!("\"prompt\":{expected}}}")), "{input}");
    }
}

#[test]
fn a_binding_named_ctx_hides_the_context() {
    let source = items("rule r when Row as ctx => { prompt \"{{ ctx.s }}\" as p }");
    assert_eq!(input(&source), r#"{form:"prompt" prompt:Template($0.s)}"#);
    let source =
        items("input ctx int rule r when Row as x => { prompt \"{{ ctx }}{{ x.s }}\" as p }");
    assert_eq!(input(&source), r#"{form:"prompt" prompt:Template(Input() $0.s)}"#);
}

#[test]
fn a_coercion_gets_its_arguments_in_the_places_of_its_parameters() {
    let source = items(
        "coerce c(a string, b Num) -> int \"{{ b.n }}, {{ a }}\" rule r when Row as x => { coerce c(x.s, x.num) }",
    );
    let input = input(&source);
    assert!(
        input.contains(r#"prompt:Template(Fit<Num>($0.num).n ", " Fit<string>($0.s))"#),
        "{input}"
    );
}

#[test]
fn a_string_is_split_at_its_placeholders() {
    for (written, expected) in [
        (r#""{{x.n}}{{  x.s  }}""#, "{prompt:Template($0.n $0.s)}"),
        (r#""a{{{ x.n }}}b""#, r#"{prompt:Template("a{" $0.n "}b")}"#),
        (r#""a{{ '{{' }} x.n }}b{{ x.n }}""#, r#"{prompt:Template("a{{ x.n }}b" $0.n)}"#),
        (r#""{{'{{'}}{{'{{'}}""#, r#"{"prompt":"{{{{"}"#),
        (
            r#""{{ x.1 }} {{ 1.x }} {{ x. }} {{ x.n }""#,
            r#"{"prompt":"{{ x.1 }} {{ 1.x }} {{ x. }} {{ x.n }"}"#,
        ),
        (r#"" a ""#, r#"{"prompt":" a "}"#),
        ("\"\"\" a\"\"\"", r#"{"prompt":"a"}"#),
        (
            "\"\"\" a+b/c-d.e \n a\n  b \n\"\"\"",
            r#"{"content_type":"a+b/c-d.e","prompt":"a\n  b"}"#,
        ),
        ("\"\"\"a b\nc\"\"\"", r#"{"prompt":"a b\nc"}"#),
        ("\"\"\"a.\nc\"\"\"", r#"{"prompt":"a.\nc"}"#),
        ("\"\"\"-a\nc\"\"\"", r#"{"prompt":"-a\nc"}"#),
    ] {
        assert_eq!(input(&body(&format!("tell ann {written}"))), expected, "{written}");
    }
}
