//! Rules that budget what a call has cost.

use super::{READING, STYLES, Style, reads_the_file};
use crate::standin::Reply;
use serde_json::json;

#[test]
fn a_turn_is_charged_for_each_of_its_requests() {
    let source = READING
        .replace(
            "-> string",
            "-> int\nuse std.coord\ncounter budget { key Found  cap 100  reset daily }",
        )
        .replace(
            "complete result turn.text",
            "consume budget for turn.agent amount turn.usage.total_tokens as spent
             after spent ok { complete result spent.remaining }
             after spent over { }",
        );
    for style in STYLES {
        let malformed = style.response(json!({}));
        let replies = [
            style.calls("files-read", reads_the_file()),
            malformed,
            style.says(r#"{"code": "4711"}"#),
        ];
        let (folder, _server) = style.serving(&source, replies);
        assert_eq!(folder.develop("{}").result, 100 - 3 * 13);
    }
}

#[test]
fn a_model_call_has_its_counts_however_it_ends() {
    let style = Style::Openai;
    let wrong = || Reply::from(style.says("No."));
    for (call, outcome, replies, requests) in [
        (r#"prompt "Say""#, "succeeds", vec![wrong()], 1),
        ("coerce count()", "completes", vec![wrong(), style.says(r#"{"value": 1}"#).into()], 2),
        (r#"decide "Is it?" -> { ok bool }"#, "fails", vec![wrong(); 3], 3),
        ("coerce count() timeout 3s", "times out", vec![wrong(), Reply::Hang], 1),
    ] {
        let source = format!(
            r#"workflow Main() -> string
            coerce count() -> int "Count"
            rule go when started => {{
              {call} as asked
              after asked {outcome} as it {{
                complete result "{{{{ it.usage.input_tokens }}}} {{{{ it.usage.output_tokens }}}}"
              }}
            }}"#
        );
        let (folder, _server) = style.serving(&source, replies);
        assert_eq!(folder.develop("{}").result, format!("{} {}", 10 * requests, 3 * requests));
    }
}
