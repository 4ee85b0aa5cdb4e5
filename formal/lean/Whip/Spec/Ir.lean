import Whip.Spec.Value

/-! The IR, without what only providers and reports read: `language/core/src/ir`. -/

namespace Whip

inductive Ty where
  | null | bool | int | float | string | time | duration
  | literal (text : String)
  | class (name : String)
  | enum (name : String)
  | array (item : Ty)
  | map (item : Ty)
  | union (members : List Ty)

structure Field where
  name : String
  type : Ty
  /-- A field and a literal. This field may be absent unless the two are equal. -/
  condition : Option (String × String) := none

structure Variant where
  name : String
  fields : Option (List Field)

inductive ArithmeticOp where
  | add | subtract | multiply | divide
  deriving DecidableEq

inductive CompareOp where
  | equal | notEqual | less | lessOrEqual | greater | greaterOrEqual
  deriving DecidableEq

inductive Source where
  | facts (name : String)
  | effects (kind : String)

inductive Expr where
  | constant (value : Value)
  | fact (pattern : Nat)
  | row (level : Nat)
  | outcome (block : Nat)
  | field (owner : Expr) (name : String)
  | index (map key : Expr)
  | array (items : List Expr)
  | object (fields : List (String × Expr))
  | template (parts : List Expr)
  | not (operand : Expr)
  | and (operands : List Expr)
  | or (operands : List Expr)
  | arithmetic (op : ArithmeticOp) (left right : Expr)
  | compare (op : CompareOp) (left right : Expr)
  | within (item collection : Expr)
  | length (operand : Expr)
  /-- A query with no filter has the filter `true`. -/
  | count (source : Source) (filter : Expr)
  | available (agent : Expr)
  | fit (operand : Expr) (type : Ty)

inductive Ending where
  | complete | fail

inductive Target where
  | nothing
  | named (name : String)
  | agent (name : Expr)

structure Request where
  site : Nat
  binding : Option String
  kind : String
  target : Target
  input : Expr
  output : Ty
  familyPrefix : String
  familySuccess : String
  due : Option Expr
  timeoutSeconds : Option Nat

inductive Predicate where
  | succeeds | fails | timesOut | cancelled | completes

inductive Trigger where
  | outcome (sites : List Nat) (predicate : Predicate)
  | unhandledFailure

inductive Statement where
  | record (className : String) (fields : List (String × Expr))
  | consume (pattern : Nat)
  | request (request : Request)
  | cancel (sites : List Nat)
  | await (block : Nat) (trigger : Trigger) (body : List Statement)
  | branch (arms : List (Expr × List Statement))
  | terminal (ending : Ending) (name : String) (payload : Expr)

structure Rule where
  name : String
  table : Bool := false
  /-- The name of the facts that each pattern matches. -/
  patterns : List String := []
  guards : List Expr := []
  body : List Statement := []

structure Agent where
  provider : String
  profile : String
  capacity : Nat

structure Program where
  service : Bool := false
  classes : List (String × List Field) := []
  enums : List (String × List Variant) := []
  agents : List (String × Agent) := []
  inputs : List Field := []
  outputs : List Field := []
  failures : List Field := []
  rules : List Rule := []
  assertions : List Expr := []

mutual
/-- This statement and those inside it, in source order. -/
def Statement.flatten : Statement → List Statement
  | .await block trigger body => .await block trigger body :: flattenBody body
  | .branch arms => flattenArms arms
  | other => [other]
def flattenBody : List Statement → List Statement
  | [] => []
  | first :: rest => first.flatten ++ flattenBody rest
def flattenArms : List (Expr × List Statement) → List Statement
  | [] => []
  | (_, body) :: rest => flattenBody body ++ flattenArms rest
end

def Rule.requests (rule : Rule) : List Request :=
  (flattenBody rule.body).filterMap fun
    | .request request => some request
    | _ => none

def Rule.awaits (rule : Rule) : List (Nat × Trigger × List Statement) :=
  (flattenBody rule.body).filterMap fun
    | .await block trigger body => some (block, trigger, body)
    | _ => none

def Program.rule? (program : Program) (name : String) : Option Rule :=
  program.rules.find? (·.name == name)

def Program.variants (program : Program) (name : String) : List Variant :=
  (program.enums.lookup name).getD []

/-- A variant's value is an object whose `variant` is its name. -/
def Variant.tag (variant : Variant) : Field := { name := "variant", type := .literal variant.name }

mutual
/-- The types that are no union, of which a value of this type has one. -/
def Ty.members : Ty → List Ty
  | .union members => membersOfAll members
  | other => [other]
def membersOfAll : List Ty → List Ty
  | [] => []
  | first :: rest => first.members ++ membersOfAll rest
end

end Whip
