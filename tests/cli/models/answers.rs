//! Typed answers.

use super::{GRADE, GRADING, STYLES, Style, last_message};
use crate::real::KEY;
use serde_json::json;

#[test]
fn a_coercion_sends_its_schema_and_gets_a_typed_value() {
    for style in STYLES {
        let (folder, server) = style.serving(GRADING, [style.says(GRADE)]);
        assert_eq!(folder.develop("{}").result, json!({"urgent": true, "reason": "down"}));
        let request = &server.requests()[0];
        let (path, schema) = match style {
            Style::Openai => ("/chat/completions", "/response_format/json_schema/schema"),
            Style::Anthropic => ("/v1/messages", "/output_config/format/schema"),
        };
        assert_eq!(
            (&*request.path, &request.headers["authorization"]),
            (path, &format!("Bearer {KEY}"))
        );
        let schema = request.json().pointer(schema).unwrap().clone();
        assert_eq!(
            (&schema["required"], &schema["properties"]["urgent"]["type"]),
            (&json!(["urgent", "reason"]), &json!("boolean"))
        );
        assert!(last_message(&server, 0).contains("Grade outage"));
    }
}

#[test]
fn decide_and_prompt_are_served_too() {
    let source = r#"workflow Main() -> string
    rule go when started => {
      then verdict <- decide "Is it late?" -> { late bool }
      then words <- prompt "Say that late is {{ verdict.late }}"
      complete result words
    }"#;
    for style in STYLES {
        let (folder, server) = style.serving(
            source,
            [style.says("```json\n{\"late\": true}\n```"), style.says("It is late.")],
        );
        assert_eq!(folder.develop("{}").result, "It is late.");
        assert!(last_message(&server, 1).contains("late is true"));
    }
}

#[test]
fn an_answer_that_misses_its_type_is_sent_back_twice_and_then_fails() {
    for style in STYLES {
        let wrong = style.says(r#"{"urgent": "very", "reason": "down"}"#);
        let (folder, server) =
            style.serving(GRADING, [style.says("sure!"), wrong.clone(), style.says(GRADE)]);
        assert_eq!(folder.develop("{}").result["urgent"], true);
        assert!(last_message(&server, 2).contains("urgent"));

        let (folder, server) = style.serving(GRADING, vec![wrong; 4]);
        folder.develop("{}").assert_failed("provider_output_validation", "urgent");
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_refusal_or_a_cut_off_answer_fails_at_once() {
    for style in STYLES {
        let filtered = if style == Style::Openai { "content_filter" } else { "refusal" };
        for (endings, class) in
            [(["length", "max_tokens"], "cut_off"), (["content_filter", "refusal"], filtered)]
        {
            let (folder, server) = style.serving(GRADING, [style.ending(GRADE, endings)]);
            folder.develop("{}").assert_failed(class, "");
            assert_eq!(server.requests().len(), 1);
        }
    }
}
