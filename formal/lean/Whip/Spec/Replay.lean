import Whip.Spec.Event

/-! The state as a fold of events: `reference/src/state.rs`. `none` is an inconsistent log. -/

namespace Whip

variable (program : Program)

def replayFact (state : State) (fact : Fact) : Option State :=
  if fact.id = state.lastFact + 1 then
    some { state with lastFact := fact.id, facts := state.facts ++ [fact] }
  else none

def replayOnEffect (state : State) (id : Nat) (change : Effect → Effect) : Option State :=
  (state.effect? id).map fun _ => state.withEffect id change

/-- Marks a block as tried, whether it committed or not. -/
def replayAttempt (state : State) (block : Block) : Option State :=
  if block.id = 0 then do
    let _ ← block.facts.mapM state.fact?
    guard (block.firing = state.lastFiring + 1)
    return { state with
      lastFiring := block.firing, fired := state.fired ++ [(block.rule, block.facts)] }
  else do
    let firing ← state.firing? block.firing
    guard (block.id ∈ firing.armed ∧ firing.rule = block.rule)
    return state.withFiring block.firing fun each => { each with armed := each.armed.erase block.id }

/-- A commit holds neither the facts that its block matched nor the outcome that it saw. -/
def replayFirings (state : State) (commit : Commit) : Option (List Firing) :=
  let block := commit.block
  if block.id = 0 then do
    let facts ← block.facts.mapM state.fact?
    return if commit.requested.isEmpty then state.firings
      else state.firings ++ [⟨block.firing, block.rule, facts, commit.armed, []⟩]
  else do
    let (trigger, _) ← (← program.rule? block.rule).awaits.lookup block.id
    let seen := state.seen block.firing block.id trigger
    (state.withFiring block.firing fun each =>
      { each with armed := each.armed ++ commit.armed, observed := each.observed ++ seen }).firings

def replayCommit (state : State) (commit : Commit) : Option State := do
  let state ← replayAttempt state commit.block
  let firings ← replayFirings program state commit
  guard (commit.consumed.all state.isLive)
  let state ← commit.recorded.foldlM replayFact (state.without commit.consumed)
  let queued request : Effect := { request, firing := commit.block.firing, rule := commit.block.rule }
  return { state with firings, effects := state.effects ++ commit.requested.map queued }

def replay (state : State) : Event → Option State
  | .created .. => none
  | .started input => some { state with input }
  | .assertionFailed _ => some state
  | .derived fact (.admitted key) => replayFact { state with admitted := state.admitted ++ [key] } fact
  | .derived fact _ => replayFact state fact
  | .committed commit => replayCommit program state commit
  | .discarded block .. => replayAttempt state block
  | .runStarted id attempts .. => replayOnEffect state id ({ · with status := .running, attempts })
  | .blocked id obstacle => replayOnEffect state id ({ · with status := .blocked obstacle })
  | .noticed id name value =>
    replayOnEffect state id fun effect => { effect with notices := effect.notices ++ [(name, value)] }
  | .settled id _ outcome => replayOnEffect state id ({ · with status := .settled outcome })
  | .ended _ terminal => some { state with terminal, status := terminal.ending.status }
  | .autoFailed failure =>
    replayOnEffect { state with status := .failed } failure.effect ({ · with reported := true })
  | .failureReported failure => replayOnEffect state failure.effect ({ · with reported := true })

def rebuild : List Event → Option State
  | .created instanceId version :: rest =>
    rest.foldlM (replay program) { timeline := { instanceId, version } }
  | _ => none

end Whip
