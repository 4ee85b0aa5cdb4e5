/-! The core calculus. A value is a number, zero is false, and variable 0 is the latest binding. -/

namespace Whip.Flow

/-- `spend` is `consume`, of a counter. -/
inductive Operation where
  | read | write | spend
  deriving DecidableEq

inductive Kind where
  | use (operation : Operation) | turn
  deriving DecidableEq

/-- What a pattern or a query names: a class, or the outcome facts of one kind of effect. -/
inductive Name where
  | cls (id : Nat) | outcome (kind : Kind)
  deriving DecidableEq

/-- `join` stands for a template. Only `add` can fault. -/
inductive Operator where
  | add | join | equal | less | both
  deriving DecidableEq

inductive Expr where
  | constant (value : Nat)
  | bound (index : Nat)
  | not (operand : Expr)
  | binary (operator : Operator) (left right : Expr)
  /-- The filter binds the row. -/
  | count (name : Name) (filter : Expr)

/-- A counter is `shared` if it is declared so, or if the policy labels it. -/
inductive Resource where
  | store (id : Nat) | sharedCounter (id : Nat) | privateCounter (id : Nat)
  deriving DecidableEq

/-- An effect's input is a path to read, a body to write, an amount to spend or a prompt. -/
inductive Effect where
  | use (operation : Operation) (resource : Resource) | ask (provider : Nat)

def Effect.kind : Effect → Kind
  | .use operation _ => .use operation
  | .ask _ => .turn

inductive Stmt where
  | skip
  | both (first second : Stmt)
  | record (cls : Nat) (value : Expr)
  /-- `done`, of the fact of that name that the pattern at that position matched. -/
  | consume (name : Name) (pattern : Nat)
  /-- `case`. -/
  | branch (selector : Expr) (chosen otherwise : Stmt)
  /-- An effect with its `after` blocks: `succeeds` binds the result, `fails` the reason, and `completes` nothing. -/
  | request (effect : Effect) (input : Expr) (succeeded failed completed : Stmt)

/-- The first pattern binds variable 0. -/
structure Rule where
  patterns : List Name := []
  guard : Expr := .constant 1
  body : Stmt

structure Program where
  /-- The class of each input. -/
  inputs : List Nat := []
  rules : List Rule

/-- A statement inside another, or a request's input. -/
inductive Part where
  | first | second | third | input
  deriving DecidableEq

/-- A place in a rule's body, as the parts that lead to it, innermost first. -/
abbrev Site := List Part

def Stmt.part : Stmt → Part → Option Stmt
  | .both inner _, .first | .branch _ inner _, .first | .request _ _ inner _ _, .first => inner
  | .both _ inner, .second | .branch _ _ inner, .second | .request _ _ _ inner _, .second => inner
  | .request _ _ _ _ inner, .third => inner
  | _, _ => none

def Stmt.at (body : Stmt) : Site → Option Stmt
  | [] => body
  | part :: site => (body.at site).bind (·.part part)

/-- Makes `value` variable 0. -/
def push {α : Type} (value : α) (older : Nat → α) : Nat → α
  | 0 => value
  | index + 1 => older index

end Whip.Flow
