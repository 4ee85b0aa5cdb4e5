//! The formatter: its layout, and that it changes no program.

use std::path::{Path, PathBuf};
use whip_compiler::{Bundle, Options, format, normalize};
use whip_core::ir::Program;

/// Each sample is a line `== ABOUT`, a text, a line `--`, and that text once formatted.
const LAYOUTS: &str = include_str!("cases/layouts.text");

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.file_type().unwrap().is_dir() {
            _ if name.starts_with('.') || name == "target" => {}
            true => files(&entry.path(), found),
            false => found.push(entry.path()),
        }
    }
}

/// Every `.whip` file, every fenced block of a page, and the fragments of the compiler's own tests.
fn programs() -> Vec<(String, String)> {
    let (mut paths, mut programs) = (Vec::new(), Vec::new());
    files(&root(), &mut paths);
    for path in paths {
        let (name, read) = (path.display().to_string(), || std::fs::read_to_string(&path).unwrap());
        if name.ends_with(".whip") {
            programs.push((name, read()));
        } else if name.ends_with(".md") {
            let page = read();
            let blocks = page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
            programs.extend(blocks.map(|(_, block)| (name.clone(), block.into())));
        }
    }
    programs.extend(crate::cases().into_iter().map(|(_, source)| (String::new(), source)));
    programs
}

/// The IR of each workflow, and the codes of the diagnostics. `edit` is applied to every file.
fn meaning(
    path: &str,
    source: &str,
    edit: fn(&str) -> String,
) -> (Vec<Program>, Vec<&'static str>) {
    // A case's includes are in a folder of its name.
    let load = |wanted: &str| {
        let wanted = Path::new(wanted);
        let folders = [Path::new(path).with_extension(""), Path::new(path).with_file_name("")];
        let found = folders.iter().find_map(|it| std::fs::read_to_string(it.join(wanted)).ok());
        found.map(|text| edit(&text)).ok_or(String::new())
    };
    let bundle = Bundle::read(&edit(source), "main.whip", &load);
    let root = bundle.first_workflow();
    let (compiled, diagnostics) = bundle.compile_all(&Options { root, ..Options::default() });
    let workflows = compiled.into_iter().flat_map(|(_, all)| all).map(|it| it.program);
    (workflows.collect(), diagnostics.iter().map(|diagnostic| diagnostic.code).collect())
}

fn without_spaces(text: &str) -> String {
    normalize(text).replace([' ', '\t', '\n'], "")
}

#[test]
fn every_program_of_the_tree_keeps_its_ir_and_its_comments_and_is_formatted_once() {
    let mut compiled = 0;
    for (path, source) in programs() {
        let before = meaning(&path, &source, str::to_owned);
        let Ok(formatted) = format(&source) else {
            assert!(before.0.is_empty(), "{path} compiles, and is refused:\n{source}");
            continue;
        };
        assert_eq!(format(&formatted).unwrap(), formatted, "{path}");
        assert_eq!(without_spaces(&formatted), without_spaces(&source), "{path}");
        let after = meaning(&path, &source, |text| format(text).unwrap_or(text.into()));
        assert!(before == after, "{path} became:\n{formatted}");
        compiled += usize::from(!before.0.is_empty());
    }
    assert!(compiled > 600, "only {compiled} programs were compared");
}

#[test]
fn the_examples_are_formatted_however_they_are_saved() {
    let mut paths = Vec::new();
    files(&root().join("examples"), &mut paths);
    paths.retain(|path| path.extension().is_some_and(|end| end == "whip"));
    for path in paths.into_iter().chain([root().join("cli/src/init/main.whip")]) {
        let clean = std::fs::read_to_string(&path).unwrap();
        // White space is text in a long string.
        let parts = clean.split("\"\"\"").enumerate();
        let outside = |edit: fn(&str) -> String| {
            let edited =
                |(at, part): (usize, &str)| if at % 2 == 0 { edit(part) } else { part.into() };
            parts.clone().map(edited).collect::<Vec<String>>().join("\"\"\"")
        };
        for saved in [
            clean.clone(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r").trim_end().into(),
            outside(|code| code.replace("\n  ", "\n\t")),
            outside(|code| code.replace("\n  ", "\n").replace('\n', " \t\n")),
        ] {
            assert_eq!(format(&saved).unwrap(), clean, "{}", path.display());
        }
    }
}

#[test]
fn each_sample_gets_its_layout() {
    for sample in LAYOUTS.split("\n== ").skip(1) {
        let (about, texts) = sample.split_once('\n').unwrap();
        let (written, expected) = texts.split_once("\n--\n").unwrap();
        let formatted = format(written).unwrap_or_else(|errors| panic!("{about}: {errors:?}"));
        assert!(formatted == expected, "{about}:\n{formatted}");
        assert_eq!(format(expected).unwrap(), expected, "{about}");
    }
}

#[test]
fn a_comment_may_stand_between_any_two_words() {
    let source = include_str!("cases/prelude.whip").to_owned()
        + "rule go when Row as x where x.n not in [ 1 , 2 ] => { tell ann as t \"a\" \
           after t times out { } on failure as f { done x -> record Num { n 1 } } }";
    let expected = crate::program(&source);
    let is_code = |(at, _): &(usize, &str)| source[..*at].matches('"').count().is_multiple_of(2);
    for (at, _) in source.match_indices(' ').filter(is_code) {
        let commented = format!("{} # why\n// and how\n{}", &source[..at], &source[at..]);
        let formatted = format(&commented).unwrap();
        assert_eq!(format(&formatted).unwrap(), formatted);
        assert_eq!(without_spaces(&formatted), without_spaces(&commented));
        assert!(crate::program(&formatted) == expected, "{formatted}");
    }
}

#[test]
fn an_error_of_syntax_is_the_compilers() {
    for source in ["class A { n int", "rule r => { done }", "enum E {\n A B\n}", "@tag", "x = 1"] {
        assert_eq!(format(source).unwrap_err(), crate::checked(source, None).diagnostics);
    }
}

#[test]
fn a_result_that_could_not_be_compiled_is_refused() {
    let comments = "#\n".repeat(20_000);
    let source =
        format!("rule r => {}{comments}{}", "{ after x fails ".repeat(500) + "{", "}".repeat(501));
    let refusal = format(&source).unwrap_err().remove(0);
    assert!(refusal.code == "limit.source_size" && refusal.message.ends_with(" 16 MiB"));
}
