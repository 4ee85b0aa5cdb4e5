//! The docs refer to nothing that is gone, and leave out no property or bite.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use whip_core::catalogue::{Access, Kind};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_ours = |path: &PathBuf| {
        !path.ends_with("target") && !path.file_name().unwrap().to_string_lossy().starts_with('.')
    };
    let below = |path: PathBuf| match path.is_dir() {
        true => files(&path, extension),
        false => {
            Vec::from_iter(path.extension().is_some_and(|end| end == extension).then_some(path))
        }
    };
    paths.filter(is_ours).flat_map(below).collect()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

type Bites = BTreeSet<(String, String)>;

/// Each property and mechanism in the table of that model, and the tests that it names.
fn guarantees(model: &str) -> (Bites, Vec<String>) {
    let page = read("docs/researcher/guarantees.md");
    let table = page.lines().skip_while(|line| !line.starts_with(&format!("| Promise | {model} ")));
    let (mut bites, mut tests) = (Bites::new(), vec![]);
    for row in table.take_while(|line| line.starts_with('|')).skip(2) {
        let cells: Vec<Vec<_>> = row.split('|').map(|cell| quoted(cell).collect()).collect();
        assert!(cells[2].len() == 1 && !cells[3].is_empty() && !cells[4].is_empty(), "{row}");
        bites.extend(cells[3].iter().map(|bite| (cells[2][0].into(), bite.to_string())));
        tests.extend(cells[4].iter().map(|test| test.to_string()));
    }
    (bites, tests)
}

/// The first two words of each line.
fn pairs<'a>(lines: impl Iterator<Item = &'a str>) -> Bites {
    let pair = |line: &str| {
        let mut words = line.split([' ', '{']).filter(|word| !word.is_empty());
        Some((words.next()?.into(), words.next()?.into()))
    };
    lines.filter(|line| !line.starts_with('#')).filter_map(pair).collect()
}

#[test]
fn the_guarantees_are_exactly_the_models_properties_and_bites() {
    assert_eq!(guarantees("Maude").0, pairs(read("formal/maude/bites.txt").lines()));
    assert_eq!(guarantees("TLA+").0, pairs(read("formal/tla/bites.txt").lines()));
    assert_eq!(guarantees("Protocol").0, pairs(read("formal/tla/protocol/bites.txt").lines()));
    let lean = ["Bites", "TypingBites", "Flow/Bites"]
        .map(|it| read(format!("formal/lean/Whip/{it}.lean")))
        .concat();
    let refuted = lean.lines().filter(|line| line.starts_with("theorem bite_"));
    assert_eq!(guarantees("Lean").0, pairs(refuted.map(|line| line.split_once('¬').unwrap().1)));
}

#[test]
fn every_test_of_a_guarantee_exists() {
    let code: String = files(root(), "rs").into_iter().map(read).collect();
    let models = ["Maude", "TLA+", "Protocol", "Lean"];
    for test in models.into_iter().flat_map(|model| guarantees(model).1) {
        let is_case = root().join(format!("conformance/suite/{test}.json")).exists();
        assert!(is_case || code.contains(&format!("#[test]\nfn {test}(")), "no test `{test}`");
    }
}

#[test]
fn the_worked_example_quotes_the_tree() {
    let sources = [files(root(), "maude"), files(&root().join("reference"), "rs")].concat();
    let tree: String =
        sources.into_iter().map(read).chain([read("formal/maude/bites.txt")]).collect();
    let page = read("docs/researcher/formal.md");
    let blocks: Vec<_> = page.split("   ```").skip(1).step_by(2).collect();
    assert!(!blocks.is_empty());
    for line in blocks.iter().flat_map(|block| block.lines().skip(1)) {
        assert!(tree.contains(line.trim()), "{line}");
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for page in files(root(), "md") {
        for link in read(&page).split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (path, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let has_section = || {
                read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            let alive = target.exists() && (section.is_empty() || has_section());
            assert!(alive || link.contains("://"), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_table_of_effect_kinds_is_the_catalogue() {
    let listed =
        |names: Vec<&str>| Vec::from_iter(names.iter().map(|it| format!("`{it}`"))).join(", ");
    let row = |kind: &Kind| {
        let (entry, family) = (kind.entry(), kind.family());
        let name = entry
            .only_target
            .map_or(listed(vec![entry.name]), |to| format!("`{}` to `{to}`", entry.name));
        let input = listed(kind.input_fields().into());
        let result = listed(kind.result_fields().iter().map(|(name, _)| *name).collect());
        let access = match entry.access {
            Access::Neither => "",
            Access::Reads => "reads",
            Access::Writes => "writes",
            Access::ReadsAndWrites => "both",
        };
        let repeats = if entry.is_repeatable { "yes" } else { "" };
        let (fact, tag) =
            (format!("{}.{}", family.prefix, family.success), entry.service.feature());
        format!("| {name} | {input} | {result} | `{fact}` | `{tag}` | {access} | {repeats} |\n")
            .replace("  ", " ")
    };
    let table: String = Kind::ALL.iter().map(row).collect();
    assert!(
        read("docs/implementer/effects.md").contains(&format!("--- |\n{table}\n")),
        "the rows must be:\n{table}"
    );
}
