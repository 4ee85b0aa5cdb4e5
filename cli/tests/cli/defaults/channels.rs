//! Which instances get the lines of a local channel's file.

use super::Folder;
use crate::column;
use serde_json::{Value as Json, json};

const DESK: &str = r#"use std.messaging  workflow Desk() -> string  channel desk
    rule go when message from desk as m where m.text == "approve" => { complete result m.text }"#;

impl Folder {
    fn arrives(&self, text: &str) {
        let file = self.json(&["mailbox", "inbound", "desk"])["mailbox"].take();
        self.append(file.as_str().unwrap(), &format!("{}\n", json!({"text": text})));
    }

    fn heard(&self, id: &str) -> Json {
        self.advance(id);
        column(&self.facts(id, "message.desk"), "text")
    }
}

#[test]
fn a_message_goes_to_those_that_are_live_or_else_to_the_next_one() {
    let folder = Folder::with(DESK);
    let start = || folder.instance(&["start", "main.whip"]);
    folder.arrives("early");
    let first = start();
    folder.arrives("for one");
    let second = start();
    folder.arrives("for both");
    assert_eq!(folder.heard(&second), json!(["for both"]));
    assert_eq!(folder.heard(&first), json!(["early", "for one", "for both"]));

    folder.json(&["cancel", &first]);
    folder.arrives("unread");
    folder.json(&["cancel", &second]);
    // Later than any tick of the file system's clock in which it ended.
    std::thread::sleep(std::time::Duration::from_millis(20));
    folder.arrives("approve");
    assert_eq!(folder.heard(&start()), json!(["approve"]));
    assert_eq!(folder.heard(&start()), json!([]));
}

#[test]
fn one_message_approves_one_of_several_that_start_at_once() {
    let folder = Folder::with(DESK);
    folder.json(&["cancel", &folder.instance(&["start", "main.whip"])]);
    folder.arrives("approve");
    let dev = || folder.json(&["dev", "main.whip"])["status"] == "completed";
    let approved =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(dev)).map(|it| it.join().unwrap()));
    assert_eq!(approved.iter().filter(|it| **it).count(), 1);
}
