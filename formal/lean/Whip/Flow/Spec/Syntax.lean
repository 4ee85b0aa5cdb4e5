/-! The core calculus. A value is a number, zero is false, and variable 0 is the latest binding. -/

namespace Whip.Flow

inductive Kind where
  | read | write | turn
  deriving DecidableEq

/-- What a pattern or a query names: a class, or the outcome facts of one kind of effect. -/
inductive Name where
  | cls (id : Nat) | outcome (kind : Kind)
  deriving DecidableEq

inductive Operator where
  | add | equal | less | both

inductive Expr where
  | constant (value : Nat)
  | bound (index : Nat)
  | not (operand : Expr)
  | binary (operator : Operator) (left right : Expr)
  /-- The filter binds the row. -/
  | count (name : Name) (filter : Expr)

/-- An effect's input is a path to read, a body to append or a prompt. -/
inductive Effect where
  | read (store : Nat) | write (store : Nat) | ask (provider : Nat)

def Effect.kind : Effect → Kind
  | .read _ => .read
  | .write _ => .write
  | .ask _ => .turn

inductive Stmt where
  | skip
  | both (first second : Stmt)
  | record (cls : Nat) (value : Expr)
  /-- `done`, of the fact of that name that the pattern at that position matched. -/
  | consume (name : Name) (pattern : Nat)
  /-- `case`. -/
  | branch (selector : Expr) (chosen otherwise : Stmt)
  /-- An effect with `after … succeeds`, which binds its result, and `after … fails`. -/
  | request (effect : Effect) (input : Expr) (succeeded failed : Stmt)

/-- The first pattern binds variable 0. -/
structure Rule where
  patterns : List Name := []
  guard : Expr := .constant 1
  body : Stmt

abbrev Program := List Rule

/-- The first or second statement inside another, or a request's input. -/
inductive Part where
  | first | second | input
  deriving DecidableEq

/-- A place in a rule's body, as the parts that lead to it, innermost first. -/
abbrev Site := List Part

def Stmt.part : Stmt → Part → Option Stmt
  | .both inner _, .first | .branch _ inner _, .first | .request _ _ inner _, .first => inner
  | .both _ inner, .second | .branch _ _ inner, .second | .request _ _ _ inner, .second => inner
  | _, _ => none

def Stmt.at (body : Stmt) : Site → Option Stmt
  | [] => body
  | part :: site => (body.at site).bind (·.part part)

/-- Makes `value` variable 0. -/
def push {α : Type} (value : α) (older : Nat → α) : Nat → α
  | 0 => value
  | index + 1 => older index

end Whip.Flow
