//! The words for the kinds of resource.

use super::Policy;

pub(crate) const FILE_STORE: &str = "file_store";

/// Each kind, with the other words for it. A grant with any other word says nothing of its kind.
const KINDS: [(&str, &[&str]); 18] = [
    (FILE_STORE, &["file", "files", "folder", "store"]),
    ("channel", &[]),
    ("tracker", &[]),
    ("provider", &["model"]),
    ("factbase", &["class", "fact"]),
    ("output", &["failure"]),
    ("milestone", &[]),
    ("invoke", &[]),
    ("signal", &[]),
    ("stream", &[]),
    ("exec", &[]),
    ("capability", &[]),
    ("ledger", &[]),
    ("lease", &[]),
    ("counter", &[]),
    ("human", &[]),
    ("source", &[]),
    ("input", &[]),
];

pub(crate) fn known_kind(word: &str) -> Option<&'static str> {
    let is_word = |known: &&str| known.eq_ignore_ascii_case(word);
    let entry = KINDS.iter().find(|(kind, others)| is_word(kind) || others.iter().any(is_word));
    entry.map(|(kind, _)| *kind)
}

impl Policy {
    /// Each handle with a reader or a voucher that a program could use as a tracker.
    pub fn labelled_trackers(&self) -> impl Iterator<Item = &String> {
        self.bindings.keys().filter(|handle| {
            let kinds = Vec::from_iter(self.known_kinds(handle));
            let fits = kinds.contains(&"tracker") || kinds.is_empty() && !handle.contains(':');
            fits && self.labels(handle)
        })
    }

    /// What the policy says that a handle is. An envelope of version 1 tells only a provider.
    pub(crate) fn known_kinds(&self, handle: &str) -> impl Iterator<Item = &'static str> {
        let (words, resource) = (self.kinds.get(handle), self.resources.get(self.address(handle)));
        let is_provider = words.is_none() && resource.is_some_and(|it| it.principal);
        let kinds = words.into_iter().flatten().filter_map(|word| known_kind(word));
        kinds.chain(is_provider.then_some("provider"))
    }
}
