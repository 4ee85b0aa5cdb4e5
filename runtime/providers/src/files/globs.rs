//! What a glob matches. As in a shell, it passes over a hidden name unless it spells the dot.

use globset::GlobBuilder;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

pub(super) fn matches(glob: &str, path: &Path) -> bool {
    matches_any_name(glob.trim_start_matches("./"), path) && spells_hidden_names(glob, path)
}

fn matches_any_name(glob: &str, path: &Path) -> bool {
    let glob = GlobBuilder::new(glob).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

/// Whether each hidden name in the path is matched by a segment that begins with a dot.
pub fn spells_hidden_names(glob: &str, path: &Path) -> bool {
    let has_dot = |segment: &&str| {
        segment.starts_with('.')
            || segment.starts_with('{') && (segment.contains("{.") || segment.contains(",."))
    };
    path.components().all(|component| match component {
        Component::Normal(name) if name.as_bytes().starts_with(b".") => {
            glob.split('/').filter(has_dot).any(|it| matches_any_name(it, name.as_ref()))
        }
        _ => true,
    })
}

#[test]
fn a_hidden_name_must_be_spelled() {
    for (glob, path, is_match) in [
        ("**", "a/b.txt", true),
        ("**", ".env", false),
        ("./**", "a/.git/config", false),
        ("*.txt", ".notes.txt", false),
        ("?env", ".env", false),
        (".env", ".env", true),
        ("**/.*", "a/.env", true),
        (".github/**", ".github/ci.yml", true),
        (".github/**", ".github/.token", false),
        ("{.env,notes}", ".env", true),
    ] {
        assert_eq!(matches(glob, path.as_ref()), is_match, "{glob} on {path}");
    }
}
