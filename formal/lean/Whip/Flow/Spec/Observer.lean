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

/-- Every write, amount, record and prompt whose sink the observer sees, with its value, in one order. -/
def view (state : State) : List (Handle × Nat) := state.trace.filter (observer.sees ·.1)

/-- The worlds may differ in all else. -/
structure Alike (one other : World) : Prop where
  contents : m.sameContents → ∀ handle, handle.isProvider = false → observer.knows handle →
    one.contents handle = other.contents handle
  replies : m.sameReplies → ∀ provider, observer.knows (.provider provider) → one.reply provider = other.reply provider

end Observer

/-- If the move calls a model, whether that answers. -/
def isAnswered (program : Program) (world : World) (state : State) : Move → Option Bool
  | (firing, .perform site false) =>
    match program.rules[firing.rule]?.bind (pending · firing site state) with
    | some (.ask provider, frame) => (world.reply provider (frame 0)).value?.isSome
    | _ => none
  | _ => none

def answeredAlike (program : Program) (world world' : World) (one other : State) (move : Move) : Bool :=
  (isAnswered program world one move).all fun it => (isAnswered program world' other move).all (it == ·)

/-- No call that both runs make is answered in only one. The prompts may differ, and so may the answers,
and whether a call with none fails or times out. -/
def answerAlike (program : Program) (world world' : World) (one other : State) : Schedule → Bool
  | [] => true
  | move :: later => answeredAlike program world world' one other move
    && answerAlike program world world' (step program world one move) (step program world' other move) later

end Whip.Flow
