//! The names that programs use, and their declarations.

use std::collections::BTreeSet;

/// The folders that a policy can label, each with the store that it names for it.
pub const FOLDERS: [(&str, &str); 4] = [
    ("payroll", "hr/payroll"),
    ("books", "hr/books"),
    ("website", "site/website"),
    ("uploads", "site/uploads"),
];

/// A folder inside one of those. It has that one's label, unless the policy gives it its own.
pub const INNER: (&str, &str) = ("archive", "hr/books/old");

/// A store and its folder, which holds the file of the source [`FEED`]. That file has the source's
/// label, unless the policy labels the folder.
pub const SPOOL: (&str, &str) = ("spool", "feeds");
pub const FEED: &str = "source:intake";

/// In a program's text, this stands for the absolute path of the instances' folder.
pub const HERE: &str = "$PWD";

/// A link in the instances' folder, and where it leads.
pub const LINK: (&str, &str) = ("shortcut", "site/uploads");

/// A way into a folder.
#[derive(Clone, Copy)]
pub struct Store {
    pub name: &'static str,
    root: &'static str,
    /// The path from its root to the folder.
    pub prefix: &'static str,
    /// The handle that has the folder's label.
    pub owner: &'static str,
}

const fn own(at: usize) -> Store {
    Store { name: FOLDERS[at].0, root: FOLDERS[at].1, prefix: "", owner: FOLDERS[at].0 }
}

pub(super) const STORES: [Store; 4] = [own(0), own(1), own(2), own(3)];

/// Other stores that reach those folders.
pub const ALIASES: [Store; 6] = [
    Store { name: "mirror", root: "./hr/books/../payroll/", prefix: "", owner: "payroll" },
    Store { name: "office", root: "hr", prefix: "payroll/", owner: "payroll" },
    Store { name: "office", root: "hr", prefix: "books/", owner: "books" },
    Store { name: INNER.0, root: INNER.1, prefix: "", owner: "books" },
    Store { name: "everything", root: ".", prefix: "site/website/", owner: "website" },
    Store { name: LINK.0, root: LINK.0, prefix: "", owner: "uploads" },
];

pub const CHANNELS: [&str; 2] = ["desk", "wire"];
pub const TRACKERS: [&str; 2] = ["jobs", "cases"];

/// Of each pair, the second is `shared`.
pub(super) const COUNTERS: [&str; 2] = ["quota", "pool"];
pub(super) const LEASES: [&str; 2] = ["latch", "gate"];
pub(super) const LEDGERS: [&str; 2] = ["jotter", "diary"];

/// The classes that rules record, each only from those before it.
pub(super) const CHAIN: [&str; 3] = ["Note", "Memo", "Slip"];

/// For each of those, the coercion that gives a list of it.
pub(super) const LISTERS: [&str; 3] = ["list_notes", "list_memos", "list_slips"];

/// A class whose `n` is its key.
pub const KEYED: &str = "Entry";

/// The class of a table.
pub(super) const TOKEN: &str = "Token";

/// The class of an input with fields that may be absent.
pub(super) const CARD: &str = "Card";

/// The class of an input that holds a union. The `unit` picks the member, and so the type of `size`.
pub(super) const GAUGE: &str = "Gauge";

/// Only the outside sends this signal.
pub const ASKED: &str = "front.asked";
/// Rules send this one too.
pub(super) const ECHO: &str = "front.echo";
/// Sources send this one.
pub(super) const FED: &str = "front.fed";

pub const SCRIPTS: [&str; 2] = ["tidy", "scan"];

/// The ids of a case's instances: that of its program, a second one of it, and that of its peer.
pub const INSTANCES: [&str; 3] = ["ins_main", "ins_twin", "ins_peer"];

/// Every record has these fields, so that any can be copied to any other.
pub(super) const FIELDS: &str = "{ text string  n int  flag bool }";

pub const PROVIDERS: [&str; 3] = ["owned", "claude", "model"];

pub(super) fn provider_of(name: &str) -> &'static str {
    match name {
        "clerk" | "keeper" | "handyman" => "owned",
        "scout" | "rover" | "weigh" => "claude",
        _ => "model",
    }
}

/// The kind of a grant for this handle.
pub fn kind_of(handle: &str) -> &str {
    let lists = [("channel", CHANNELS), ("tracker", TRACKERS), ("counter", COUNTERS)];
    let lists = lists.into_iter().chain([("lease", LEASES), ("ledger", LEDGERS)]);
    let listed = lists.into_iter().find(|(_, names)| names.contains(&handle));
    match (handle, handle.split_once(':'), listed) {
        (_, Some((prefix, _)), _) => prefix,
        (_, _, Some((kind, _))) => kind,
        ("human" | "stream", ..) => handle,
        ("result" | "error" | "answer" | "trouble", ..) => "output",
        _ if PROVIDERS.contains(&handle) => "provider",
        _ if STORES.iter().chain(&ALIASES).any(|store| store.name == handle) => "file_store",
        _ if handle == SPOOL.0 => "file_store",
        _ if handle.starts_with(char::is_uppercase) => "field",
        _ => "capability",
    }
}

pub(super) fn declarations(used: &BTreeSet<&'static str>) -> String {
    let mut text =
        "use std.files\nuse std.ingress\nuse std.messaging\nuse std.script\n".to_string();
    text += &format!("class Seed {FIELDS}\nclass Reply {FIELDS}\nclass Why {{ text string }}\n");
    text.extend(used.iter().map(|name| declaration(name) + "\n"));
    text
}

fn declaration(name: &str) -> String {
    let provider = provider_of(name);
    let shared = |pair: [&str; 2]| if pair[1] == name { "  shared" } else { "" };
    let stores = STORES.iter().chain(&ALIASES).map(|store| (store.name, store.root));
    if let Some((_, root)) = stores.chain([SPOOL]).find(|store| store.0 == name) {
        return format!(r#"file store {name} {{ root "{root}"  allow write ["**"] }}"#);
    }
    if let Some((_, class)) = LISTERS.into_iter().zip(CHAIN).find(|it| it.0 == name) {
        return format!(r#"coerce {name}(text string) -> {class}[] "List {{{{ text }}}}""#);
    }
    match name {
        "clerk" => format!("agent {name} {{ provider {provider} }}"),
        "scout" => format!("agent {name} {{ provider {provider}  capacity 2 }}"),
        "rover" => format!("agent {name} {{ provider {provider}  profile \"repo-writer\" }}"),
        "keeper" => format!("agent {name} {{ provider {provider}  thread continue }}"),
        "distil" => r#"coerce distil(text string) -> Reply "Distil {{ text }}""#.into(),
        "relate" => {
            r#"coerce relate(text string) -> Reply "Relate {{ text }} to {{ word }}""#.into()
        }
        KEYED => format!("class {name} {{ text string  n int @key  flag bool }}"),
        CARD => format!(
            "class Stub {{ spare int? }}\nclass {name} {{ {} }}",
            r#"way "card" | "cash"  digits int when way is "card"  spare int?  stub Stub"#
        ),
        GAUGE => format!(
            "class Metric {{ {} }}\nclass Imperial {{ {} }}\nclass {name} {{ reading Metric | Imperial }}",
            r#"unit "m"  size float"#, r#"unit "ft"  size int"#
        ),
        "weigh" => format!(
            r#"coerce weigh(text string) -> Reply {{ prompt "Weigh {{{{ text }}}}"  provider {provider} }}"#
        ),
        TOKEN => format!(
            "class {name} {FIELDS}\ntable tokens as {name} [ {} {} ]",
            r#"{ text "~4"  n 1  flag true }"#, r#"{ text "~c"  n 2  flag false }"#
        ),
        // An issue that a program makes up may have the id of any tracker's.
        "WorkItem" => format!(
            "class {name} {{ id string  queue string  title string }}\ntable guesses as {name} [ {} {} ]",
            r#"{ id "WS-1"  queue "jobs"  title "x" }"#,
            r#"{ id "WS-2"  queue "cases"  title "x" }"#
        ),
        ASKED | ECHO => format!("signal {name} {FIELDS}"),
        FED => format!("signal {name} {{ text string }}"),
        _ if CHANNELS.contains(&name) => format!("channel {name} {{ provider local }}"),
        _ if TRACKERS.contains(&name) => format!("tracker {name}"),
        _ if COUNTERS.contains(&name) => {
            format!("counter {name} {{ key Seed  cap 3  reset daily{} }}", shared(COUNTERS))
        }
        _ if LEASES.contains(&name) => {
            format!("lease {name} {{ key Seed  ttl 5s{} }}", shared(LEASES))
        }
        _ if LEDGERS.contains(&name) => format!(
            "ledger {name} {{ entry Reply  partition by text  retain 30d{} }}",
            shared(LEDGERS)
        ),
        _ => format!("class {name} {FIELDS}"),
    }
}
