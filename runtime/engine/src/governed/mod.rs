//! An instance keeps the policy that admitted it. Whatever changes what it runs is judged under that.
//!
//! Each check gives the metadata that must be written with the events that it allows.

mod programs;
mod review;

pub use crate::kept::{Kept, Terms, roots_in, split_version};
pub(crate) use programs::Programs;
pub use programs::workflows_of;

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Metadata, Operation, provenance_of, root_of};
use crate::kept::{ROOTS_KEY, counted_key, kept_key};
use crate::view::{Lifecycle, Timeline};
use review::sharer_rows;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Program, Site, Workflow};
use whip_core::kernel::Kernel;
use whip_policy::{Counted, Fence, Governance};
use whip_providers::job::Provenance;
use whip_store::Store;
use whip_store::metadata::encode;

/// The policy of any instance, a child too.
pub fn kept_by(store: &dyn Store, instance: &str) -> Result<Option<Kept>, Error> {
    Kept::load(store, root_of(instance, &provenance_of(store, instance)?))
}

/// How an operator goes back to a state.
pub(crate) enum Return<'a> {
    Fork,
    /// The rule and the site of the effect.
    Retry(Text, Site),
    /// The instance as it is before.
    Restore(&'a Lifecycle),
}

/// What a revision brings to be judged.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    /// With none, the program stays as it is.
    pub workflows: Option<&'a [Workflow]>,
    /// With none, the policy stays as it is.
    pub terms: Option<&'a Terms>,
    /// Someone whose ceiling must hold too.
    pub principal: Option<&'a str>,
}

impl Driver<'_> {
    pub(crate) fn kept(&self, instance: &Instance) -> Result<Option<Kept>, Error> {
        Kept::load(self.store(), root_of(&instance.lifecycle().id, &instance.provenance))
    }

    /// The instance's own policy, as it applies in the instance's folder.
    pub fn kept_governance(&self, instance: &Instance) -> Result<Option<Governance>, Error> {
        let kept = self.kept(instance)?;
        kept.map(|kept| self.governance(kept.terms(), &instance.provenance)).transpose()
    }

    /// With none, no file can be reached until the programs are judged again.
    fn counted(&self, root: &str) -> Result<Counted, Error> {
        Ok(self.store().load(counted_key(root))?.unwrap_or_default())
    }

    /// `program` is what will run. It differs from the `workflows` only in a test's scratch stores.
    pub(crate) fn admit_start(
        &self,
        (id, provenance): (&str, &Provenance),
        (terms, workflows): (&Terms, &[Workflow]),
        program: &Program,
    ) -> Result<Metadata, Error> {
        let (governance, mut counted) = (self.governance(terms, provenance)?, Counted::default());
        self.judge(&governance, Programs::starting(workflows), &mut counted, true)?;
        for running in program.children.values().chain([program]) {
            let judged = workflows.iter().filter(|it| it.program.workflow == running.workflow);
            for (name, original) in judged.flat_map(|it| &it.program.resources.file_stores) {
                let copy = running.resources.file_stores.get(name).filter(|it| *it != original);
                copy.into_iter().for_each(|copy| counted.add_copy(name, original, copy));
            }
        }
        let kept = Kept::new(1, terms.clone(), vec![]);
        let own = [(kept_key(id), encode(&kept)), (counted_key(id), encode(&counted))];
        Ok(sharer_rows(workflows, false).into_iter().chain(own).collect())
    }

    /// Before the operation's events. An instance that no policy governs takes any change.
    pub(crate) fn admit_change(
        &self,
        operation: &Operation,
        provenance: &Provenance,
        Change { workflows, terms, principal }: Change,
    ) -> Result<Metadata, Error> {
        let (lifecycle, root) = (operation.lifecycle, root_of(&operation.lifecycle.id, provenance));
        let kept = Kept::load(self.store(), root)?;
        let replaced = kept.as_ref().filter(|_| terms.is_some()).map(|it| it.terms().clone());
        let kept = match (kept, terms.cloned()) {
            (None, None) => return Ok(vec![]),
            (None, Some(terms)) => Kept::new(operation.next, terms, vec![]),
            (Some(mut kept), terms) => {
                kept.admissions.extend(terms.map(|terms| (operation.next, terms)));
                kept
            }
        };
        let (timeline, mut counted) = (&lifecycle.timeline, self.counted(root)?);
        let gather = || {
            let state = || operation.kernel.export().expect("an instance has started");
            let mut all = match workflows {
                Some(workflows) => Programs::following(workflows, timeline),
                None => Programs::running(timeline, &state()),
            };
            if workflows.is_some() && terms.is_some() {
                all.add_open_firings(timeline, &state(), u32::MAX);
            }
            self.add_family(all, timeline, &callers(&kept, provenance))
        };
        let is_root = provenance.ancestors.is_empty();
        let mut governance = self.governance(kept.terms(), provenance)?;
        governance.replaced = workflows.map(|_| lifecycle.program().clone());
        if terms.is_some() {
            counted.forget_files();
        }
        if let Some(old) = replaced {
            let mut all = Programs::starting(&Vec::from_iter(workflows_of(lifecycle.program())));
            all.add_history(lifecycle);
            self.judge_history((&self.governance(&old, provenance)?, &governance), all)?;
        }
        let before = counted.clone();
        self.judge(&governance, gather()?, &mut counted, is_root)?;
        let recounted = counted.changed_since(&before);
        if terms.is_none() && !recounted.is_empty() {
            self.judge_earlier(&governance, gather()?, &recounted)?;
        }
        if principal.is_some_and(|it| governance.principal.as_deref() != Some(it)) {
            governance.principal = principal.map(String::from);
            self.judge(&governance, gather()?, &mut counted.clone(), false)?;
        }
        // A child cannot put its parent under a policy.
        if terms.is_some() && !is_root {
            return Ok(vec![]);
        }
        let own = match workflows {
            Some(workflows) => Programs::following(workflows, timeline),
            None => Programs::of(timeline),
        };
        let mut metadata = self.history_rows(own, timeline, &callers(&kept, provenance), false)?;
        metadata.push((counted_key(root), encode(&counted)));
        metadata.extend(terms.map(|_| (kept_key(root), encode(&kept))));
        Ok(metadata)
    }

    /// For a state that an operator goes back to, which may be from before the policy came. `fork`
    /// is the new instance, if it is not this one that goes on from there. It gets `terms` if this
    /// one has no policy.
    pub(crate) fn admit_state(
        &self,
        (id, provenance): (&str, &Provenance),
        (timeline, kernel): (&Timeline, &dyn Kernel),
        fork: Option<&str>,
        terms: Option<&Terms>,
        way: Return,
    ) -> Result<Metadata, Error> {
        let root = root_of(id, provenance);
        let given = || terms.map(|terms| Kept::new(1, terms.clone(), vec![]));
        let Some(kept) = Kept::load(self.store(), root)?.or_else(given) else { return Ok(vec![]) };
        let (callers, mut counted) = (callers(&kept, provenance), self.counted(root)?);
        let state = kernel.export().expect("an instance has started");
        let mut own = Programs::running(timeline, &state);
        let mut governance = self.governance(kept.terms(), provenance)?;
        let mut metadata = vec![];
        match way {
            Return::Fork => {}
            Return::Retry(rule, site) => governance.retried = Some((rule, site)),
            Return::Restore(present) => {
                governance.is_restored = true;
                own.add_history(present);
                let mut versions = Programs::of(timeline);
                versions.add_history(present);
                metadata = self.history_rows(versions, timeline, &callers, true)?;
            }
        }
        let all = self.add_family(own, timeline, &callers)?;
        self.judge(&governance, all, &mut counted, false)?;
        metadata.push((counted_key(fork.unwrap_or(root)), encode(&counted)));
        let inherited = Kept::new(1, kept.terms().clone(), callers);
        metadata.extend(fork.map(|fork| (kept_key(fork), encode(&inherited))));
        Ok(metadata)
    }

    /// The same for the state that an operation has brought this instance to.
    pub(crate) fn admit_return(
        &self,
        operation: &mut Operation,
        provenance: &Provenance,
        timeline: &Timeline,
        way: Return,
    ) -> Result<(), Error> {
        let (own, state) = ((&*operation.lifecycle.id, provenance), (timeline, &*operation.kernel));
        *operation.metadata = self.admit_state(own, state, None, None, way)?;
        Ok(())
    }

    /// What earlier versions and callers have decided can reach a counter that others share.
    fn history_rows(
        &self,
        mut all: Programs,
        timeline: &Timeline,
        callers: &[Text],
        is_restored: bool,
    ) -> Result<Metadata, Error> {
        self.add_callers(&mut all, &timeline.active().index.program.workflow, callers)?;
        Ok(sharer_rows(&[all.judged, all.earlier].concat(), is_restored))
    }

    fn add_family(
        &self,
        mut all: Programs,
        timeline: &Timeline,
        callers: &[Text],
    ) -> Result<Programs, Error> {
        self.add_callers(&mut all, &timeline.active().index.program.workflow, callers)?;
        self.add_descendants(&mut all, timeline).map(|()| all)
    }

    /// Gives the instance's effects the fence of its policy, as the store has that now.
    pub(crate) fn raise_fence(&self, instance: &mut Instance) -> Result<(), Error> {
        let (store, provenance) = (self.store(), instance.provenance.clone());
        let root = root_of(&instance.lifecycle().id, &provenance).to_string();
        let Some(kept) = store.get(&kept_key(&root))? else { return Ok(()) };
        let rows = [Some(kept), store.get(&counted_key(&root))?, store.get(ROOTS_KEY)?];
        let seen = Some(blake3::hash(encode(&rows).as_bytes()));
        if provenance.fence.is_some() && instance.own.fenced == seen {
            return Ok(());
        }
        let Some(kept) = Kept::load(store, &root)? else { return Ok(()) };
        let (terms, counted) = (kept.terms(), self.counted(&root)?);
        let fence = Fence::new(self.governance(terms, &provenance)?, counted, terms.hash.clone());
        instance.provenance = Arc::new(Provenance { fence: Some(fence), ..(*provenance).clone() });
        instance.own.fenced = seen;
        Ok(())
    }
}

fn callers(kept: &Kept, provenance: &Provenance) -> Vec<Text> {
    [&kept.callers[..], &provenance.ancestors].concat()
}
