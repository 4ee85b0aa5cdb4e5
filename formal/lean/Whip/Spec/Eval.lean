import Whip.Spec.Arithmetic
import Whip.Spec.Compare
import Whip.Spec.Fit
import Whip.Spec.State

/-! Evaluation of expressions: `reference/src/evaluate.rs`. -/

namespace Whip

/-- What an expression's positions refer to. -/
structure Scope where
  facts : List Fact := []
  rows : List Value := []
  outcomes : List (Nat × Outcome) := []
  /-- A guard, an assertion and a rule's body belong to no firing yet. -/
  firing : Option Nat := none

def Scope.withRow (scope : Scope) (row : Value) : Scope := { scope with rows := scope.rows ++ [row] }

def Firing.scope (firing : Firing) : Scope :=
  { facts := firing.facts, outcomes := firing.observed, firing := firing.id }

def Outcome.fields (outcome : Outcome) : List (String × Value) :=
  [("tag", .string outcome.status.tag), ("status", .string outcome.status.name),
    ("summary", .string outcome.summary), ("value", outcome.value)]

def Scope.outcome (scope : Scope) (block : Nat) : Value :=
  (scope.outcomes.lookup block).elim .null (.ofFields ·.fields)

def hasPrefix (start text : String) : Bool := start.toList.isPrefixOf text.toList

/-- `usage`: the sums of an effect's notices of usage, or null if it has none. -/
def usageIn (notices : List (String × Value)) : Value :=
  let told := notices.filter (hasPrefix "usage " ·.1)
  let count (name : String) : Nat :=
    (told.map fun notice => if let .int tokens := notice.2.field name then tokens.toNat else 0).sum
  let capped (tokens : Nat) : Value := .int (min tokens (2 ^ 63 - 1) : Nat)
  if told.isEmpty then .null else
  .ofFields [("input_tokens", capped (count "input_tokens")), ("output_tokens", capped (count "output_tokens")),
    ("total_tokens", capped (count "input_tokens" + count "output_tokens"))]

/-- `effect-state`. -/
def Effect.view (effect : Effect) : Value :=
  match effect.outcome? with
  | none => .ofFields [("status", .string effect.status.name)]
  | some outcome => .ofFields (outcome.fields ++ [("usage", usageIn effect.notices)])

def Scope.effect? (scope : Scope) (state : State) (sites : List Nat) : Option Effect :=
  scope.firing.bind (state.effectAt · sites)

/-- A position that is out of scope, which validation of the IR rules out, is a wrong operand. -/
def required {α : Type} : Option α → Except Fault α
  | some found => .ok found
  | none => .error .wrongOperand

def truthOf : Value → Except Fault Bool
  | .bool truth => .ok truth
  | _ => .error .wrongOperand

/-- `guard-error`: a guard holds when it is true, and a fault means that it does not. -/
def isTrue : Except Fault Value → Bool
  | .ok (.bool truth) => truth
  | _ => false

def indexInto : Value → Value → Except Fault Value
  | .object entries, .string key => .ok (Fields.read entries key)
  | .null, _ | .object _, .null => .ok .null
  | _, _ => .error .wrongOperand

def isWithin (item : Value) : Value → Except Fault Value
  | .array items => .ok (.bool (items.any (equal · item)))
  | .object entries => .ok (.bool (item.text?.any fun key => !(Fields.read entries key).isNull))
  | .null => .ok (.bool false)
  | _ => .error .wrongOperand

def lengthOf : Value → Except Fault Value
  | .array items => .ok (.int items.length)
  | .object entries => .ok (.int entries.length)
  | .string text => .ok (.int text.length)
  | .null => .ok (.int 0)
  | _ => .error .wrongOperand

variable (m : Mechanisms) (program : Program) (state : State)

def Fold.start : Fold → Value
  | .sum zero => zero
  | .min | .max => .null

/-- `aggregate`: takes in one more value that is not null. The oldest of equals wins. -/
def Fold.add (fold : Fold) (total value : Value) : Except Fault Value :=
  let keep (better : Ordering) := do
    let found ← order m value (if total.isNull then value else total)
    return if total.isNull || found == some better then value else total
  match fold with
  | .sum _ => arithmetic .add total value
  | .min => keep .lt
  | .max => keep .gt

def rowsOf : Source → List Value
  | .facts name => (state.factsNamed name).map (·.value)
  | .effects kind => (state.effects.filter (·.request.kind == kind)).map fun effect =>
    .ofFields [("kind", .string kind), ("status", .string effect.status.name),
      ("target", effect.request.target.elim .null .string),
      ("profile", (program.agentOf effect).elim .null (.string ·.2.profile))]

def agentNamed : Value → Except Fault (String × Agent)
  | .string name => required ((program.agents.lookup name).map (name, ·))
  | _ => .error .wrongOperand

def isAvailable (name : Value) : Except Fault Value := do
  let (name, agent) ← agentNamed program name
  return .bool ((state.unsettledTurns program name).length < agent.capacity)

mutual
def eval (scope : Scope) : Expr → Except Fault Value
  | .constant value => .ok value
  | .fact pattern => required (scope.facts[pattern]?.map (·.value))
  | .row level => required scope.rows[level]?
  | .input name => .ok (state.input.field name)
  | .outcome block => .ok (scope.outcome block)
  | .effect sites => .ok ((scope.effect? state sites).elim .null (·.view))
  | .field owner name => do return (← eval scope owner).field name
  | .index map key => do indexInto (← eval scope map) (← eval scope key)
  | .array items => do return .array (← evalItems scope items)
  | .object fields => do return .ofFields (← evalFields scope fields)
  | .template parts => evalTemplate scope "" parts
  | .not operand => do return .bool !(← truthOf (← eval scope operand))
  | .and operands => evalUntil scope false operands
  | .or operands => evalUntil scope true operands
  | .arithmetic op left right => do arithmetic op (← eval scope left) (← eval scope right)
  | .compare op left right => do compareValues m op (← eval scope left) (← eval scope right)
  | .within item collection => do isWithin (← eval scope item) (← eval scope collection)
  | .length operand => do lengthOf (← eval scope operand)
  | .count source filter =>
    .ok (.int ((rowsOf program state source).countP fun row => isTrue (eval (scope.withRow row) filter)))
  | .aggregate fold source filter value =>
    let rows := (rowsOf program state source).filter fun row => isTrue (eval (scope.withRow row) filter)
    rows.foldlM (init := fold.start) fun total row => do
      let next ← eval (scope.withRow row) value
      if next.isNull then pure total else fold.add m total next
  | .round rounding operand => do rounded rounding (← eval scope operand)
  | .available agent => do isAvailable program state (← eval scope agent)
  | .fit operand type => do fit m program (← eval scope operand) type
def evalItems (scope : Scope) : List Expr → Except Fault (List Value)
  | [] => .ok []
  | item :: rest => do return (← eval scope item) :: (← evalItems scope rest)
def evalFields (scope : Scope) : List (String × Expr) → Except Fault (List (String × Value))
  | [] => .ok []
  | (name, value) :: rest => do return (name, ← eval scope value) :: (← evalFields scope rest)
def evalTemplate (scope : Scope) (text : String) : List Expr → Except Fault Value
  | [] => .ok (.string text)
  | part :: rest => do
    let text := text ++ (← eval scope part).templateText
    if text.utf8ByteSize > byteLimit then .error .tooLarge else evalTemplate scope text rest
def evalUntil (scope : Scope) (deciding : Bool) : List Expr → Except Fault Value
  | [] => .ok (.bool !deciding)
  | operand :: rest => do
    if (← truthOf (← eval scope operand)) = deciding then .ok (.bool deciding)
    else evalUntil scope deciding rest
end

def holds (scope : Scope) (guard : Expr) : Bool := isTrue (eval m program state scope guard)

end Whip
