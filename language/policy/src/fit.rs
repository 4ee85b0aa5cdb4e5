//! Whether each grant labels the resource that its author meant.
//!
//! A program chooses its own names, so without this it could take any label in the policy.

use crate::policy::known_kind;
use crate::{Access, Code, Denial, Governance, Repair, Source, SourceKind, Step};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use whip_core::Text;
use whip_core::ir::Workflow;
use whip_core::ir::resources::Channel;

/// A handle, what is wrong with it, and what would put that right.
type Misfit = (Text, String, String);

/// `surface` has the kinds of thing that the program touches under each handle.
pub(crate) fn denials<'s>(
    surface: &BTreeMap<Text, BTreeSet<&'static str>>,
    steps: impl Iterator<Item = &'s Step>,
    workflows: &[Workflow],
    governance: &Governance,
) -> Vec<Denial> {
    let mut misfits = kinds(surface, governance);
    misfits.extend(destinations(workflows, governance));
    misfits.extend(roots(workflows, governance));
    misfits.retain(|(handle, ..)| surface.contains_key(handle));
    if misfits.is_empty() {
        return vec![];
    }
    let mut first = HashMap::new();
    for step in steps.filter(|step| step.unit < workflows.len()) {
        first.entry(&step.handle).or_insert(step);
    }
    let deny = |(handle, message, otherwise): Misfit| {
        let step = first.get(&handle).map_or_else(|| unplaced(&handle), |it| Step::clone(it));
        Denial {
            code: Code::GrantMismatch,
            workflow: workflows[step.unit].program.workflow.clone(),
            rule: step.rule.clone(),
            source: Source { name: handle.clone(), kind: SourceKind::Handle },
            sink: handle,
            message,
            path: vec![step],
            repair: Repair { lines: vec![], needs_signature: false, otherwise },
        }
    };
    BTreeSet::from_iter(misfits).into_iter().map(deny).collect()
}

/// For a handle that no step shows by its own name.
fn unplaced(handle: &Text) -> Step {
    let (rule, handle, place) = (Text::default(), handle.clone(), <_>::default());
    Step { unit: 0, rule, verb: "uses", handle, is_write: false, place }
}

fn kinds(surface: &BTreeMap<Text, BTreeSet<&'static str>>, governance: &Governance) -> Vec<Misfit> {
    let policy = &governance.policy;
    let granted = surface.iter().filter(|(handle, _)| policy.bindings.contains_key(&***handle));
    let misfit = |(handle, kinds): (&Text, &BTreeSet<&str>)| {
        let kinds: BTreeSet<_> = kinds.iter().filter_map(|kind| known_kind(kind)).collect();
        let (message, advice) = match *Vec::from_iter(kinds) {
            [] => return None,
            [kind] => {
                let other = policy.known_kinds(handle).find(|it| !fits(it, kind, handle))?;
                (
                    format!("`{handle}` is granted as `{other}`, and is used as `{kind}`"),
                    format!("rename it in the program, or make its grant `grant {kind} {handle}`"),
                )
            }
            [one, other, ..] => (
                format!("`{handle}` has one grant, and is used as both `{one}` and `{other}`"),
                "rename one of the two in the program".into(),
            ),
        };
        Some((handle.clone(), message, advice))
    };
    granted.filter_map(misfit).collect()
}

/// A person is asked through what policies have always been free to call a channel.
fn fits(granted: &str, used: &str, handle: &str) -> bool {
    granted == used || (handle, used, granted) == ("human", "human", "channel")
}

/// A message goes where its channel's destination says, whatever the channel is called.
fn destinations(workflows: &[Workflow], governance: &Governance) -> Vec<Misfit> {
    let policy = &governance.policy;
    let channels = workflows.iter().flat_map(|it| &it.program.resources.channels);
    let channels: Vec<(&Text, &Channel)> = channels.collect();
    let mut sharing = BTreeMap::<_, BTreeSet<&str>>::new();
    for (name, Channel { workspace, destination, .. }) in &channels {
        if let Some(destination) = destination {
            sharing.entry((&**destination, workspace)).or_default().insert(name);
        }
    }
    let mut addressed = HashMap::<_, Vec<&str>>::new();
    for (handle, address) in &policy.bindings {
        if policy.known_kinds(handle).all(|kind| kind == "channel") {
            let path = address.split_once(':').map(|(_, path)| path);
            for spelling in path.into_iter().chain([&**address]) {
                addressed.entry(spelling).or_default().push(handle);
            }
        }
    }
    let mut misfits = vec![];
    for ((destination, _), names) in &sharing {
        // A policy cannot spell `#`, which starts a comment.
        let granted = addressed.get(destination.trim_start_matches('#')).into_iter().flatten();
        let others: Vec<_> = names.iter().chain(granted).collect();
        for name in names {
            if let Some(other) = others.iter().find(|it| policy.label(it) != policy.label(name)) {
                misfits.push((
                    Text::from(*name),
                    format!("`{name}` has the destination of `{other}`, `{destination}`, and not its label"),
                    "give the two one address in the policy, or two destinations".into(),
                ));
            }
        }
    }
    misfits
}

/// A store may not carry its folder's clearance or trust to files outside that folder.
fn roots(workflows: &[Workflow], governance: &Governance) -> Vec<Misfit> {
    let folders = governance.folders(workflows.iter().map(|it| &it.program));
    let mut misfits = vec![];
    for (name, store) in workflows.iter().flat_map(|it| &it.program.resources.file_stores) {
        let label = governance.policy.label(name);
        let gained = [(Access::Write, &label.readers), (Access::Read, &label.vouchers)];
        let mut gained = gained.iter().filter(|(_, roles)| !roles.is_empty());
        if let Some(folder) = gained.find_map(|(access, _)| folders.missed(name, store, *access)) {
            let (root, folder) = (&store.root, folder.display());
            misfits.push((
                name.clone(),
                format!("`{name}` is granted as the folder `{folder}`, and its root is `{root}`"),
                format!("keep the store in that folder, or make its address `fs:{root}`"),
            ));
        }
    }
    misfits
}
