//! Typed answers.

use super::{GRADE, GRADING, PROMPTING, STYLES, Style, last_message};
use crate::Ran;
use crate::real::KEY;
use crate::standin::Response;
use serde_json::{Value as Json, json};

#[test]
fn a_coercion_sends_its_schema_and_gets_a_typed_value() {
    for style in STYLES {
        let (folder, server) = style.serving(GRADING, [style.says(GRADE)]);
        assert_eq!(folder.develop("{}").result, json!({"urgent": true, "reason": "down"}));
        let request = &server.requests()[0];
        let path = match style {
            Style::Openai => "/chat/completions",
            Style::Anthropic => "/v1/messages",
            Style::Responses => "/responses",
        };
        assert_eq!(
            (&*request.path, &request.headers["authorization"]),
            (path, &format!("Bearer {KEY}"))
        );
        let schema = request.json().pointer(style.schema()).unwrap().clone();
        assert_eq!(
            (&schema["required"], &schema["properties"]["urgent"]["type"]),
            (&json!(["urgent", "reason"]), &json!("boolean"))
        );
        assert!(last_message(&server, 0).contains("Grade outage"));
        let body = request.json();
        let told = [&body["system"], &body["instructions"], &body["messages"][0]["content"]];
        assert!(told.into_iter().find_map(Json::as_str).unwrap().contains(r#""urgent":{"type""#));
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
        let filtered = if style == Style::Anthropic { "refusal" } else { "content_filter" };
        for (endings, class) in [
            (["length", "max_tokens", "max_output_tokens"], "cut_off"),
            (["content_filter", "refusal", "content_filter"], filtered),
        ] {
            let (folder, server) = style.serving(GRADING, [style.ending(GRADE, endings)]);
            folder.develop("{}").assert_failed(class, "");
            assert_eq!(server.requests().len(), 1);
        }
    }
}

#[test]
fn a_whole_answer_is_taken_however_it_is_spelled() {
    let style = Style::Openai;
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "Good "},
        {"type": "text", "text": "day"},
    ]);
    let plain = || json!("Good day");
    let chat = |(content, reason): (Json, Json)| {
        (style, json!({"choices": [{"message": {"content": content}, "finish_reason": reason}]}))
    };
    let spellings = [
        (plain(), json!("eos_token")),
        (plain(), json!("STOP")),
        (plain(), Json::Null),
        (parts, json!("eos")),
        (json!("\n<think>Which?</think>\n\nGood day"), json!("stop")),
    ];
    let said = |phase, text| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let others = [
        (
            Style::Anthropic,
            json!({"content": [{"type": "text", "text": "Good day"}], "stop_reason": null}),
        ),
        (
            Style::Responses,
            json!({"output": [said("commentary", "Soon."), said("final_answer", "Good day")], "error": null}),
        ),
    ];
    for (style, body) in spellings.map(chat).into_iter().chain(others) {
        let (folder, _server) = style.serving(PROMPTING, [style.response(body.clone())]);
        assert_eq!(folder.develop("{}").result, "Good day", "{body}");
    }
    let (folder, _server) = style.serving(GRADING, [style.says(&format!("Hm.</think>{GRADE}"))]);
    assert_eq!(folder.develop("{}").result["reason"], "down");
}

#[test]
fn a_part_of_an_answer_is_never_taken() {
    let style = Style::Openai;
    for (reason, class) in
        [("abort", "malformed_response"), ("model_length", "context_exceeded"), ("", "cut_off")]
    {
        let settings = "retries = 0\nmax_output_tokens = 3";
        let (folder, _server) =
            style.serving_with(settings, PROMPTING, [style.ending("Go", [reason; 3])]);
        folder.develop("{}").assert_failed(class, "");
    }
}

#[test]
fn an_empty_answer_is_a_failure() {
    for (style, text) in STYLES.into_iter().zip(["", " \n", "<think>Well"]) {
        let (folder, _server) = style.serving(PROMPTING, [style.says(text)]);
        folder.develop("{}").assert_failed("empty_answer", "empty");
    }
    let style = Style::Anthropic;
    let nothing = style.response(json!({"content": null, "stop_reason": "end_turn"}));
    let (folder, _server) = style.serving(PROMPTING, [nothing]);
    folder.develop("{}").assert_failed("empty_answer", "empty");
}

#[test]
fn an_answer_to_a_prompt_that_ollama_has_shortened_is_not_taken() {
    let loaded = json!({"models": [{"name": "stand-in:latest", "context_length": 512}]});
    for (words, read, is_whole) in [(300, 400, true), (300, 512, false), (900, 23, false)] {
        let body = json!({
            "system_fingerprint": "fp_ollama",
            "choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": 1},
        });
        let source = PROMPTING.replace("Say it", &"word ".repeat(words));
        let replies = [&body, &loaded].map(|it| Response::json(200, it));
        let (folder, _server) = Style::Openai.serving(&source, replies);
        match folder.develop("{}") {
            run if is_whole => assert_eq!(run.result, "Yes"),
            run => run.assert_failed("context_exceeded", "full"),
        }
    }
}

#[test]
fn a_key_that_is_a_word_of_the_api_spoils_no_answer() {
    let style = Style::Openai;
    let (folder, _server) =
        style.serving(PROMPTING, [style.ending("Go finish_reason", ["length"; 3])]);
    let mut command = folder.real_command(&["dev", "main.whip"]);
    command.env("TEST_KEY", "finish_reason");
    let report = Ran::of(&mut command.into()).stdout;
    assert!(report.contains("cut off") && !report.contains("Go "), "{report}");
}

#[test]
fn the_deepest_answer_fits_the_stack_of_its_run() {
    let depth = 120;
    let classes = (0..depth).map(|at| format!("class C{at} {{ x C{} }}\n", at + 1));
    let source = format!(
        "workflow Main() -> bool\n{}class C{depth} {{ }}\ncoerce dig() -> C60 \"Dig\"\n\
         class Deep {{ x Deep? }}\ncoerce sink() -> Deep \"Sink\"\n\
         rule go when started => {{ then a <- coerce dig()\n then b <- coerce sink()\n complete result true }}",
        String::from_iter(classes)
    );
    let nested = |depth| format!("{}{{}}{}", r#"{"x":"#.repeat(depth), "}".repeat(depth));
    let style = Style::Openai;
    let (folder, _server) = style.serving(&source, [60, depth].map(|it| style.says(&nested(it))));
    assert_eq!(folder.develop("{}").result, true);
}
