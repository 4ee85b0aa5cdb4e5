//! What makes a manifest or a lock invalid.

use serde_json::{Value as Json, json};
use whip_package::lock::Lock;
use whip_package::{Origin, Package};

fn manifest() -> Json {
    let grammar = json!({"shape": "effect_operation", "keyword": "find", "slots": [{"name": "town", "kind": "expression"}]});
    json!({
        "schema": "whipplescript.package_manifest.v0", "package_id": "p", "name": "maps", "version": "1",
        "libraries": [{
            "id": "maps",
            "effect_contracts": [{"id": "maps.find", "effect_kind": "capability.call", "output_schema": {"near": ["int"]}}],
            "constructs": [{
                "id": "c", "construct_family": "effect_operation", "keyword": "find", "scope": "rule_body",
                "lowering_target": "capability_call", "target_capability": "maps.find", "grammar": grammar,
            }],
        }],
        "capabilities": [{"id": "maps.find"}],
        "providers": [{"id": "p", "provider_kind": "k", "capability": "maps.find"}],
        "bindings": [{"id": "b", "program_id": "Trip", "capability": "maps.find", "provider": "k"}],
        "profiles": [{"id": "f", "name": "f", "allowed_capabilities": ["maps.find"]}],
    })
}

fn read(manifest: &Json) -> Result<Package, String> {
    Package::read(&manifest.to_string(), Origin::ThirdParty)
}

#[test]
fn a_binding_applies_to_its_program_alone() {
    let manifest = read(&manifest()).unwrap().manifest;
    assert_eq!(manifest.bound_capabilities("Trip").collect::<Vec<_>>(), ["maps.find"]);
    assert_eq!(manifest.bound_capabilities("Other").count(), 0);
}

#[test]
fn each_fault_is_named() {
    let (contract, construct) = ("/libraries/0/effect_contracts/0", "/libraries/0/constructs/0");
    for (holder, key, value, cause) in [
        ("", "skills", json!([]), "unknown field `skills`"),
        ("", "schema", json!("v9"), "the schema is `v9`"),
        ("", "name", json!("std.maps"), "built-in"),
        ("", "capabilities", json!([{"id": "maps.find"}, {"id": "maps.find"}]), "given twice"),
        ("/providers/0", "capability", json!("maps.lose"), "not among the capabilities"),
        ("/profiles/0", "allowed_capabilities", json!(["maps.lose"]), "not among the capabilities"),
        ("/profiles/0", "name", json!("permissive"), "built in"),
        ("", "profiles", json!([{"id": "a", "name": "f"}, {"id": "b", "name": "f"}]), "twice"),
        ("/bindings/0", "capability", json!("atlas.locate"), "not among the capabilities"),
        ("/capabilities/0", "id", json!("messaging.send"), "is reserved"),
        ("/capabilities/0", "id", json!("model"), "is reserved"),
        ("/capabilities/0", "id", json!("std.files.read"), "is reserved"),
        ("/capabilities/0", "id", json!("exec:raw"), "is reserved"),
        ("", "workflow_tools", json!([{"name": "T", "source": "a/../../t.whip"}]), "leaves"),
        ("", "workflow_tools", json!([{"name": "T", "source": "/t.whip"}]), "leaves"),
        ("/bindings/0", "provider", json!("other"), "no provider kind"),
        (contract, "effect_kind", json!("agent.tell"), "must be `capability.call`"),
        (contract, "output_schema", json!({"a": "text"}), "`text` is not a type"),
        (contract, "output_schema", json!(["int", "int"]), "is not a schema"),
        (construct, "construct_family", json!("rule"), "core only"),
        (construct, "scope", json!("top_level"), "must be `rule_body`"),
        (construct, "lowering_target", json!("core_effect"), "kept for the built-in"),
        (construct, "lowering_target", json!("metadata_only"), "not a lowering"),
        (construct, "target_capability", json!(null), "needs a `target_capability`"),
        (construct, "keyword", json!("tell"), "reserved"),
        (
            &format!("{construct}/grammar/slots/0"),
            "kind",
            json!("glob"),
            "this shape does not have",
        ),
    ] {
        let mut damaged = manifest();
        damaged.pointer_mut(holder).unwrap()[key] = value;
        let fault = read(&damaged).unwrap_err();
        assert!(fault.contains(cause), "{holder}/{key}: {fault}");
    }
}

#[test]
fn a_lock_pins_the_bytes_and_the_identity_of_a_manifest() {
    let text = manifest().to_string();
    let locked = || (read(&manifest()).unwrap(), "maps.json".to_string());
    let lock = serde_json::to_string(&Lock::of([locked()]).unwrap()).unwrap();
    let open = |lock: &str, text: &str| Lock::read(lock)?.packages(|_| Ok(text.into()));
    assert_eq!(open(&lock, &text).unwrap()[0].manifest.name, "maps");
    assert!(open(&lock, &format!("{text} ")).unwrap_err().contains("has changed"));
    for (from, to, cause) in [
        (r#""1""#, r#""2""#, "version"),
        (r#""maps""#, r#""std.maps""#, "built in"),
        (".v0", ".v9", "schema"),
    ] {
        assert!(open(&lock.replace(from, to), &text).unwrap_err().contains(cause), "{to}");
    }
    assert!(Lock::of([locked(), locked()]).unwrap_err().contains("twice"));
}

#[test]
fn a_lock_holds_whatever_line_ends_a_checkout_has() {
    let unix = format!("{:#}\n", manifest());
    let windows = unix.replace('\n', "\r\n");
    for locked in [&unix, &windows] {
        let package = Package::read(locked, Origin::ThirdParty).unwrap();
        let lock = Lock::of([(package.clone(), "maps.json".into())]).unwrap();
        for saved in [&unix, &windows, &format!("\u{feff}{windows}")] {
            assert_eq!(lock.packages(|_| Ok(saved.clone())).unwrap()[0].sha256, package.sha256);
        }
    }
}

#[test]
fn a_package_cannot_claim_what_is_anothers() {
    let tools = json!([{"name": "Route", "source": "route.whip"}]);
    let mut maps = manifest();
    maps["workflow_tools"] = tools.clone();
    let beside_maps = |key: &str, value| {
        let mut other =
            json!({"schema": maps["schema"], "package_id": "q", "name": "other", "version": "1"});
        other[key] = value;
        whip_package::authority::check_apart(&[read(&other).unwrap(), read(&maps).unwrap()])
    };
    assert_eq!(beside_maps("capabilities", json!([{"id": "mapsearch.find"}])), Ok(()));
    for (key, value, cause) in [
        ("profiles", json!([{"id": "g", "name": "f"}]), "both declare the profile `f`"),
        ("capabilities", json!([{"id": "maps.find"}]), "`maps.find`"),
        ("capabilities", json!([{"id": "maps.draw"}]), "is named for `maps`"),
        ("workflow_tools", tools, "both declare the tool `Route`"),
    ] {
        let fault = beside_maps(key, value).unwrap_err();
        assert!(fault.contains(cause), "{fault}");
    }
}
