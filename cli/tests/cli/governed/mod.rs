//! What a policy holds of real resources, and of an instance for all its life.

mod agents;
mod keeping;
mod moving;
mod operating;
mod resources;
mod sharing;

use crate::{Folder, Ran};
use serde_json::Value as Json;

const SECRET: &str = "ninety thousand";

const PAYROLL: &str = "grant file_store pay -> fs:hr/pay readable by Hr
grant channel board -> smtp:board readable by Hr
grant tracker complaints -> issues:complaints readable by Hr
";

const HEAD: &str = "use std.files\nuse std.messaging\nuse std.ingress\nuse std.script
@service
workflow Office
channel press { provider local }
channel board { provider local }
";

/// A program that sends the file `kim.txt` of a store with this root.
fn sending(store: &str, root: &str, channel: &str) -> String {
    format!(
        "{HEAD}file store {store} {{ root \"{root}\" }}
        rule tell_all when started => {{
          then file <- read text from {store} at \"kim.txt\"
          send via {channel} {{ text file.content }} as sent
        }}\n"
    )
}

/// A project with a secret file, and a policy that labels its folder.
fn office(source: &str) -> Folder {
    let folder = Folder::with(source);
    folder.write("policy", PAYROLL);
    folder.write("hr/pay/kim.txt", format!("{SECRET}\n"));
    folder
}

impl Folder {
    fn under(&self, policy: &str, arguments: &[&str]) -> Ran {
        self.whip_with(&[("WHIPPLESCRIPT_IFC_ENVELOPE", policy)], arguments)
    }

    /// The id of the instance that a command starts under the file `policy`.
    #[track_caller]
    fn admitted(&self, arguments: &[&str]) -> String {
        let ran = self.under("policy", &[arguments, &["--json"]].concat());
        ran.assert_fails(0, "");
        ran.json()["instance_id"].as_str().unwrap().into()
    }

    /// From a shell that names no policy.
    fn run_on(&self, id: &str) {
        for command in [&["step"][..], &["worker", "--provider", "fixture"]].repeat(2) {
            self.json(&[command, &[id]].concat());
        }
    }

    fn has_sent(&self, text: &str) -> bool {
        self.whip(&["mailbox", "outbound", "--json"]).stdout.contains(text)
    }

    /// How each run of an instance ended, in its own words.
    fn summaries(&self, id: &str) -> String {
        self.listed(&["runs", id], "summary").to_string()
    }

    fn policy_of(&self, id: &str) -> Json {
        self.json(&["status", id])["policy"].take()
    }
}
