//! A server that fails, and a turn that is stopped.

use super::{GRADE, GRADING, STYLES};
use crate::real::{KEY, research_by};
use crate::standin::{Reply, Response, StandIn};
use serde_json::json;

fn error(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"error": {"type": "any", "message": message}}))
}

#[test]
fn passing_faults_are_survived() {
    for style in STYLES {
        let faults = [
            error(429, "slow down").header("retry-after", "0.01").into(),
            error(500, "oops").into(),
            Response::text(200, "{\"choices\": [").into(),
            Reply::Drop,
            Reply::CutShort(style.says(GRADE)),
        ];
        for some in [&faults[..4], &faults[4..]] {
            let (folder, server) =
                style.serving(GRADING, [some, &[style.says(GRADE).into()]].concat());
            assert_eq!(folder.develop("{}").result["reason"], "down");
            assert_eq!(server.requests().len(), some.len() + 1);
        }
    }
}

#[test]
fn retries_are_bounded_and_a_lasting_fault_gets_none() {
    for style in STYLES {
        for (reply, class, words, tries) in [
            (error(503, "busy"), "server_error", "tried 5 times", 5),
            (error(429, "later").header("retry-after", "3600"), "rate_limited", "3600 s", 1),
            (error(401, &format!("bad key {KEY}")), "unauthorized", "bad key", 1),
            (error(400, "no such model"), "invalid_request", "no such model", 1),
        ] {
            let (folder, server) = style.serving(GRADING, vec![reply; 6]);
            folder.develop("{}").assert_failed(class, words);
            assert_eq!(server.requests().len(), tries, "{class}");
        }
    }
}

#[test]
fn a_redirect_does_not_take_the_key_elsewhere() {
    let (style, elsewhere) = (STYLES[0], StandIn::scripted([Reply::Drop]));
    let (folder, _server) =
        style.serving(GRADING, [Response::text(307, "").header("location", &elsewhere.url())]);
    folder.develop("{}").assert_failed("redirect", "base_url");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn cancelling_ends_the_request() {
    let (folder, server) = STYLES[1].serving(&research_by("owned"), [Reply::Hang]);
    folder.cancel_a_turn(&server);
}

#[test]
fn a_full_context_and_spent_credit_are_known_by_their_words() {
    let vllm =
        json!({"object": "error", "message": "This model's maximum context length is 8 tokens."});
    for (reply, class) in [
        (error(400, "prompt is too long: 9 tokens > 8 maximum"), "context_exceeded"),
        (error(400, "request (9 tokens) exceeds the available context size"), "context_exceeded"),
        (Response::json(400, &vllm), "context_exceeded"),
        (error(200, "Your input exceeds the context window"), "context_exceeded"),
        (error(400, "Your credit balance is too low"), "quota_exhausted"),
    ] {
        let (folder, server) = STYLES[1].serving(GRADING, [reply]);
        folder.develop("{}").assert_failed(class, "");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_request_that_times_out_is_repeated_only_twice() {
    let (folder, server) =
        STYLES[0].serving_with("request_timeout_seconds = 1", GRADING, vec![Reply::Hang; 5]);
    folder.develop("{}").assert_failed("request_timeout", "tried 3 times");
    assert_eq!(server.requests().len(), 3);
}
