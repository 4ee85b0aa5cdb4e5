//! Answers that come as server-sent events.

use super::{PROMPTING, READING, STYLES, Style, reads_the_file};
use crate::standin::Response;
use serde_json::{Value as Json, json};

fn stream(events: &[Json]) -> Response {
    Response::events(events.iter().map(|event| (event["type"].as_str().unwrap_or(""), event)))
}

fn chunk(delta: Json, finish_reason: Option<&str>) -> Json {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

/// The events of a Messages stream, from each block's beginning and its deltas.
fn blocks(blocks: &[(Json, Vec<Json>)], stop_reason: &str) -> Vec<Json> {
    let usage = json!({"input_tokens": 10, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
    ];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas
                .iter()
                .map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
        );
    }
    let usage = json!({"input_tokens": null, "output_tokens": 3});
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
    );
    [events, vec![json!({"type": "message_stop"})]].concat()
}

fn saying(style: Style, pieces: [&str; 2]) -> Vec<Json> {
    match style {
        Style::Openai => vec![
            chunk(json!({"role": "assistant", "content": pieces[0]}), None),
            chunk(json!({"role": "assistant", "content": pieces[1]}), Some("stop")),
            json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}),
        ],
        Style::Anthropic => {
            let deltas = pieces.map(|text| json!({"type": "text_delta", "text": text}));
            blocks(&[(json!({"type": "text", "text": ""}), deltas.into())], "end_turn")
        }
        Style::Responses => {
            let said = json!({"type": "message", "content": [{"type": "output_text", "text": pieces.concat()}]});
            let whole = json!({"status": "completed", "output": [said], "usage": {"input_tokens": 10, "output_tokens": 3}});
            vec![
                json!({"type": "response.output_text.delta", "delta": pieces[0]}),
                json!({"type": "response.completed", "response": whole}),
            ]
        }
    }
}

#[test]
fn a_stream_is_put_together_and_one_that_breaks_off_is_asked_for_again() {
    for style in STYLES {
        let events = saying(style, ["Good ", "day"]);
        let begun = &events[..events.len() / 2];
        let busy =
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}});
        let replies = [begun, &[begun, &[busy]].concat(), &events].map(stream);
        let (folder, server) = style.serving_with("stream = true", PROMPTING, replies);
        let run = folder.develop("{}");
        assert_eq!((&run.result, server.requests().len()), (&json!("Good day"), 3));
        assert_eq!(server.requests()[0].json()["stream"], true);
        let paid = if style == Style::Anthropic { 30 } else { 10 };
        assert!(folder.transcripts(&run.id).contains(&format!(r#""input_tokens":{paid},"model""#)));
    }
}

#[test]
fn a_call_is_put_together_and_sent_back_whole() {
    let arguments = reads_the_file().to_string();
    let (head, tail) = arguments.split_at(5);
    let piece = |mut call: Json| {
        call["index"] = 0.into();
        chunk(json!({"tool_calls": [call]}), None)
    };
    let chat = vec![
        piece(
            json!({"id": "c1", "type": "function", "function": {"name": "files-read", "arguments": head}}),
        ),
        piece(json!({"id": "", "function": {"name": null, "arguments": tail}})),
        chunk(json!({}), Some("tool_calls")),
    ];
    let call = json!({"id": "c1", "type": "function", "function": {"name": "files-read", "arguments": arguments}});
    let thinking =
        vec![json!({"thinking": "H"}), json!({"thinking": "m."}), json!({"signature": "s"})];
    let using =
        |input| json!({"type": "tool_use", "id": "c1", "name": "files-read", "input": input});
    let input = [head, tail].map(|text| json!({"partial_json": text}));
    let messages = blocks(
        &[
            (json!({"type": "thinking", "thinking": ""}), thinking),
            (using(json!({})), input.into()),
        ],
        "tool_use",
    );
    let content =
        json!([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, using(reads_the_file())]);
    for (style, events, path, expected) in [
        (Style::Openai, chat, "/messages/2/tool_calls", json!([call])),
        (Style::Anthropic, messages, "/messages/1/content", content),
    ] {
        let replies = [stream(&events), stream(&saying(style, [r#"{"code""#, r#":"4711"}"#]))];
        let (folder, server) = style.serving_with("stream = true", READING, replies);
        assert_eq!(folder.develop("{}").result, r#"{"code":"4711"}"#);
        assert_eq!(server.requests()[1].json().pointer(path), Some(&expected));
    }
}

#[test]
fn events_of_any_shape_give_a_failure_and_no_panic() {
    let kinds = [
        "message_start",
        "content_block_start",
        "content_block_delta",
        "message_delta",
        "response.completed",
    ];
    let shapes = [
        json!(1),
        json!("a"),
        json!([[1]]),
        json!({"index": [], "function": 1, "text": {}, "partial_json": 2}),
    ];
    let odd = |(kind, it): (&str, &Json)| {
        let delta = json!({"tool_calls": [it, {"function": it}], "content": it, "role": it});
        json!({"type": kind, "index": it, "message": it, "usage": it, "content_block": it, "delta": it, "response": it, "choices": [{"delta": delta}]})
    };
    let events: Vec<_> =
        kinds.iter().flat_map(|kind| shapes.iter().map(|it| odd((kind, it)))).collect();
    for style in STYLES {
        let (folder, _server) = style.serving_with("retries = 0", PROMPTING, [stream(&events)]);
        assert_eq!(folder.develop("{}").ending["status"], "failed");
    }
}

#[test]
fn a_stream_is_held_to_the_size_of_a_response() {
    let piece = chunk(json!({"content": "x".repeat(2 << 20)}), None);
    let (folder, _server) = Style::Openai.serving(PROMPTING, [stream(&vec![piece; 5])]);
    folder.develop("{}").assert_failed("output_too_large", "8 MiB");
}
