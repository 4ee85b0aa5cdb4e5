import Whip.Spec.Fit
import Whip.Spec.Live

/-! The life of an effect: claimed, blocked, settled or timed out. -/

namespace Whip

def Effect.runKey (effect : Effect) : String :=
  effect.currentRun.elim "" fun attempt => s!"{effect.request.key}.{attempt}"

def Effect.commonFields (effect : Effect) (summary : String) : List (String × Value) :=
  [("summary", .string summary), ("effect_id", .string effect.request.key),
    ("run_id", .string effect.runKey)]

def Effect.failureAlias (effect : Effect) (summary : String) (details : Value) : Value :=
  let own := [("reason", .string summary), ("kind", .string effect.request.kind)]
  (Fields.collect (effect.commonFields summary ++ own)).overlaid details

/-- The events of every settlement. The fact holds `record`, or else the general form. -/
def Live.conclude (program : Program) (live : Live) (id : Nat) (effect : Effect) (outcome : Outcome)
    (name : String) (record : Option Value) : Live :=
  let general := effect.commonFields outcome.summary
    ++ [("status", .string outcome.status.name), ("value", outcome.value)]
  let settled := live.write (live.state.withEffect id ({ · with status := .settled outcome }))
    (.settled id effect.currentRun outcome)
  if (program.requestOf effect).any (·.internal) then settled
  else settled.derive name (record.getD (.ofFields general)) (.outcome id)

def Settled.factName (status : Settled) : String := "effect." ++ status.name

/-- Settles an effect with no report from a run. A settled one is left alone. -/
def Live.interrupt (program : Program) (status : Settled) (summary : String) (live : Live) (id : Nat) : Live :=
  match live.state.effect? id with
  | none => live
  | some effect =>
    if effect.outcome?.isSome then live else
    let outcome := { status, summary, value := .ofFields (effect.commonFields summary) }
    live.conclude program id effect outcome status.factName none

/-- `deadline`: a timeout counts from the request, unless the effect was due first. -/
def Live.tick (program : Program) (live : Live) (now : Int) : Live :=
  let isLate (request : Requested) :=
    request.deadline.any fun deadline => deadline ≤ now && request.due.all (deadline < ·)
  let late := ((live.state.effects.map (·.request)).filter isLate).map (·.id)
  if live.state.status = .running then late.foldl (interrupt program .timedOut "deadline exceeded") live
  else live

def Effect.noticed (effect : Effect) (name : String) (value : Value) : Effect :=
  { effect with notices := effect.notices ++ [(name, value)] }

/-- `notice`. -/
def Live.notify (live : Live) (id : Nat) (name : String) (value : Value) : Except Refusal Live :=
  if live.state.status ≠ .running then .error .finished else
  match live.state.effect? id with
  | none => .error .unknownEffect
  | some effect =>
    if !value.withinLimits then .error .invalidValue
    else if effect.outcome?.isSome || (effect.notices.lookup name).isSome then .ok live
    else .ok (live.write (live.state.withEffect id (·.noticed name value)) (.noticed id name value))

/-- `claim-taken`: only an effect that is still waiting can be claimed or blocked. -/
def State.waiting (state : State) (id : Nat) : Except Refusal Effect :=
  if state.status ≠ .running then .error .finished else
  match state.effect? id with
  | none => .error .unknownEffect
  | some effect => if effect.status matches .queued | .blocked _ then .ok effect else .error .notWaiting

def Live.block (live : Live) (id : Nat) (obstacle : Obstacle) : Except Refusal Live := do
  let effect ← live.state.waiting id
  let isKnown := if let .blocked known := effect.status then known == obstacle else false
  if isKnown then return live
  return live.write (live.state.withEffect id ({ · with status := .blocked obstacle }))
    (.blocked id obstacle)

namespace Kernel

variable (kernel : Kernel)

def isAtCapacity (state : State) (effect : Effect) : Bool :=
  (kernel.program.agentOf effect).any fun (name, agent) =>
    (state.unsettledTurns kernel.program name).countP (·.currentRun.isSome) ≥ agent.capacity

def claim (live : Live) (id : Nat) (now : Int) (provider worker : String) : Except Refusal Live := do
  let effect ← live.state.waiting id
  let attempts := effect.attempts + 1
  if effect.request.due.any (now < ·) then .error .notDue
  else if kernel.isAtCapacity live.state effect then .error .atCapacity
  else return live.write (live.state.withEffect id ({ · with status := .running, attempts }))
      <| .runStarted id attempts provider worker

def turnRecord (effect : Effect) (report : Outcome) : Option Value :=
  (kernel.program.agentOf effect).map fun (name, agent) =>
    .ofFields <| effect.commonFields report.summary ++
      [("text", .string report.summary), ("agent", .string name), ("id", .string effect.runKey),
        ("provider", .string agent.provider), ("status", .string report.status.name)]

def aliasOf (effect : Effect) (request : Request) (report : Outcome) : Option Value :=
  if !report.value.withinLimits then none else
  match report.status with
  | .completed =>
    kernel.turnRecord effect report <|> fitted kernel.mechanisms kernel.program report.value request.output
  | .failed =>
    if report.value matches .null | .object _ then some (effect.failureAlias report.summary report.value)
    else none
  | .timedOut | .cancelled => some (.ofFields (effect.commonFields report.summary))

/-- The alias of a report, and the name of its outcome fact. -/
def accept (effect : Effect) (report : Outcome) : Option (Value × String) := do
  let request ← kernel.program.requestOf effect
  return (← kernel.aliasOf effect request report, request.factName report.status)

def settle (live : Live) (id attempt : Nat) (report : Outcome) : Except Refusal Live :=
  match live.state.effect? id with
  | none => .error .unknownEffect
  | some effect =>
    if effect.currentRun ≠ some attempt then .error .staleRun else
    match kernel.accept effect report with
    | none => .error .invalidValue
    | some (value, name) =>
      .ok (live.conclude kernel.program id effect { report with value } name (kernel.turnRecord effect report))

end Kernel

end Whip
