//! Which labelled folders a store or a source reaches.

use std::os::unix::fs::symlink;
use tempfile::TempDir;
use whip_core::ir::resources::{FileStore, Watched};
use whip_policy::{Access, Governance, Policy};

const POLICY: &str = "grant file_store vault -> fs:data/vault readable by Hr
    grant file_store board -> fs:data/vault/board readable by Hr, Boss
    grant file_store mail -> imap:inbox
    grant channel data -> data readable by Hr";

fn project() -> (TempDir, Governance) {
    let folder = tempfile::tempdir().unwrap();
    for made in ["data/vault/board", "data/open", "mail", "drop/deep"] {
        std::fs::create_dir_all(folder.path().join(made)).unwrap();
    }
    symlink("data/vault", folder.path().join("shortcut")).unwrap();
    symlink("../../data/vault/later.txt", folder.path().join("drop/deep/note.txt")).unwrap();
    symlink("../../drop", folder.path().join("data/vault/out")).unwrap();
    let plain = Governance::new(Policy::parse(POLICY).unwrap());
    let governance = Governance { folder: folder.path().into(), ..plain };
    (folder, governance)
}

#[test]
fn a_store_counts_as_each_folder_around_it_or_within_its_reach() {
    let (folder, governance) = project();
    let absolute = folder.path().join("data/vault/2027");
    for (root, glob, handles) in [
        ("data/vault", "*.txt", "vault"),
        ("./data/open/../vault/", "**", "board vault"),
        (absolute.to_str().unwrap(), "**", "vault"),
        ("shortcut/new", "**", "vault"),
        ("shortcut/board", "**", "board"),
        ("data", "**", "board other vault"),
        ("data", "*", "other"),
        ("data", "*/*.txt", "other vault"),
        ("data", "{open/a,vault/b}", "board other vault"),
        ("data", "open/**", "other"),
        ("data", "vault/pay.txt", "vault"),
        ("data/vaulted", "**", "other"),
        ("data/vault/out", "**", "board other vault"),
        ("mail", "**", "mail other"),
    ] {
        let store = FileStore { root: root.into(), read: Some(vec![glob.into()]), write: vec![] };
        let found = governance.folders([]).of_store("other", &store, Access::Read);
        assert_eq!(found.join(" "), handles, "{root} {glob}");
    }
}

#[test]
fn a_source_counts_each_folder_that_its_glob_or_a_link_can_reach() {
    let (_folder, governance) = project();
    let folders = governance.folders([]);
    assert_eq!(folders.all().join(" "), "board mail vault");
    for (glob, handles) in [
        ("*.txt", ""),
        ("drop/*.txt", ""),
        ("drop/**/*.txt", "vault"),
        ("short*/*", "vault"),
        ("data/open/*", ""),
        ("data/vault/out/*", "board vault"),
        ("data/o*/../vault/*", "board mail vault"),
    ] {
        let found = folders.of_source(&Watched::Files { glob: glob.into(), dedup: None });
        assert_eq!(found.join(" "), handles, "{glob}");
    }
    let lines = Watched::Lines { path: "drop/deep/note.txt".into(), dedup: None };
    assert_eq!(folders.of_source(&lines).join(" "), "vault");
}
