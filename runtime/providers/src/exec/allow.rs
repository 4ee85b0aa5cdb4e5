//! The allow-list: which shell commands may run.

/// No entry of it allows more than its author could have meant.
#[derive(Clone, Debug, Default)]
pub struct AllowList(pub(super) Vec<String>);

/// The word that names the program: the first that is neither an assignment nor `!`.
pub(super) fn program(command: &str) -> Option<String> {
    let is_assignment = |word: &str| word.split_once('=').is_some_and(|it| !it.0.contains('/'));
    shlex::Shlex::new(command).find(|word| word != "!" && !is_assignment(word))
}

/// An entry that ends in `*`, and that may as well be the rest of a name with a colon in it.
/// Scripts and images have such names, and they follow `run`, as in `npm run lint:sh *`.
fn doubtful_entry(text: &str) -> Option<&str> {
    let mut is_in_name = false;
    text.split(':').find(|entry| {
        let is_doubtful = is_in_name && entry.trim_end().ends_with('*');
        is_in_name |= entry.contains(" run ") || entry.contains(" run-script ");
        is_in_name &= !entry.ends_with(['*', ' ']);
        is_doubtful
    })
}

impl AllowList {
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let entries = entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty());
        let entries: Vec<String> = entries.map(String::from).collect();
        for entry in &entries {
            if entry == "*" && entries.iter().any(|other| other != "*") {
                return Err(
                    "a bare `*` allows every command, and stands beside other entries".into()
                );
            }
            if entry != "*" && program(entry).map_or(entry.ends_with('*'), |it| it.contains('*')) {
                return Err(format!(
                    "`{entry}` has a `*` where the program is named, and so would allow other programs; \
                     name each program, as in `make *`"
                ));
            }
        }
        Ok(Self(entries))
    }

    /// The entries of the variable, which are separated by `:`.
    pub fn split(text: &str) -> Result<Self, String> {
        let list = Self::new(text.split(':')).and_then(|list| match doubtful_entry(text) {
            Some(entry) => Err(format!(
                "`{entry}` may be an entry or the end of the one before; \
                 if it is an entry, put a space before its `:`"
            )),
            None => Ok(list),
        });
        list.map_err(|problem| match text.contains(':') {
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
    for list in
        ["CI=1 *", "CI=*", "A='x y' B=2 m*", "A=\"x *", "! *", "npm run a:sh *", "a run b:c:sh *"]
    {
        assert!(AllowList::split(list).is_err(), "{list}");
    }
    for list in [
        "CI=1 make *",
        "ls:make *",
        "a *:b *",
        "git status:make *",
        "npm run a :make *",
        "a b:c d",
        "echo \"a*",
    ] {
        assert!(AllowList::split(list).is_ok(), "{list}");
    }
    assert_eq!(AllowList::new(["npm run test:*"]).unwrap().0, ["npm run test:*"]);
}
