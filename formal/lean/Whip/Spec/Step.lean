import Whip.Spec.Commit
import Whip.Spec.Match
import Whip.Spec.Trigger

/-! Which move is next, and what it does: `reference/src/move.rs`. -/

namespace Whip

inductive Move where
  | resume (firing block : Nat)
  | unhandled (failure : Unhandled)
  | fire (rule : String) (facts : List Nat)

/-- `auto-fail` and `service-failure`. -/
def Rule.unhandled (rule : Rule) (state : State) : Option Move := do
  guard (!rule.awaits.any (·.2.1 matches .unhandledFailure))
  state.effects.findSome? fun effect => do
    guard (effect.rule == rule.name && !effect.reported)
    let (binding, status) ← rule.unanswered state (← state.firing? effect.firing) effect
    return .unhandled { effect := effect.request.id, rule := rule.name, binding, status }

namespace Kernel

variable (kernel : Kernel)

/-- The oldest firing's first urgent block that is ready, or else its first ready block. -/
def continuation (rule : Rule) (state : State) : Option Move :=
  (state.firings.filter fun firing => firing.rule == rule.name && !firing.armed.isEmpty).findSome? fun firing =>
    let ready := rule.awaits.filter fun (block, trigger, _) =>
      firing.armed.contains block && trigger.isReady kernel.mechanisms kernel.program rule state firing
    (ready.find? (·.2.1.isUrgent) <|> ready.head?).map (.resume firing.id ·.1)

/-- `priority`: the first move of the first rule that has one. -/
def next (state : State) : Option Move := do
  guard (state.status = .running)
  kernel.program.rules.findSome? fun rule =>
    kernel.continuation rule state <|> rule.unhandled state <|>
      (firstByLoops kernel.mechanisms kernel.program state rule).map (.fire rule.name <| ·.map (·.id))

def fire (live : Live) (now : Int) (name : String) (ids : List Nat) : Option Live := do
  let state := live.state
  let rule ← kernel.program.rule? name
  let facts ← ids.mapM state.fact?
  guard (facts.map (·.name) = rule.patterns ∧ isReady kernel.mechanisms kernel.program state rule rule.guards facts)
  let id := state.lastFiring + 1
  let tried := { state with lastFiring := id, fired := state.fired ++ [(name, ids)] }
  return kernel.commit { facts } now live tried ⟨id, name, ids, 0⟩ rule.body fun commit =>
    if commit.requested.isEmpty then state.firings
    else state.firings ++ [{ id, rule := name, facts, armed := commit.armed, observed := [] }]

def resume (live : Live) (now : Int) (id block : Nat) : Option Live := do
  let firing ← live.state.firing? id
  let rule ← kernel.program.rule? firing.rule
  let (trigger, body) ← rule.awaits.lookup block
  guard (block ≠ 0 ∧ block ∈ firing.armed ∧ trigger.isReady kernel.mechanisms kernel.program rule live.state firing)
  let tried := live.state.withFiring id fun each => { each with armed := each.armed.erase block }
  let seen := live.state.seen id block trigger
  let scope := { firing.scope with outcomes := firing.observed ++ seen }
  return kernel.commit scope now live tried ⟨id, firing.rule, firing.facts.map (·.id), block⟩ body
    fun commit => State.firings <| tried.withFiring id fun each =>
      { each with armed := each.armed ++ commit.armed, observed := each.observed ++ seen }

def report (live : Live) (failure : Unhandled) : Option Live := do
  let _ ← live.state.effect? failure.effect
  let state := live.state.withEffect failure.effect ({ · with reported := true })
  if kernel.program.service then live.write state (.failureReported failure)
  else live.write { state with status := .failed } (.autoFailed failure)

/-- `none` if the move names something that is not there, or a tuple or a block that is not ready. -/
def make (live : Live) (now : Int) : Move → Option Live
  | .fire rule facts => kernel.fire live now rule facts
  | .resume firing block => kernel.resume live now firing block
  | .unhandled failure => kernel.report live failure

def cost : Move → Nat
  | .fire rule _ => if (kernel.program.rule? rule).any (·.table) then 0 else 1
  | _ => 0

/-- `firing-limit`. The bound on all moves is only there to make the recursion structural. -/
def step (now : Int) : (moves limit : Nat) → Live → Live
  | 0, _, live => live
  | moves + 1, limit, live =>
    match kernel.next live.state with
    | none => live
    | some move =>
      let cost := kernel.cost move
      if limit < cost then live else (kernel.make live now move).elim live (step now moves (limit - cost))

end Kernel

end Whip
