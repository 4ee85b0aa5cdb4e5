//! The stable Rust interface, used as another program would use it.

use serde_json::json;
use std::sync::Arc;
use whip_core::{Command, Event, Kernel, Program};
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;

#[test]
fn a_program_compiles_and_runs_on_any_kernel() {
    let source = "workflow Sum() -> int  rule go when started => { complete result 1 + 2 }";
    let compiled = whip_compiler::compile(source, None).program.unwrap();
    let program = Arc::new(Program::from_json(&compiled.to_json()).unwrap());
    let fewer = Switches::default().without(Switches::NAMES[0]).unwrap();
    let kernels: [Box<dyn Kernel>; 3] = [
        Box::new(Reference::new(program.clone())),
        Box::new(Optimized::new(program.clone())),
        Box::new(Optimized::with_switches(program, fewer)),
    ];
    for mut kernel in kernels {
        let mut events: Vec<Event> = vec![];
        for command in [
            json!({"command": "start", "instance": "i", "version": "v", "input": {}}),
            json!({"command": "step", "now": 0, "limit": 10}),
        ] {
            let command: Command = serde_json::from_value(command).unwrap();
            kernel.execute(&command, &mut events).unwrap();
        }
        assert_eq!(json!(events.last())["ended"]["terminal"]["payload"], 3);
    }
}
