import Whip.Spec.Check.Fits
import Whip.Spec.Check.Narrowing
import Whip.Spec.Eval

/-! The type of an expression: it has that type whenever it has a value. -/

namespace Whip

def strings (names : List String) : List (String × Members) := names.map (·, [.string])

def interruptionType : Member := .record (strings ["summary", "effect_id", "run_id"])

def turnType : Member :=
  .record (strings ["summary", "effect_id", "run_id", "text", "agent", "id", "provider", "status"])

/-- An outcome fact that is no turn's. -/
def generalType : Member := .record (strings ["summary", "effect_id", "run_id", "status"] ++ [("value", [.json])])

def usageType : Members :=
  [.null, .record [("input_tokens", [.int]), ("output_tokens", [.int]), ("total_tokens", [.int])]]

def isTurnFact (name : String) : Bool := hasPrefix "agent.turn." name

def Program.factType (program : Program) (name : String) : Member :=
  if (program.classes.lookup name).isSome then .class (.declared name)
  else if isTurnFact name then turnType
  else generalType

def Program.rowType (program : Program) : Source → Member
  | .facts name => program.factType name
  | .effects _ => .record (strings ["kind", "status"] ++ [("target", [.null, .string]), ("profile", [.null, .string])])

mutual
def Value.member : Value → Member
  | .null => .null
  | .bool _ => .bool
  | .int _ => .int
  | .float _ => .number
  | .string text => .literal text
  | .time .. => .time
  | .duration .. => .duration
  | .array items => .array (membersOfItems items)
  | .object fields => .object (membersOfFields fields) false
def membersOfItems : List Value → Members
  | [] => []
  | item :: rest => item.member :: membersOfItems rest
def membersOfFields : List (String × Value) → List (String × Members)
  | [] => []
  | (name, value) :: rest => (name, [value.member]) :: membersOfFields rest
end

variable (m : Mechanisms) (cert : Certificate) (rule : Rule)

/-- Whether the kernel takes any value as this request's result. -/
def Request.isUntyped (request : Request) : Bool := !request.isTurn && request.output matches .json

/-- The type of the alias of the effect from a site, once it has settled so. -/
def aliasType (site : Nat) : Settled → Members
  | .completed =>
    match rule.requests[site]? with
    | some request =>
      if request.isUntyped then (cert.sites rule.name site).success
      else if request.isTurn then [turnType]
      else request.output.expand cert.program
    | none => []
  | .failed => (cert.sites rule.name site).failure
  | .timedOut | .cancelled => [interruptionType]

def noticeType (name : String) (site : Nat) : Members :=
  ((cert.sites rule.name site).notices.lookup name).getD [.json]

def Settled.all : List Settled := [.completed, .failed, .timedOut, .cancelled]

def Settled.fields (status : Settled) (value : Members) : List (String × Members) :=
  [("tag", [.literal status.tag]), ("status", [.literal status.name]), ("summary", [.string]), ("value", value)]

/-- `type-outcome`. -/
def outcomeType : Trigger → Members
  | .outcome sites predicate =>
    (Settled.all.filter predicate.takes).map fun status =>
      .record (status.fields (sites.flatMap (aliasType cert rule · status)))
  | .notice sites name => [.record (Settled.completed.fields (sites.flatMap (noticeType cert rule name)))]
  | _ => []

/-- `type-effect`. -/
def effectType (sites : List Nat) : Members :=
  .null :: .record (strings ["status"]) :: Settled.all.map fun status =>
    .record (status.fields (sites.flatMap (aliasType cert rule · status)) ++ [("usage", usageType)])

/-- The table of arithmetic. `none` is a wrong operand. -/
def ArithmeticOp.result : ArithmeticOp → Kind → Kind → Option Member
  | .divide, .int, .int => some (if m.inexactQuotient then .number else .int)
  | _, .int, .int => some .int
  | .remainder, _, _ => none
  | _, .int, .float | _, .float, .int | _, .float, .float => some .number
  | .add, .duration, .duration | .subtract, .duration, .duration => some .duration
  | .multiply, .duration, .int | .multiply, .duration, .float => some .duration
  | .multiply, .int, .duration | .multiply, .float, .duration => some .duration
  | _, _, _ => none

/-- `type-arithmetic`. Like the compiler, it does not ask what goes with an untyped operand. -/
def arithmeticType (op : ArithmeticOp) (left right : Members) : Members :=
  if op = .remainder then [.int] else
  let isUntyped := !left.isEmpty && !right.isEmpty && (left ++ right).any Member.json.repeats
  (if isUntyped then [.number, .duration] else []) ++
    Members.distinct (left.kinds.flatMap fun kind => right.kinds.filterMap (op.result m kind))

def Kind.quantity? : Kind → Option Member
  | .int => some .int
  | .float => some .number
  | .duration => some .duration
  | _ => none

/-- What an aggregate starts from, and what it takes in. -/
def Fold.terms (values : Members) (fold : Fold) : Members := fold.start.member :: values.present

/-- `type-aggregate`. -/
def Fold.type (values : Members) (fold : Fold) : Members :=
  match fold with
  | .sum zero => zero.member :: (fold.terms values).kinds.filterMap Kind.quantity?
  | .min | .max => fold.terms values

/-- `type-choice`: the comparison by which this index picks one of two values. -/
def choiceOf : Expr → Expr → Option Expr
  | .object [(yes, _), (no, _)], .template [.compare op left right] =>
    if yes = "true" ∧ no = "false" then some (.compare op left right) else none
  | _, _ => none

/-- The context of what an aggregate takes from each row. -/
def Context.forRows (context : Context) (source : Source) (filter : Expr) : Context :=
  { context.lasting m with rows := context.rows ++ [[cert.program.rowType source]] }.assume (filter.when m)

/-- `type-field`. A conditional field is there if its condition is known to hold. -/
def fieldType (context : Context) (owner : Expr) (type : Members) (name : String) : Members :=
  type.field cert name fun (tested, literal) =>
    m.absentFields && !(context.narrow cert (.field owner tested) (type.field cert tested)).isOnly literal

mutual
def typeOf (context : Context) (expr : Expr) : Members :=
  context.narrow cert expr <| match expr with
    | .constant value => [value.member]
    | .fact pattern => rule.patterns[pattern]?.elim [.json] ([cert.program.factType ·])
    | .row level => context.rows[level]?.getD [.json]
    | .input name => (Member.class .inputs).field cert name
    | .outcome block =>
      if context.readable.contains block then (rule.awaits.lookup block).elim [] (outcomeType cert rule ·.1)
      else [.json]
    | .effect sites => effectType cert rule sites
    | .field owner name => fieldType m cert context owner (typeOf context owner) name
    | .index map key =>
      match choiceOf map key with
      | some test =>
        (typeOf (context.assume (test.when m)) map).field cert "true" ++ (typeOf context map).field cert "false"
      | none =>
        (if m.absentEntries then [.null] else []) ++ Members.distinct ((typeOf context map).flatMap (·.entries cert))
    | .array items => [.array (typeOfItems context items)]
    | .object fields => [.record (typesOfFields context fields)]
    | .template _ => [.string]
    | .not _ | .and _ | .or _ | .compare .. | .within .. | .available _ => [.bool]
    | .length _ | .count .. | .round .. => [.int]
    | .arithmetic op left right => arithmeticType m op (typeOf context left) (typeOf context right)
    | .aggregate fold source filter value => fold.type (typeOf (context.forRows m cert source filter) value)
    | .fit _ type => type.expand cert.program
def typeOfItems (context : Context) : List Expr → Members
  | [] => []
  | item :: rest => typeOf context item ++ typeOfItems context rest
def typesOfFields (context : Context) : List (String × Expr) → List (String × Members)
  | [] => []
  | (name, value) :: rest => (name, typeOf context value) :: typesOfFields context rest
end

end Whip
