//! The files of one case, from the binary or from a folder.

use crate::order::extension;
use include_dir::{Dir, DirEntry};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use whip_core::document;
use whip_core::limits::SOURCE_BYTES;

#[derive(Clone, Debug)]
pub struct Bundle {
    /// Its folder and stem, such as `core/timers`.
    pub name: String,
    /// `NAME.json`, without a byte-order mark.
    pub json: String,
    /// `NAME.whip`, `NAME.2.whip` and so on. There is at least one.
    pub sources: Vec<String>,
    /// The files of the folder `NAME/`, by their paths in it.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Bundle {
    /// The cases that are built in as `folder`, by name.
    pub fn embedded(folder: &'static Dir) -> Vec<Self> {
        fn paths(folder: &Dir) -> Vec<PathBuf> {
            let below = |entry: &DirEntry| entry.as_dir().map_or(vec![entry.path().into()], paths);
            folder.entries().iter().flat_map(below).collect()
        }
        let read =
            |path: &Path| Ok(folder.get_file(path).expect("it was listed").contents().into());
        gather(Path::new(""), paths(folder).into_iter().collect(), read)
            .unwrap_or_else(|problem| panic!("a built-in case is malformed: {problem}"))
    }

    /// The cases below a folder, by name, or the one case that a file belongs to.
    pub fn read(path: &Path) -> Result<Vec<Self>, String> {
        let unreadable = |error| format!("{}: {error}", path.display());
        let is_folder = path.metadata().map_err(unreadable)?.is_dir();
        let root = if is_folder { path } else { path.parent().unwrap_or(path) };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_wanted = |name: &str| {
            let rest = name.strip_prefix(&*stem);
            is_folder || rest.is_some_and(|rest| rest.is_empty() || is_case_extension(rest))
        };
        let mut paths = BTreeSet::new();
        list(root, Path::new(""), &is_wanted, &mut paths).map_err(unreadable)?;
        let bundles = gather(root, paths, |path| read_file(&root.join(path)))?;
        if bundles.is_empty() {
            return Err(format!(
                "{} holds no case: a NAME.whip with its NAME.json",
                path.display()
            ));
        }
        Ok(bundles)
    }

    /// Each file, by its path below the folder that holds the cases.
    pub fn contents(&self) -> impl Iterator<Item = (PathBuf, &[u8])> {
        let beside = |extension: &str| PathBuf::from(format!("{}.{extension}", self.name));
        let sources = (1..).zip(&self.sources).map(move |(at, it)| (beside(&extension(at)), it));
        let texts = sources.chain([(beside("json"), &self.json)]);
        let files = self.files.iter().map(|(path, it)| (Path::new(&self.name).join(path), &**it));
        texts.map(|(path, text)| (path, text.as_bytes())).chain(files)
    }
}

/// The extension and the text of each file of a case.
pub type Files = Vec<(String, String)>;

/// Gives the path of each file.
pub fn write_case(folder: &Path, name: &str, files: &Files) -> Result<Vec<PathBuf>, String> {
    let write = |(extension, text): &(String, String)| {
        let path = folder.join(format!("{name}.{extension}"));
        write_file(&path, text.as_bytes())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    };
    files.iter().map(write).collect()
}

/// Writes a file, and the folders above it.
pub fn write_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, contents)
}

fn is_case_extension(dotted: &str) -> bool {
    let number = dotted.strip_prefix('.').and_then(|rest| rest.strip_suffix(".whip"));
    [".json", ".whip"].contains(&dotted) || number.is_some_and(|it| it.parse::<usize>().is_ok())
}

fn list(
    root: &Path,
    below: &Path,
    is_wanted: &dyn Fn(&str) -> bool,
    found: &mut BTreeSet<PathBuf>,
) -> io::Result<()> {
    for entry in Path::new(".").join(root).join(below).read_dir()? {
        let name = entry?.file_name();
        let path = below.join(&name);
        match root.join(&path) {
            _ if !is_wanted(&name.to_string_lossy()) => {}
            place if place.is_dir() => list(root, &path, &|_| true, found)?,
            place if place.is_file() => drop(found.insert(path)),
            _ => {}
        }
    }
    Ok(())
}

/// Refuses a file that is larger than a program may be.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    if File::open(path)?.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)? > SOURCE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", SOURCE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Sorts files into cases. Half a case is an error, since to pass over it would look like a pass.
fn gather(
    root: &Path,
    mut paths: BTreeSet<PathBuf>,
    read: impl Fn(&Path) -> io::Result<Vec<u8>>,
) -> Result<Vec<Bundle>, String> {
    let at = |path: &Path, problem: String| format!("{}: {problem}", root.join(path).display());
    let bytes = |path: &Path| read(path).map_err(|error| at(path, error.to_string()));
    // A program keeps its byte-order mark, which may be what its case is about.
    let text = |path: &Path| {
        let bytes = bytes(path)?;
        document::text(&bytes).map_err(|problem| at(path, problem))?;
        Ok::<String, String>(String::from_utf8_lossy(&bytes).into())
    };
    let is_visible = |path: &&PathBuf| !path.iter().any(|it| it.to_string_lossy().starts_with('.'));
    let ends = |path: &Path, end: &str| path.extension().is_some_and(|it| it == end);
    let mut descriptions: Vec<PathBuf> =
        paths.iter().filter(is_visible).filter(|path| ends(path, "json")).cloned().collect();
    // A case comes before what is in its folder, which may be JSON too.
    descriptions.sort_by_key(|path| path.iter().count());
    let mut bundles = vec![];
    for json in descriptions {
        if !paths.remove(&json) {
            continue;
        }
        let programs = (1..).map(|number| json.with_extension(extension(number)));
        let programs = programs.take_while(|path| paths.remove(path));
        let sources = programs.map(|path| text(&path)).collect::<Result<Vec<_>, _>>()?;
        if sources.is_empty() {
            return Err(at(&json, "there is no `.whip` file of the same name beside it".into()));
        }
        let folder = json.with_extension("");
        let inside = paths.range(folder.clone()..).take_while(|path| path.starts_with(&folder));
        let mut files = vec![];
        for path in inside.filter(|path| **path != folder).cloned().collect::<Vec<_>>() {
            files.push((path.strip_prefix(&folder).expect("it is below").into(), bytes(&path)?));
            paths.remove(&path);
        }
        let name = folder.to_string_lossy().into();
        let json = text(&json)?.trim_start_matches('\u{feff}').into();
        bundles.push(Bundle { name, json, sources, files });
    }
    if let Some(program) = paths.iter().filter(is_visible).find(|path| ends(path, "whip")) {
        return Err(at(program, "there is no `.json` file of the same name beside it".into()));
    }
    bundles.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(bundles)
}
