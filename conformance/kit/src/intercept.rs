//! A kernel with some of its behaviour replaced, for tests that plant a fault or watch a run.

use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus, Snapshot};

/// Stands between a kernel and its caller. What it does not override reaches the kernel unchanged.
pub trait Interceptor: Sized + 'static {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal>;

    fn before_replay(&self, _event: &Event) {}

    fn before_import(&self, _snapshot: &mut Snapshot) {}

    fn pending(&self, kernel: &dyn Kernel) -> Vec<Effect> {
        kernel.pending()
    }

    fn around(self, kernel: Box<dyn Kernel>) -> Box<dyn Kernel> {
        Box::new(Intercepted { interceptor: self, kernel })
    }
}

struct Intercepted<I> {
    interceptor: I,
    kernel: Box<dyn Kernel>,
}

impl<I: Interceptor> Kernel for Intercepted<I> {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        self.interceptor.execute(&mut *self.kernel, command, sink)
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.interceptor.before_replay(event);
        self.kernel.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.kernel.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.interceptor.pending(&*self.kernel)
    }

    fn export(&self) -> Option<Snapshot> {
        self.kernel.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        let mut snapshot = snapshot.clone();
        self.interceptor.before_import(&mut snapshot);
        self.kernel.import(&snapshot)
    }
}
