import Whip.Spec.Commit
import Whip.Spec.Match

/-! Which move is next, and what it does: `reference/src/move.rs`. -/

namespace Whip

inductive Move where
  | resume (firing block : Nat)
  | unhandled (failure : Unhandled)
  | fire (rule : Rule) (facts : List Nat)

def Predicate.takes : Predicate → Settled → Bool
  | .succeeds, .completed | .fails, .failed | .timesOut, .timedOut | .cancelled, .cancelled => true
  | .completes, _ => true
  | _, _ => false

/-- How the effect ended badly, if no `after` in the rule's text takes that outcome. -/
def Rule.unmatched (rule : Rule) (effect : Effect) : Option Settled := do
  let { status, .. } ← effect.outcome?
  let takes : Trigger → Bool
    | .outcome sites predicate => sites.contains effect.request.site && predicate.takes status
    | .unhandledFailure => false
  guard (status != .completed && !rule.awaits.any (takes ·.2.1))
  return status

/-- `continue` and `on-failure`. -/
def Rule.continuation (rule : Rule) (state : State) : Option Move :=
  (state.firings.filter (·.rule == rule.name)).findSome? fun firing =>
    let isReady : Trigger → Bool
      | .outcome sites predicate =>
        ((state.effectAt firing.id sites).bind (·.outcome?)).any (predicate.takes ·.status)
      | .unhandledFailure =>
        state.effects.any fun effect => effect.firing == firing.id && (rule.unmatched effect).isSome
    let ready := rule.awaits.find? fun (block, trigger, _) => firing.armed.contains block && isReady trigger
    ready.map (.resume firing.id ·.1)

/-- `auto-fail` and `service-failure`. -/
def Rule.unhandled (rule : Rule) (program : Program) (state : State) : Option Move := do
  guard (!rule.awaits.any (·.2.1 matches .unhandledFailure))
  state.effects.findSome? fun effect => do
    guard (effect.rule == rule.name && !effect.reported)
    let status ← (rule.unmatched effect).filter (· != .cancelled)
    let binding ← (← program.requestOf effect).binding
    return .unhandled { effect := effect.request.id, rule := rule.name, binding, status }

namespace Kernel

variable (kernel : Kernel)

/-- `priority`: the first move of the first rule that has one. -/
def next (state : State) : Option Move := do
  guard (state.status = .running)
  kernel.program.rules.findSome? fun rule =>
    rule.continuation state <|> rule.unhandled kernel.program state <|>
      (firstByLoops kernel.mechanisms kernel.program state rule).map (.fire rule <| ·.map (·.id))

def fire (live : Live) (now : Int) (rule : Rule) (ids : List Nat) : Option Live := do
  let state := live.state
  let facts ← ids.mapM state.fact?
  let id := state.lastFiring + 1
  let before := { state with lastFiring := id, fired := state.fired ++ [(rule.name, ids)] }
  return kernel.commit before { facts } now live ⟨id, rule.name, ids, 0⟩ rule.body fun commit =>
    if commit.requested.isEmpty then state.firings
    else state.firings ++ [{ id, rule := rule.name, facts, armed := commit.armed, observed := [] }]

def resume (live : Live) (now : Int) (id block : Nat) : Option Live := do
  let firing ← live.state.firing? id
  guard (block ≠ 0 ∧ block ∈ firing.armed)
  let (trigger, body) ← (← kernel.program.rule? firing.rule).awaits.lookup block
  let before := live.state.withFiring id fun each => { each with armed := each.armed.erase block }
  let seen ← before.observation id block trigger
  let scope := { facts := firing.facts, outcomes := firing.observed ++ seen }
  return kernel.commit before scope now live ⟨id, firing.rule, firing.facts.map (·.id), block⟩ body
    fun commit => State.firings <| before.withFiring id fun each =>
      { each with armed := each.armed ++ commit.armed, observed := each.observed ++ seen }

def report (live : Live) (failure : Unhandled) : Option Live := do
  let _ ← live.state.effect? failure.effect
  let state := live.state.withEffect failure.effect ({ · with reported := true })
  if kernel.program.service then live.write state (.failureReported failure)
  else live.write { state with status := .failed } (.autoFailed failure)

/-- `none` if the move names something that is not there. -/
def make (live : Live) (now : Int) : Move → Option Live
  | .fire rule facts => kernel.fire live now rule facts
  | .resume firing block => kernel.resume live now firing block
  | .unhandled failure => kernel.report live failure

/-- `firing-limit`. The bound on all moves is only there to make the recursion structural. -/
def step (now : Int) : (moves limit : Nat) → Live → Live
  | 0, _, live => live
  | moves + 1, limit, live =>
    match kernel.next live.state with
    | none => live
    | some move =>
      let cost := if let .fire { table := false, .. } _ := move then 1 else 0
      if limit < cost then live else (kernel.make live now move).elim live (step now moves (limit - cost))

end Kernel

end Whip
