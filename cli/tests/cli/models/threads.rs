//! A thread that outgrows `thread_bytes`.

use super::Style;

const CHAT: &str = r#"workflow Main() -> string
agent helper { provider owned  profile "no-repo"  thread continue  compaction WAY }
rule go when started => {
  then a <- tell helper "one"
  then b <- tell helper "two"
  then c <- tell helper "three"
  complete result c.text
}"#;

/// The texts of each request, for a thread that is too long after its first answer alone.
fn requests(way: &str, replies: &[&str]) -> Vec<String> {
    let long = "x".repeat(300);
    let replies = [&*long].into_iter().chain(replies.iter().copied());
    let replies = replies.map(|text| Style::Anthropic.says(text));
    let (folder, server) = Style::Anthropic.serving(&CHAT.replace("WAY", way), replies);
    folder.write("whip.toml", folder.read("whip.toml") + "thread_bytes = 300\n");
    assert_eq!(folder.develop("{}").result, "end");
    let sent = server.requests().into_iter().map(|it| it.json()["messages"].to_string());
    sent.map(|messages| messages.replace(&long, "LONG")).collect()
}

/// Those of the words that a request has.
fn words(request: &str) -> String {
    let all = ["one", "LONG", "gist", "two", "short", "three"];
    Vec::from_iter(all.into_iter().filter(|word| request.contains(word))).join(" ")
}

#[test]
fn each_way_of_compaction_decides_what_later_turns_are_told() {
    for (way, replies, expected) in [
        ("none", &["short", "end"][..], &["one", "one LONG two", "one LONG two short three"][..]),
        ("hard_reset", &["short", "end"], &["one", "two", "two short three"]),
        (
            "summarize",
            &["gist", "short", "end"],
            &["one", "one LONG", "gist two", "gist two short three"],
        ),
    ] {
        assert_eq!(
            Vec::from_iter(requests(way, replies).iter().map(|it| words(it))),
            expected,
            "{way}"
        );
    }
}
