import Whip.Spec.Value

/-! The IR, without what only providers and reports read: `language/core/src/ir`. -/

namespace Whip

inductive Ty where
  | null | bool | int | float | string | time | duration | json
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
  | add | subtract | multiply | divide | remainder
  deriving DecidableEq

inductive CompareOp where
  | equal | notEqual | less | lessOrEqual | greater | greaterOrEqual
  deriving DecidableEq

inductive Source where
  | facts (name : String)
  | effects (kind : String)
  deriving DecidableEq

inductive Rounding where
  | floor | nearest
  deriving DecidableEq

inductive Fold where
  | sum (zero : Value)
  | min
  | max

inductive Expr where
  | constant (value : Value)
  | fact (pattern : Nat)
  | row (level : Nat)
  | input (name : String)
  | outcome (block : Nat)
  | effect (sites : List Nat)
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
  | aggregate (fold : Fold) (source : Source) (filter value : Expr)
  | round (rounding : Rounding) (operand : Expr)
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
  binding : Option String := none
  kind : String
  target : Target := .nothing
  input : Expr := .constant .null
  output : Ty := .json
  familyPrefix : String
  familySuccess : String := "completed"
  due : Option Expr := none
  timeoutSeconds : Option Nat := none
  internal : Bool := false
  /-- The query whose rows each run is handed. Only a reply holds them, and replies are not modelled. -/
  rows : Option Expr := none

inductive Predicate where
  | succeeds | fails | timesOut | cancelled | completes

inductive Trigger where
  | outcome (sites : List Nat) (predicate : Predicate)
  | unhandledFailure
  | notice (sites : List Nat) (name : String)
  | quiet (sites blocks : List Nat)
  | broken (site : Nat) (condition : Expr)

/-- A statement that holds no other. -/
inductive Action where
  | record (className : String) (fields : List (String × Expr))
  | consume (pattern : Nat)
  | request (request : Request)
  | cancel (sites : List Nat)
  | resolve (site : Nat) (fails : Bool) (value : Expr)
  | terminal (ending : Ending) (name : String) (payload : Expr)

inductive Statement where
  /-- A rule's actions have positions from 0, in source order. -/
  | act (position : Nat) (action : Action)
  | await (block : Nat) (trigger : Trigger) (body : List Statement)
  | branch (arms : List (Expr × List Statement))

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
  | .branch arms => .branch arms :: flattenArms arms
  | other => [other]
def flattenBody : List Statement → List Statement
  | [] => []
  | first :: rest => first.flatten ++ flattenBody rest
def flattenArms : List (Expr × List Statement) → List Statement
  | [] => []
  | (_, body) :: rest => flattenBody body ++ flattenArms rest
end

mutual
/-- This statement and those in its arms, which are of the same block. -/
def Statement.direct : Statement → List Statement
  | .branch arms => .branch arms :: directInArms arms
  | other => [other]
def directInBody : List Statement → List Statement
  | [] => []
  | first :: rest => first.direct ++ directInBody rest
def directInArms : List (Expr × List Statement) → List Statement
  | [] => []
  | (_, body) :: rest => directInBody body ++ directInArms rest
end

def Statement.request? : Statement → Option Request
  | .act _ (.request request) => some request
  | _ => none

def Statement.await? : Statement → Option (Nat × Trigger × List Statement)
  | .await block trigger body => some (block, trigger, body)
  | _ => none

def Rule.requests (rule : Rule) : List Request := (flattenBody rule.body).filterMap (·.request?)

def Rule.awaits (rule : Rule) : List (Nat × Trigger × List Statement) :=
  (flattenBody rule.body).filterMap (·.await?)

def Request.isTurn (request : Request) : Bool := request.target matches .agent _

/-- The sites of the effect whose outcome or notice the block reads, if it reads one. -/
def Trigger.awaited : Trigger → Option (List Nat)
  | .outcome sites _ | .notice sites _ => some sites
  | _ => none

def Program.contract (program : Program) (ending : Ending) (name : String) : Ty :=
  let contracts := if ending matches .complete then program.outputs else program.failures
  (contracts.find? (·.name == name)).elim (.union []) (·.type)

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
