//! What tools learn of a source: its files, its parse, and where each statement was written.

use crate::wording::unmarked;
use std::path::Path;
use whip_compiler::{Bundle, Diagnostic, Options, Parsed, outline, tidy_path};
use whip_core::ir::notes::Place;

fn bundle(main: &str, library: &str) -> Bundle {
    Bundle::read(main, "app/main.whip", &|_| Ok(library.into()))
}

#[test]
fn each_statement_has_its_file_line_and_column() {
    let main = "@service workflow W class Kept { s string } include \"lib/a.whip\"
rule own => { record Kept { s \"é\" } timer 1s as t after t completes { record
Kept { s \"\" } } }
apply P<Kept> as longer";
    let library = "\npattern P<T> {\n  rule r when T as t => { record T { s \"\" } done t } }";
    let bundle = bundle(main, library);
    let (program, workflows) =
        bundle.compile_all(&Options { lines: true, ..Options::default() }).0.unwrap();
    let lines: Vec<_> = program.rules.iter().flat_map(|rule| &rule.lines).map(|it| &**it).collect();
    assert_eq!(lines, ["line 2", "line 2", "line 3", "line 3 of a.whip", "line 3 of a.whip"]);
    let shown = |place: Place| {
        let at = bundle.position(place);
        let text = &(if at.is_included { library } else { main })[at.span.start..at.span.end];
        format!("{}:{}:{} {text}", at.path, at.line, at.column)
    };
    let places = workflows[0].notes.rules.iter().flat_map(|rule| {
        let statements = rule.statements.iter().map(|it| it.place);
        [rule.name].into_iter().chain(rule.patterns.clone()).chain(statements)
    });
    let expected = [
        "app/main.whip:2:6 own",
        "app/main.whip:2:22 Kept",
        "app/main.whip:2:37 timer",
        "app/main.whip:3:1 Kept",
        "app/lib/a.whip:3:8 r",
        "app/lib/a.whip:3:15 T",
        "app/lib/a.whip:3:34 T",
        "app/lib/a.whip:3:50 t",
    ];
    assert_eq!(places.map(shown).collect::<Vec<_>>(), expected);
    assert!(bundle.compile(&Options::default()).program.unwrap().rules[0].lines.is_empty());
    assert_eq!(bundle.text(), format!("{main}\n# included\n{library}"));
}

#[test]
fn each_diagnostic_is_shown_in_its_own_file() {
    for (main, library) in [
        ("include \"a.whip\" @service workflow W assert ‹one› assert ‹two›", "\n assert ‹three›"),
        ("include \"a.whip\" class ‹1›\n class K‹›", "class K { }\n‹;›"),
        ("include \"a.whip\" class ‹1›\n class ‹2›", "class K { }\nclass ‹3›"),
    ] {
        let ((main, own), (library, included)) = (unmarked(main), unmarked(library));
        let bundle = bundle(&main, &library);
        let found = bundle.compile(&Options::default()).diagnostics;
        let place = |it: &Diagnostic| (it.path.clone(), it.source_span.start..it.source_span.end);
        let included = included.into_iter().map(|span| (Some("app/a.whip".into()), span));
        let expected: Vec<_> = own.into_iter().map(|span| (None, span)).chain(included).collect();
        assert_eq!(found.iter().map(place).collect::<Vec<_>>(), expected, "{main}");
        let alone = |it: &Diagnostic| {
            let (path, text) =
                it.path.as_ref().map_or(("app/main.whip", &main), |at| (at, &library));
            whip_compiler::render(std::slice::from_ref(it), path, text, false)
        };
        assert_eq!(
            bundle.render(&found, false),
            found.iter().map(alone).collect::<Vec<_>>().join("\n")
        );
    }
}

#[test]
fn a_bundle_names_its_first_workflow_and_the_packages_that_it_needs() {
    let bundle = bundle("use std.time use maps workflow A { use news } workflow B { }", "");
    assert_eq!(bundle.first_workflow(), Some("A"));
    assert_eq!(Vec::from_iter(bundle.third_party_packages()), ["maps", "news"]);
}

#[test]
fn every_workflow_is_given_to_another_checker_even_after_an_error() {
    let source = "tracker t @service workflow A { } @service workflow B { }";
    let names = |all: Vec<whip_core::ir::Workflow>| {
        assert!(all.iter().all(|it| it.notes.trackers == ["t".into()]));
        all.iter().map(|it| it.program.workflow.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(names(whip_compiler::workflows(source).unwrap()), ["A", "B"]);
    let wrong = format!("{source} assert 1");
    assert_eq!(whip_compiler::workflows(&wrong).unwrap_err()[0].code, "expr.non_boolean_condition");
    let options = Options { root: Some("B"), ..Options::default() };
    let (lowered, diagnostics) = bundle(&wrong, "").lower_in_spite_of_errors(&options);
    assert_eq!((names(lowered), diagnostics.len()), (vec!["A".into(), "B".into()], 1));
}

#[test]
fn a_statement_notes_each_redaction_that_feeds_it_once() {
    let source = crate::body(
        "redact x keep [n, s] as a redact x keep [f] as b redact a keep [n] as c
         record Any { n a.n s a.s } record Any { n a.n f b.f } record Num { n c.n }
         record Num { n x.n } record Slim from x { s }",
    );
    let notes = &whip_compiler::workflows(&source).unwrap()[0].notes.rules[0].statements;
    let sizes = notes.iter().map(|it| it.projections.iter().map(|kept| kept.len()).collect());
    assert_eq!(sizes.collect::<Vec<Vec<_>>>(), [&[2][..], &[2, 1], &[1], &[], &[2]]);
}

#[test]
fn an_outline_has_each_rule_of_the_grammar_with_its_text() {
    fn shown(text: &str, part: &Parsed) -> String {
        let inside: Vec<_> = part.children.iter().map(|it| shown(text, it)).collect();
        let own =
            if inside.is_empty() { text[part.bytes.clone()].into() } else { inside.join(" ") };
        format!("{}({own})", part.rule)
    }
    let text = " @a # why\nuse b.c";
    let items: Vec<_> = outline(text).unwrap().iter().map(|it| shown(text, it)).collect();
    assert_eq!(items, ["tag(kind(a))", "import(kw_use(use) path(name(b) name(c)))"]);
    assert!(outline("use a use").is_none());
}

#[test]
fn a_tidy_path_keeps_only_the_parents_that_it_needs() {
    for (path, tidy) in [("./a/./b/../c", "a/c"), ("../../a", "../../a"), ("a/../../b", "../b")] {
        assert_eq!(tidy_path(Path::new(path)).to_str(), Some(tidy));
    }
}
