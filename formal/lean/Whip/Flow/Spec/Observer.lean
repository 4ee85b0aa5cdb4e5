import Whip.Flow.Spec.Check
import Whip.Flow.Spec.Run

/-! What an observer sees, and what it means for two worlds to look alike. -/

namespace Whip.Flow

/-- For confidentiality, one who holds these roles. For integrity, one who trusts what they all vouch for. -/
structure Observer where
  policy : Policy
  axis : Axis
  roles : List Role

namespace Observer

variable (m : Mechanisms) (observer : Observer)

/-- Whether the observer may read data of that label, or trusts it. No mechanism changes this. -/
def admits (label : Label) : Bool :=
  observer.policy.flowsOn {} label { readers := observer.roles, vouchers := observer.roles } observer.axis

def knows (source : Handle) : Bool := observer.admits (observer.policy.sourceLabel source)

def sees (sink : Handle) : Bool := observer.admits (observer.policy.sinkLabel sink)

/-- Every write, record and prompt whose sink the observer sees, with its value, in one order. -/
def view (state : State) : List (Handle × Nat) := state.trace.filter (observer.sees ·.1)

/-- The worlds may differ in all else. -/
structure Alike (one other : World) : Prop where
  stores : m.sameStores → ∀ store, observer.knows (.store store) → one.stores store = other.stores store
  facts : m.sameFacts → ∀ cls, (observer.policy.labels (.fact cls) → observer.knows (.fact cls)) →
    one.facts cls = other.facts cls
  answers : m.sameAnswers → ∀ provider, observer.knows (.provider provider) →
    one.answer provider = other.answer provider
  /-- Waiting for an effect is not using its output. So for integrity, where an untrusted output may be
  in the prompt, a failure may not depend on the prompt either. -/
  failures : m.sameFailures → ∀ provider prompt prompt', (observer.axis = .confidentiality → prompt = prompt') →
    one.fails provider prompt = other.fails provider prompt'

/-- Whatever decides a `done` is known to the observer, or is in the reach of that class anyway. -/
def doneIsHarmless (program : Program) : Bool :=
  let edges := graph {} observer.policy program
  edges.all fun
    | (origin, .gone name) => (sources (closure edges) origin).all fun source =>
      observer.knows source || source ∈ sources (closure edges) (.name name)
    | _ => true

end Observer

end Whip.Flow
