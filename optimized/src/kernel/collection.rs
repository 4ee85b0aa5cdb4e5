//! Frees the rows and values that nothing holds any longer.

use super::Instance;
use crate::compile::Compiled;

impl Instance {
    /// Brings the matcher up to date with the store, and collects if that is due. No row or word is
    /// held outside the instance by then.
    #[inline(always)]
    pub(super) fn tidy(&mut self, compiled: &Compiled) {
        self.matcher.hear(&mut self.store);
        let held = || self.matcher.weight() + 4 * self.firings.all.len() + 2 * self.effects.len();
        if self.store.is_collection_due(held) {
            self.collect(compiled);
        }
    }

    #[cold]
    fn collect(&mut self, compiled: &Compiled) {
        let Self { store, matcher, firings, effects, .. } = self;
        let matched = firings
            .all
            .iter()
            .flat_map(|it| it.tuple.iter().zip(&compiled.rules[it.rule].guards.patterns));
        let mut retained: Vec<_> =
            matched.map(|(row, it)| (*row, store.relations[it.relation].width)).collect();
        let forwarding = store.collect_rows(&retained);
        let rows =
            firings.all.iter_mut().flat_map(|firing| &mut firing.tuple).chain(effects.rows());
        rows.chain(retained.iter_mut().map(|(row, _)| row))
            .for_each(|row| *row = forwarding.bound(*row));
        matcher.forward(&forwarding, store);
        store.collect_values(&retained, |marks| matcher.mark(marks));
    }
}
