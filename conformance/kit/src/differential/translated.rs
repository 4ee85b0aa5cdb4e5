//! A recording's commands, given to the IR that an adapter has compiled.

use super::{Played, Recording, Trial, programs, root};
use crate::adapter::{Adapter, Source, Translation};
use std::rc::Rc;
use std::sync::Arc;
use whip_core::ir::Program;

impl Recording {
    /// Says how many commands it gave. What goes wrong is left in the translation.
    pub(crate) fn run_beside(&self, translation: &Rc<Translation>) -> usize {
        let Ok(programs) = programs(self) else { return 0 };
        let new_kernel = |program| translation.kernel(program);
        let mut kernel = new_kernel(programs[0].clone());
        let sound = self.schedule.iter().take_while(|_| !translation.has_failed());
        sound.map(|entry| entry.order.give(&mut kernel, &programs, &new_kernel)).count()
    }
}

/// Repeats the commands that `trial` has taken. After a fault it keeps those that led to it.
pub(super) fn play(
    adapter: &Adapter,
    case: &Recording,
    programs: &[Arc<Program>],
    trial: &mut Trial,
) -> Played {
    let source =
        |text: &String| Source { root: root(text).map(String::from), ..text.as_str().into() };
    let valid = case.sources.iter().map(source).zip(programs.iter().cloned());
    let mut given = 0;
    let judged = adapter.translate(&Vec::from_iter(valid)).and_then(|translation| {
        if !translation.is_ours() {
            let taken = Recording { schedule: trial.schedule.clone(), ..case.clone() };
            given = taken.run_beside(&translation);
        }
        translation.conclude()
    });
    if judged.is_err() {
        trial.schedule.truncate(given);
    }
    super::concluded(judged.err(), trial)
}
