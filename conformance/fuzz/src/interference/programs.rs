//! The programs of a case, as text and compiled.

use super::generate::vocabulary::HERE;
use super::operator::Operator;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use whip_compiler::{Bundle, Options};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Predicate, Program, Rule, Site, Statement, Target, Trigger, Workflow};
use whip_core::keys::version_key;
use whip_engine::governed::split_version;

#[derive(Clone, Default, Serialize)]
pub struct Sources {
    #[serde(rename = "source")]
    pub program: String,
    /// What its instance is revised to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// Another program, which runs in the same store and workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<Operator>,
}

impl Sources {
    /// Each that there is, with the extension of its file.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let others = [("2.whip", &self.revision), ("peer.whip", &self.peer)];
        let others = others.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?)));
        [("whip", &self.program)].into_iter().chain(others)
    }

    /// The text of the nth of its files.
    pub(super) fn text_mut(&mut self, at: usize) -> &mut String {
        let mut texts =
            [&mut self.program].into_iter().chain(&mut self.revision).chain(&mut self.peer);
        texts.nth(at).expect("it has that many files")
    }
}

pub(super) struct Compiled {
    pub source: String,
    pub root: Arc<Program>,
    pub workflows: Vec<Workflow>,
}

pub(super) struct Programs {
    pub program: Compiled,
    pub revision: Option<Compiled>,
    pub peer: Option<Compiled>,
    pub operator: Option<Operator>,
    /// Which file has each version, and where among its workflows.
    versions: BTreeMap<Text, (usize, usize)>,
    /// The marked coercions, each by its rule and site. No two rules with effects have one name.
    pub marked: BTreeSet<(Text, Site)>,
    pub declassified: BTreeSet<(Text, Site)>,
    /// The effects that they wait for.
    pub before_marked: BTreeSet<(Text, Site)>,
    /// The effects that always end, and that a `completes` block waits for.
    pub awaited_anyway: BTreeSet<(Text, Site)>,
}

impl Compiled {
    fn of(source: &str, folder: &Path) -> Result<Self, String> {
        let source = &source.replace(HERE, &folder.to_string_lossy());
        let bundle = Bundle::read(source, "", &|_| Err("there are no files".into()));
        let root = if source.contains("workflow Peer") { "Peer" } else { "Main" };
        let (compiled, problems) =
            bundle.compile_all(&Options { root: Some(root), ..Options::default() });
        let (mut root, workflows) = compiled.ok_or_else(|| bundle.render(&problems, false))?;
        bind_capabilities(&mut root);
        Ok(Self { source: source.into(), root: Arc::new(root), workflows })
    }
}

/// As a package in the lock would.
fn bind_capabilities(program: &mut Program) {
    let calls = program.rules.iter().flat_map(Rule::requests).filter(|it| it.is(Kind::Call));
    program.resources.bound_capabilities.extend(calls.filter_map(|call| match &call.target {
        Target::Named(capability) => Some(capability.clone()),
        _ => None,
    }));
    program.children.values_mut().for_each(bind_capabilities);
}

impl Programs {
    /// The error has the compiler's diagnostics.
    pub fn of(sources: &Sources, folder: &Path) -> Result<Self, String> {
        let compile = |source: &str| Compiled::of(source, folder);
        let compiled = |source: &Option<String>| source.as_deref().map(compile).transpose();
        let (program, revision) = (compile(&sources.program)?, compiled(&sources.revision)?);
        let (peer, (mut versions, mut sites)) =
            (compiled(&sources.peer)?, <(BTreeMap<_, _>, Sites)>::default());
        for (file, compiled) in [&program].into_iter().chain(&revision).chain(&peer).enumerate() {
            for (at, Workflow { program, .. }) in compiled.workflows.iter().enumerate() {
                versions.insert(version_key(&program.workflow, &compiled.source), (file, at));
                program.rules.iter().for_each(|rule| sites.gather(rule, &rule.body, &[]));
            }
        }
        let Sites { marked, declassified, before_marked, awaited_anyway, .. } = sites;
        Ok(Self {
            program,
            revision,
            peer,
            operator: sources.operator,
            versions,
            marked,
            declassified,
            before_marked,
            awaited_anyway,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Compiled> {
        [&self.program].into_iter().chain(&self.revision).chain(&self.peer)
    }

    pub fn version(&self, version: &str) -> &Program {
        let (file, at) = self.versions[split_version(version).0];
        &self.all().nth(file).expect("it was counted").workflows[at].program
    }

    /// Whether any of them has a request of which this holds.
    pub fn has(&self, holds: impl Fn(&whip_core::ir::Request) -> bool) -> bool {
        let rules = self.all().flat_map(|it| &it.workflows).flat_map(|it| &it.program.rules);
        rules.flat_map(Rule::requests).any(holds)
    }
}

#[derive(Default)]
struct Sites {
    marked: BTreeSet<(Text, Site)>,
    declassified: BTreeSet<(Text, Site)>,
    before_marked: BTreeSet<(Text, Site)>,
    awaited_anyway: BTreeSet<(Text, Site)>,
    /// What each request has waited for. A block for it, wherever that stands, has waited as long.
    behind: BTreeMap<(Text, Site), Vec<Site>>,
}

impl Sites {
    /// `awaited` are the sites that the blocks around the statements wait for.
    fn gather(&mut self, rule: &Rule, statements: &[Statement], awaited: &[Site]) {
        let place = |site: &Site| (rule.name.clone(), *site);
        for statement in statements {
            if let Statement::Request(request) = statement {
                self.behind.insert(place(&request.site), awaited.to_vec());
            }
            match statement {
                Statement::Request(request) if !request.marks.is_empty() => {
                    self.marked.insert(place(&request.site));
                    if request.marks.iter().any(|mark| &**mark == "declassified") {
                        self.declassified.insert(place(&request.site));
                    }
                    self.before_marked.extend(awaited.iter().map(place));
                }
                Statement::Await(block) => {
                    let Trigger::Outcome { sites, predicate } = &block.trigger else {
                        self.gather(rule, &block.body, &[]);
                        continue;
                    };
                    if *predicate == Predicate::Completes {
                        let can_stall = [Kind::Invoke, Kind::Answer, Kind::Timer, Kind::Scope];
                        let ending =
                            rule.requests().filter(|it| !can_stall.iter().any(|kind| it.is(*kind)));
                        let ending = ending.map(|it| &it.site).filter(|it| sites.contains(it));
                        self.awaited_anyway.extend(ending.map(place));
                    }
                    let earlier =
                        sites.iter().filter_map(|it| self.behind.get(&place(it))).flatten();
                    let all: BTreeSet<_> =
                        earlier.chain(awaited).chain(sites.iter()).copied().collect();
                    self.gather(rule, &block.body, &Vec::from_iter(all));
                }
                other => other.bodies().iter().for_each(|body| self.gather(rule, body, awaited)),
            }
        }
    }
}
