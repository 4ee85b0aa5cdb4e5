//! The allow-list: which shell commands may run.

/// No entry of it allows more than its author could have meant.
#[derive(Clone, Debug, Default)]
pub struct AllowList(pub(super) Vec<String>);

impl AllowList {
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let entries = entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty());
        let entries: Vec<String> = entries.map(String::from).collect();
        for entry in &entries {
            let program = entry.split_whitespace().next().unwrap_or_default();
            if entry == "*" && entries.iter().any(|other| other != "*") {
                return Err(
                    "a bare `*` allows every command, and stands beside other entries".into()
                );
            }
            if entry != "*" && program.contains('*') {
                return Err(format!(
                    "`{entry}` has a `*` in its first word, and so would allow other programs; \
                     name each program, as in `make *`"
                ));
            }
        }
        Ok(Self(entries))
    }

    /// The entries of the variable, which are separated by `:`.
    pub fn split(text: &str) -> Result<Self, String> {
        Self::new(text.split(':')).map_err(|problem| match text.contains(':') {
            true => format!(
                "{problem}. The list is split at each `:`; an entry that holds one belongs in \
                 whip.toml, as `allow = [\"…\"]` under `[exec]`"
            ),
            false => problem,
        })
    }
}

#[test]
fn a_list_that_would_widen_by_accident_is_refused() {
    for list in ["npm run test:*", "*:ls", "ls: * ", "git*", "./bin/*", "curl http://host/*", "**"]
    {
        assert!(AllowList::split(list).is_err(), "{list}");
    }
    for list in ["*", "*:", "make *:ls", "npm run test*", "ls *.txt", ""] {
        assert!(AllowList::split(list).is_ok(), "{list}");
    }
    assert_eq!(AllowList::new(["npm run test:*"]).unwrap().0, ["npm run test:*"]);
}
