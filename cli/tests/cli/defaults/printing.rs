//! Users' text cannot steer a terminal.

use super::Folder;

const STEERING: &str = "a\u{1b}[31m\u{7}\u{9b}\u{202e}\u{2066}\rb";

#[test]
fn no_command_passes_on_an_escape_or_direction_code() {
    let folder =
        Folder::with("workflow Echo() -> int  rule go when started => { complete result 1 }");
    folder.write("bad.whip", format!("workflow W  include \"{STEERING}\""));
    let data = serde_json::json!({STEERING: 1}).to_string();
    folder.json(&["issue", "new", "--tracker", "jobs", "--title", STEERING]);
    folder.json(&["issue", "claim", "WS-1", "--actor", STEERING]);
    for words in [
        &["issue", "claim", "WS-1"][..],
        &["issue", "show", "WS-1"],
        &["issue", "show", "WS-1", "--json"],
        &["status", STEERING],
        &["check", STEERING],
        &["check", "bad.whip"],
        &["explain", STEERING],
        &["dev", "main.whip", "--input", &data],
        &["dev", "main.whip", "--max-firings", STEERING],
        &[STEERING],
    ] {
        let ran = folder.whip(words);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            !printed.is_empty()
                && !printed.contains(|it: char| STEERING.contains(it) && !it.is_ascii_graphic()),
            "{words:?}: {printed:?}"
        );
    }
    assert_eq!(folder.json(&["issue", "show", "WS-1"])["title"], STEERING);
}
