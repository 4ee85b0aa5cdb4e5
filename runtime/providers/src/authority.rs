//! What each built-in profile lets an agent do.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Authority {
    /// Read files.
    pub read: bool,
    /// Change the files of the working directory.
    pub write: bool,
    /// Run commands that reach the network. They write elsewhere only if it is `unbounded`.
    pub commands: bool,
    /// Search the web.
    pub web: bool,
    pub unbounded: bool,
}

impl Authority {
    const NONE: Self =
        Self { read: false, write: false, commands: false, web: false, unbounded: false };

    /// `None` for a profile that is not built in.
    pub fn of(profile: &str) -> Option<Self> {
        Some(match profile {
            "no-repo" => Self::NONE,
            "internet-research" | "researcher" => Self { web: true, ..Self::NONE },
            "repo-reader" | "issue-triager" => Self { read: true, ..Self::NONE },
            "repo-writer" => Self { read: true, write: true, ..Self::NONE },
            "release-operator" => Self { read: true, write: true, commands: true, ..Self::NONE },
            "permissive" => {
                Self { read: true, write: true, commands: true, web: true, unbounded: true }
            }
            _ => return None,
        })
    }
}
