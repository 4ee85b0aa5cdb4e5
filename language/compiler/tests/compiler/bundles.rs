//! What comes from outside one file: includes, packages and the script manifest.

use crate::{body, codes, shared};
use serde_json::json;
use whip_compiler::{Bundle, Compiled, Options};
use whip_core::ir::Type;
use whip_core::limits::{NESTING, SOURCE_BYTES};
use whip_package::{Origin, Package};

pub const CODES: [&str; 5] = [INVALID_PATH, DUPLICATE, UNREADABLE, CYCLE, RAW_EXEC];
const INVALID_PATH: &str = "construct.invalid_include_path";
const DUPLICATE: &str = "construct.duplicate_include";
const UNREADABLE: &str = "construct.unreadable_include";
const CYCLE: &str = "graph.include_cycle";
const RAW_EXEC: &str = "security.raw_exec_disabled";

/// `app/main.whip`, with these items, among other files.
fn bundle(items: &str, files: &[(&str, &str)]) -> Bundle {
    let loader = |path: &str| {
        let found = files.iter().find(|(name, _)| std::path::Path::new(path) == *name);
        found.map(|(_, text)| text.to_string()).ok_or_else(|| "no such file".to_string())
    };
    Bundle::read(&format!("@service workflow W {items}"), "app/main.whip", &loader)
}

fn compile(bundle: &Bundle) -> Compiled {
    bundle.compile(&Options::default())
}

#[test]
fn a_file_is_read_once_where_it_is_first_named() {
    let files = [
        ("app/lib/left.whip", "include \"../../base.whip\" rule left => { }"),
        ("app/lib/right.whip", "\u{feff}include \"./../../base.whip\"\r\nrule right => { }"),
        ("base.whip", "rule base => { }"),
    ];
    let items =
        r#"rule first => { } include "lib/left.whip" include "lib/right.whip" rule last => { }"#;
    let bundle = bundle(items, &files);
    let program = compile(&bundle).program.unwrap();
    let rules: Vec<&str> = program.rules.iter().map(|rule| &*rule.name).collect();
    assert_eq!(rules, ["first", "base", "left", "right", "last"]);
    assert_eq!(bundle.text().matches("rule base").count(), 1);
    assert!(!bundle.text().contains('\r'));
}

#[test]
fn a_bad_include_is_refused() {
    let huge = " ".repeat(SOURCE_BYTES);
    let files =
        [("app/a.whip", "include \"main.whip\""), ("app/b.whip", ""), ("app/huge.whip", &huge)];
    for (items, code) in [
        (r#"include "/etc/a.whip""#, INVALID_PATH),
        (r#"include "a.txt""#, INVALID_PATH),
        (r#"include "b.whip" include "./b.whip""#, DUPLICATE),
        (r#"include "c.whip""#, UNREADABLE),
        (r#"include "a.whip""#, CYCLE),
        (r#"include "huge.whip" include "c.whip""#, "limit.source_size"),
    ] {
        assert_eq!(codes(&compile(&bundle(items, &files))), [code], "{items}");
    }
}

#[test]
fn includes_without_end_are_refused() {
    let deeper = |_: &str| Ok("include \"in/a.whip\"".to_string());
    let bundle = Bundle::read("@service workflow W include \"a.whip\"", "main.whip", &deeper);
    assert_eq!(codes(&compile(&bundle)), ["limit.nesting"]);
}

#[test]
fn includes_nest_up_to_the_limit() {
    for (depth, expected) in [(NESTING, &[][..]), (NESTING + 1, &["limit.nesting"])] {
        let deeper = |path: &str| {
            let is_last = path.matches('/').count() + 1 == depth;
            Ok(if is_last { "" } else { "include \"in/a.whip\"" }.to_string())
        };
        let bundle = Bundle::read("@service workflow W include \"a.whip\"", "main.whip", &deeper);
        assert_eq!(codes(&compile(&bundle)), expected);
    }
}

#[test]
fn an_error_in_an_included_pattern_is_shown_where_it_was_written() {
    let library =
        "pattern P<T> {\n  class Own { }\n  rule r when T as t => { record Own { zz 1 } }\n}";
    let items = r#"include "p.whip" class LongerName { } apply P<LongerName> as one"#;
    let bundle = bundle(items, &[("app/p.whip", library)]);
    let diagnostics = compile(&bundle).diagnostics;
    let found = diagnostics.iter().find(|found| found.code == "type.unknown_field").unwrap();
    assert_eq!(&library[found.source_span.start..found.source_span.end], "zz");
    assert!(bundle.render(&diagnostics, false).contains("p.whip:3:40"));
}

fn with_options(source: &str, options: Options) -> Compiled {
    Bundle::read(source, "", &|_| Err(String::new())).compile(&options)
}

#[test]
fn the_hosted_profile_takes_only_pinned_scripts() {
    let pinned = ["tidy".to_string()].into();
    let hosted = Options { hosted_scripts: Some(&pinned), ..Options::default() };
    for (statement, expected) in [
        ("exec tidy with x", &[][..]),
        ("exec sweep with x", &["construct.capability_not_declared"]),
        ("exec \"true\"", &[RAW_EXEC]),
    ] {
        assert_eq!(codes(&with_options(&shared(statement), hosted)), expected);
    }
}

fn maps(validation: &str) -> Package {
    let schema = json!({"town": "string", "near": [{"miles": "number"}]});
    let contract = json!({"id": "maps.find", "output_schema": schema, "validation": validation});
    let manifest = json!({
        "schema": "whipplescript.package_manifest.v0", "package_id": "p", "name": "maps", "version": "1",
        "libraries": [{"id": "maps", "effect_contracts": [contract]}],
        "capabilities": [{"id": "maps.find"}, {"id": "maps.unbound"}],
        "providers": [{"id": "p", "provider_kind": "k", "capability": "maps.find"}],
        "bindings": [{"id": "b", "capability": "maps.find", "provider": "k"}],
        "workflow_tools": [{"name": "Route", "source": "route.whip"}],
    });
    Package::read(&manifest.to_string(), Origin::ThirdParty).unwrap()
}

#[test]
fn a_call_has_the_type_of_its_contract_when_that_is_validated() {
    let compile = |validation, field: &str| {
        let source =
            body(&format!("then c <- call maps.find for x record Note {{ text c.{field} }}"));
        let options = Options { packages: &[maps(validation)], ..Options::default() };
        with_options(&(source + "use maps agent guide { tools [Route] }"), options)
    };
    let output = |compiled: Compiled| {
        let program = compiled.program.unwrap();
        program.validate().unwrap();
        assert_eq!(program.resources.bound_capabilities, ["maps.find".into()].into());
        program.rules[0].requests().next().unwrap().output.clone()
    };
    assert_eq!(output(compile("runtime_boundary", "town")), Type::Class("call#maps.find".into()));
    assert_eq!(codes(&compile("runtime_boundary", "city")), ["type.unknown_field"]);
    assert_eq!(output(compile("none", "city")), Type::Json);
}
