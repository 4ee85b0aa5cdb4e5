use super::*;
use whip_core::decode;

const TYPES: &str = r#"
    @service workflow W
    enum Shape {
      Dot
      Box { sides map<int> }
    }
    class Tree { why string  kids Tree[]  age int? }
    class Pay { way "card" | "cash"  digits int when way is "card" }
    class All {
      text string  flag bool  ratio float  at time  wait duration  nothing null
      shapes Shape[]  pay Pay?  table map<map<bool>>  either int[] | map<int>
    }
"#;

fn program(source: &str) -> Program {
    let compiled = whip_compiler::compile(source, None);
    compiled.program.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics))
}

fn class(name: &str) -> Type {
    Type::Class(name.into())
}

fn assert_strict(schema: &Json, root: &Json) {
    if schema["type"] == "object" {
        let mut required: Vec<String> = serde_json::from_value(schema["required"].clone()).unwrap();
        required.sort();
        assert!(schema["properties"].as_object().unwrap().keys().eq(&required), "{schema}");
        assert_eq!(schema["additionalProperties"], false);
    }
    if let Some(place) = schema["$ref"].as_str() {
        assert!(root.pointer(&place[1..]).is_some() && schema.as_object().unwrap().len() == 1);
    }
    let members = schema.as_array().into_iter().flatten();
    let inner = schema.as_object().into_iter().flat_map(|entries| entries.values());
    inner.chain(members).for_each(|schema| assert_strict(schema, root));
}

#[test]
fn a_strict_schema_has_an_object_root_and_closed_objects() {
    let program = program(TYPES);
    let others = [Type::Int, Type::Enum("Shape".into()), Type::Map(class("Tree").into())];
    for ty in ["All", "Tree", "Pay"].map(class).into_iter().chain(others) {
        let schema = json!(Schema::strict(&program, &ty).unwrap().document);
        assert_eq!(schema["type"], "object");
        assert_strict(&schema, &schema);
    }
}

#[test]
fn fields_keep_their_order_and_a_variant_begins_with_its_name() {
    let program = program(TYPES);
    let text = Schema::plain(&program, &Type::Enum("Shape".into())).unwrap().document.text();
    let expected = r##"{"$ref": "#/$defs/Shape", "$defs": {"Shape": {"anyOf": [
        {"enum": ["Dot"], "type": "string"},
        {"type": "object", "properties": {
            "variant": {"enum": ["Box"], "type": "string"},
            "sides": {"type": "object", "additionalProperties": {"type": "integer"}}},
         "required": ["variant", "sides"], "additionalProperties": false}]}}}"##;
    assert_eq!(text, expected.split_whitespace().collect::<String>());
    assert_eq!(json_schema(&program, &class("Tree"))["required"], json!(["why", "kids"]));
    let digits = json_schema(&program, &class("Pay"))["properties"]["digits"].take();
    assert_eq!(digits["anyOf"], json!([{"type": "integer"}, {"type": "null"}]));
}

#[test]
fn a_schema_says_what_it_demands() {
    let program = program(TYPES);
    let demands = |ty| Schema::strict(&program, &ty).unwrap().demands;
    assert!(demands(class("Tree")).is_recursive && demands(Type::Json).is_open);
    let all = Demands { depth: 5, properties: 22, literals: 4, unions: 4, ..Demands::default() };
    assert_eq!(demands(class("All")), all);
}

#[test]
fn a_chain_of_classes_past_the_limit_is_refused() {
    let chain = (0..70).map(|at| format!("class C{at} {{ next C{}? }}\n", at + 1));
    let program = program(&format!("{TYPES} {} class C70 {{ n int }}", chain.collect::<String>()));
    assert!(Schema::strict(&program, &class("C0")).is_err_and(|why| why.contains("128 deep")));
}

#[test]
fn a_strict_answer_becomes_a_value_of_its_type() {
    let program = program(TYPES);
    let entry = |key: &str, value: Json| json!([{"key": key, "value": value}]);
    let answer = json!({
        "text": "a", "flag": true, "ratio": 0.5, "at": "2030-01-01T09:00:00Z", "wait": "PT5S",
        "nothing": null, "pay": {"way": "cash", "digits": null},
        "shapes": ["Dot", {"variant": "Box", "sides": entry("top", json!(2))}],
        "table": entry("a", entry("b", json!(true))), "either": entry("n", json!(1)),
    });
    let plain = plain_answer(&program, &class("All"), answer).unwrap();
    let value = decode::typed(&program, &class("All"), &plain).unwrap().to_plain();
    assert_eq!(value["shapes"], json!(["Dot", {"variant": "Box", "sides": {"top": 2}}]));
    assert_eq!((&value["table"], &value["either"]), (&json!({"a": {"b": true}}), &json!({"n": 1})));

    let read = |json| plain_answer(&program, &Type::Map(Type::Int.into()), json);
    assert_eq!(read(json!({"value": entry("k", json!(1))})), Ok(json!({"k": 1})));
    let twice = json!({"value": [{"key": "k", "value": 1}, {"key": "k", "value": 2}]});
    assert!(read(twice).unwrap_err().contains("`k` twice"));
    assert!(read(json!({"value": [1]})).unwrap_err().contains("an entry"));
    assert!(read(json!({"k": 1})).unwrap_err().contains("one key"));
}
