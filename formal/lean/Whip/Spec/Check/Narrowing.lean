import Whip.Spec.Check.Syntax
import Whip.Spec.Check.Types

/-! What conditions show about the values of expressions, and for how long. -/

namespace Whip

/-- The values that can be ordered among themselves. -/
inductive Family where
  | number | string | time | duration
  deriving DecidableEq

def Family.member : Family → Member
  | .number => .number
  | .string => .string
  | .time => .time
  | .duration => .duration

def Kind.family? : Kind → Option Family
  | .int | .float => some .number
  | .string => some .string
  | .time => some .time
  | .duration => some .duration
  | _ => none

inductive Test where
  | present
  | among (texts : List String)
  | like (family : Family)
  deriving DecidableEq

/-- If the subject has a value, that passes the test. A subject that is a `fit` does have one. -/
structure Atom where
  subject : Expr
  test : Test

def Atom.same (left right : Atom) : Bool := left.test == right.test && left.subject.same right.subject

/-- What is left of a member among the values that pass. -/
def Test.keep : Test → Member → Members
  | .present, member => if member.isNull then [] else [member]
  | .among texts, .literal text => if texts.contains text then [.literal text] else []
  | .among texts, .string | .among texts, .json => texts.map .literal
  | .among _, _ => []
  | .like family, .json => [family.member]
  | .like family, member => if member.kinds.any (·.family? == some family) then [member] else []

/-- The type of `expr`, given an atom that may be about it or about one of its fields. -/
def Atom.narrow (cert : Certificate) (expr : Expr) (type : Members) (atom : Atom) : Members :=
  if atom.subject.same expr then Members.distinct (type.flatMap atom.test.keep) else
  match atom.subject with
  | .field owner name =>
    if owner.same expr then type.filter fun member => !((member.field cert name).flatMap atom.test.keep).isEmpty
    else type
  | _ => type

/-- For an expression whose value has passed the test. Whatever holds that value is there too. -/
def Expr.passed (test : Test) : Expr → List Atom
  | .constant _ => []
  | .field owner name => ⟨.field owner name, test⟩ :: owner.passed .present
  | .index map key => ⟨.index map key, test⟩ :: map.passed .present
  | other => [⟨other, test⟩]

variable (m : Mechanisms)

/-- For an expression that is present unless it faults. -/
def Expr.notAbsent : Expr → List Atom
  | .constant _ => []
  | .fit operand type => if m.faultsShowNothing then [] else [⟨.fit operand type, .present⟩]
  | .field owner name => ⟨.field owner name, .present⟩ :: owner.notAbsent
  | other => [⟨other, .present⟩]

def Expr.constant? : Expr → Option Value
  | .constant value => some value
  | _ => none

def Expr.isNull (expr : Expr) : Bool := expr.constant?.any (·.isNull)

/-- What one side of a true comparison passes, given the other side. -/
def CompareOp.test (other : Expr) : CompareOp → Option Test
  | .notEqual => if other.isNull then some .present else none
  | .equal =>
    match other.constant? with
    | none | some .null => none
    | some (.string text) => some (.among [text])
    | some _ => some .present
  | _ => some ((other.constant?.bind (·.kind.family?)).elim .present .like)

def CompareOp.shows (op : CompareOp) (side other : Expr) : List Atom := (op.test other).elim [] side.passed

/-- For a true `item in collection`. -/
def memberShows (item collection : Expr) : List Atom :=
  match collection.constant? with
  | some (.array listed) => (listed.mapM Value.text?).elim [] (item.passed <| .among ·)
  | some _ => []
  | none => ⟨.index collection item, .present⟩ :: collection.passed .present

/-- What a condition shows when it does not hold. It may have faulted, so that is little. -/
def Expr.whenNot : Expr → List Atom
  | .compare .equal left right =>
    (if right.isNull then left.notAbsent m else []) ++ (if left.isNull then right.notAbsent m else [])
  | _ => []

mutual
/-- What a condition shows when it holds. -/
def Expr.when : Expr → List Atom
  | .and operands => whenAll operands
  | .not operand => operand.whenNot m
  | .compare op left right => op.shows left right ++ op.shows right left
  | .within item collection => memberShows item collection
  | _ => []
def whenAll : List Expr → List Atom
  | [] => []
  | first :: rest => first.when ++ whenAll rest
end

/-- What is known at one place in a rule. -/
structure Context where
  atoms : List Atom := []
  /-- The blocks whose outcomes must have been seen. -/
  readable : List Nat := []
  /-- The types of the rows of the enclosing queries. -/
  rows : List Members := []

namespace Context

variable (context : Context)

def assume (atoms : List Atom) : Context := { context with atoms := context.atoms ++ atoms }

def knows (atom : Atom) : Bool := context.atoms.any (·.same atom)

def narrow (cert : Certificate) (expr : Expr) (type : Members) : Members :=
  context.atoms.foldl (Atom.narrow cert expr) type

/-- Whether a part gives the same in every later block, if the parts inside it do. -/
def isSteady : Expr → Bool
  | .count .. | .aggregate .. | .available _ => !m.queriesExpire
  | .row level => level < context.rows.length
  | .outcome block => context.readable.contains block
  | .effect [site] => context.knows ⟨.field (.effect [site]) "tag", .among ["Completed"]⟩
  | .effect _ => false
  | _ => true

/-- What is still known in a later block, or inside a query. -/
def lasting : Context := { context with atoms := context.atoms.filter (·.subject.every (context.isSteady m)) }

end Context

end Whip
