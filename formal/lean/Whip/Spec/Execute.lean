import Whip.Spec.Step

/-! A kernel's commands: `reference/src/kernel.rs`. -/

namespace Whip

/-- An input of a class type becomes a fact, unless equal content is live. -/
def Live.seed (input : Value) (live : Live) (contract : Field) : Live :=
  let value := input.field contract.name
  match contract.type with
  | .class name =>
    if live.state.facts.any (·.hasContent name value) then live
    else live.derive name value (.input contract.name)
  | _ => live

namespace Kernel

variable (kernel : Kernel)

def fittedInput (input : Value) : Option Value := do
  let .object given := input | none
  guard input.withinLimits
  let { mechanisms, program, .. } := kernel
  fittedFields mechanisms (fitted mechanisms program) given program.inputs

def start (instanceId version : String) (input : Value) : Except Refusal Live :=
  match kernel.fittedInput input with
  | none => .error .invalidValue
  | some input =>
    let state := { timeline := { instanceId, version } }
    let created : Live := { state, log := [(.created instanceId version, state)] }
    .ok (kernel.program.inputs.foldl (Live.seed input) (created.write { state with input } (.started input)))

def admit (live : Live) (name : String) (value : Value) (key : String) : Except Refusal Live :=
  if live.state.status ≠ .running then .error .finished
  else if key ∈ live.state.admitted then .ok live
  else match fit kernel.mechanisms kernel.program value (.class name) with
    | .ok value => .ok (live.derive name value (.admitted key))
    | .error _ => .error .invalidValue

def assert (live : Live) : Live :=
  let failed := kernel.program.assertions.zipIdx.filter fun (condition, _) =>
    !holds kernel.mechanisms kernel.program live.state {} condition
  failed.foldl (fun live (_, position) => live.write live.state (.assertionFailed position)) live

def execute : Option Live → Command → Except Refusal Live
  | none, .start instanceId version input => kernel.start instanceId version input
  | none, _ => .error .notStarted
  | some _, .start .. => .error .alreadyStarted
  | some live, .step now limit => .ok (kernel.step now (2 ^ 32) limit live)
  | some live, .claim effect now provider worker => kernel.claim live effect now provider worker
  | some live, .block effect obstacle => live.block effect obstacle
  | some live, .settle effect attempt report => kernel.settle live effect attempt report
  | some live, .notify effect name value => live.notify effect name value
  | some live, .tick now => .ok (live.tick kernel.program now)
  | some live, .admit name value key => kernel.admit live name value key
  | some live, .assert => .ok (kernel.assert live)

/-- A refused command changes nothing. -/
def advance (live : Option Live) (command : Command) : Option Live :=
  (kernel.execute live command).toOption.or live

/-- The instance after these commands, if one of them started it. -/
def run (commands : List Command) : Option Live := commands.foldl kernel.advance none

end Kernel

end Whip
