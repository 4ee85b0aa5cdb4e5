import Whip.Spec.Eval

/-! The oldest ready tuple of a rule, by nested loops: `reference/src/move.rs`. -/

namespace Whip

variable (m : Mechanisms) (program : Program) (state : State) (rule : Rule)

/-- Every choice of one live fact for each pattern, oldest first. -/
def tuples : List String → List (List Fact)
  | [] => [[]]
  | pattern :: later => (state.factsNamed pattern).flatMap fun fact => (tuples later).map (fact :: ·)

/-- `fire` and `refract`: the tuple has not fired, and these guards hold. -/
def isReady (guards : List Expr) (facts : List Fact) : Bool :=
  !state.fired.contains (rule.name, facts.map (·.id)) && guards.all (holds m program state { facts })

def firstByLoops : Option (List Fact) :=
  (tuples state rule.patterns).find? (isReady m program state rule rule.guards)

end Whip
