//! What the configuration adds to a request.

use super::{GRADE, GRADING, PROMPTING, STYLES, Style};
use crate::real::KEY;
use crate::standin::Response;
use crate::{Folder, Ran};
use serde_json::json;

#[test]
fn a_query_fields_and_headers_reach_the_server() {
    let settings = "extra_body = { temperature = 0.5, output_config.effort = 'low', tool_choice = 'auto' }\n\
        headers = { Anthropic-Version = 'own', api-key = { env = 'TEST_KEY' } }";
    for style in STYLES {
        let (folder, server) = style.serving(GRADING, [style.says(GRADE)]);
        style.configure(&folder, &format!("{}/a/?api-version=1", server.url()), settings);
        assert_eq!(folder.develop("{}").result["reason"], "down");
        let request = &server.requests()[0];
        let (path, headers, body) = (&request.path, &request.headers, request.json());
        assert!(
            path.starts_with("/a/") && path.ends_with("s?api-version=1") && !path.contains("//")
        );
        assert_eq!((&*headers["anthropic-version"], &*headers["api-key"]), ("own", KEY));
        assert_eq!(
            (&body["temperature"], &body["output_config"]["effort"]),
            (&json!(0.5), &json!("low"))
        );
        assert!(body.pointer(style.schema()).is_some() && body.get("tool_choice").is_none());
    }
}

#[test]
fn a_credential_or_a_field_of_whips_own_is_refused_by_name() {
    let url = "http://127.0.0.1";
    for (url, settings, words) in [
        (url, "headers.Authorization = 'hunter2'", "`authorization` holds a credential"),
        (url, "headers.x-a = { env = 'hunter2' }", "in capitals"),
        (url, "headers.x-a = \"hunter2\\r\\nx-b: c\"", "no header has"),
        (url, "extra_body.messages = ['hunter2']", "`messages`"),
        ("http://127.0.0.1?v=1&api_key=hunter2", "", "no credential"),
    ] {
        let folder = Folder::with(PROMPTING);
        Style::Openai.configure(&folder, url, settings);
        let ran = Ran::of(&mut folder.real_command(&["doctor"]).into());
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains(words) && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn the_limit_of_output_goes_by_the_name_that_the_server_takes() {
    let style = Style::Openai;
    let refusal =
        Response::json(400, &json!({"error": {"message": "Use 'max_completion_tokens'."}}));
    let replies = [refusal.clone(), style.says("No."), refusal];
    let (folder, server) = style.serving_with("max_output_tokens = 9", GRADING, replies);
    folder.develop("{}").assert_failed("invalid_request", "Use");
    let limits = server.requests().into_iter().map(|it| it.json());
    let limits = limits.map(|body| json!([body["max_tokens"], body["max_completion_tokens"]]));
    assert_eq!(json!(Vec::from_iter(limits)), json!([[9, null], [null, 9], [null, 9]]));
}
