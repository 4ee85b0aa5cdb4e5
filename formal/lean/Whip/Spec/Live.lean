import Whip.Spec.Event
import Whip.Spec.Keys

/-! A running instance. Like the optimized kernel it changes its own state, and never replays. -/

namespace Whip

/-- What stays the same while an instance runs. -/
structure Kernel where
  mechanisms : Mechanisms
  program : Program
  /-- Stands for the hash of the pre-image. Nothing is assumed of it. -/
  keyOf : KeyParts → String

structure Live where
  state : State
  /-- Each event, with the live state at the moment when it was written. No rule reads it. -/
  log : List (Event × State)

def Live.events (live : Live) : List Event := live.log.map (·.1)

/-- Goes to a new state, and tells the log an event. Nothing here relates the two. -/
def Live.write (live : Live) (state : State) (event : Event) : Live :=
  { state, log := live.log ++ [(event, state)] }

/-- Adds a fact with the next ordinal. -/
def State.add (state : State) (name : String) (value : Value) : State × Fact :=
  let fact : Fact := { id := state.lastFact + 1, name, value }
  ({ state with lastFact := state.lastFact + 1, facts := state.facts ++ [fact] }, fact)

/-- Adds a fact that no rule made. -/
def Live.derive (live : Live) (name : String) (value : Value) (origin : Origin) : Live :=
  let (state, fact) := live.state.add name value
  let admitted := if let .admitted key := origin then state.admitted ++ [key] else state.admitted
  live.write { state with admitted } (.derived fact origin)

end Whip
