import Whip.Spec.Ir

/-! Two questions about an expression's text: whether it is another's, and what all its parts are like. -/

namespace Whip

mutual
def Value.same : Value → Value → Bool
  | .null, other => other.isNull
  | .bool a, other => if let .bool b := other then a == b else false
  | .int a, other => if let .int b := other then a == b else false
  | .float a, other => if let .float b := other then a = b else false
  | .string a, other => if let .string b := other then a == b else false
  | .time a n, other => if let .time b k := other then a == b && n == k else false
  | .duration a n, other => if let .duration b k := other then a == b && n == k else false
  | .array a, other => if let .array b := other then sameValues a b else false
  | .object a, other => if let .object b := other then sameEntries a b else false
def sameValues : List Value → List Value → Bool
  | [], others => others.isEmpty
  | a :: rest, others => if let b :: more := others then a.same b && sameValues rest more else false
def sameEntries : List (String × Value) → List (String × Value) → Bool
  | [], others => others.isEmpty
  | (name, a) :: rest, others =>
    if let (key, b) :: more := others then name == key && a.same b && sameEntries rest more else false
end

mutual
def Ty.same : Ty → Ty → Bool
  | .null, other => (other matches .null)
  | .bool, other => (other matches .bool)
  | .int, other => (other matches .int)
  | .float, other => (other matches .float)
  | .string, other => (other matches .string)
  | .time, other => (other matches .time)
  | .duration, other => (other matches .duration)
  | .json, other => (other matches .json)
  | .literal a, other => if let .literal b := other then a == b else false
  | .class a, other => if let .class b := other then a == b else false
  | .enum a, other => if let .enum b := other then a == b else false
  | .array a, other => if let .array b := other then a.same b else false
  | .map a, other => if let .map b := other then a.same b else false
  | .union a, other => if let .union b := other then sameTypes a b else false
def sameTypes : List Ty → List Ty → Bool
  | [], others => others.isEmpty
  | a :: rest, others => if let b :: more := others then a.same b && sameTypes rest more else false
end

def Fold.same : Fold → Fold → Bool
  | .sum a, .sum b => a.same b
  | .min, .min | .max, .max => true
  | _, _ => false

mutual
def Expr.same : Expr → Expr → Bool
  | .constant a, other => if let .constant b := other then a.same b else false
  | .fact a, other => if let .fact b := other then a == b else false
  | .row a, other => if let .row b := other then a == b else false
  | .input a, other => if let .input b := other then a == b else false
  | .outcome a, other => if let .outcome b := other then a == b else false
  | .effect a, other => if let .effect b := other then a == b else false
  | .field a name, other => if let .field b key := other then name == key && a.same b else false
  | .index a c, other => if let .index b d := other then a.same b && c.same d else false
  | .array a, other => if let .array b := other then sameItems a b else false
  | .object a, other => if let .object b := other then sameFields a b else false
  | .template a, other => if let .template b := other then sameItems a b else false
  | .not a, other => if let .not b := other then a.same b else false
  | .and a, other => if let .and b := other then sameItems a b else false
  | .or a, other => if let .or b := other then sameItems a b else false
  | .arithmetic op a c, other =>
    if let .arithmetic op' b d := other then op == op' && a.same b && c.same d else false
  | .compare op a c, other => if let .compare op' b d := other then op == op' && a.same b && c.same d else false
  | .within a c, other => if let .within b d := other then a.same b && c.same d else false
  | .length a, other => if let .length b := other then a.same b else false
  | .count source a, other => if let .count source' b := other then source == source' && a.same b else false
  | .aggregate fold source a c, other =>
    if let .aggregate fold' source' b d := other then fold.same fold' && source == source' && a.same b && c.same d
    else false
  | .round way a, other => if let .round way' b := other then way == way' && a.same b else false
  | .available a, other => if let .available b := other then a.same b else false
  | .fit a type, other => if let .fit b type' := other then a.same b && type.same type' else false
def sameItems : List Expr → List Expr → Bool
  | [], others => others.isEmpty
  | a :: rest, others => if let b :: more := others then a.same b && sameItems rest more else false
def sameFields : List (String × Expr) → List (String × Expr) → Bool
  | [], others => others.isEmpty
  | (name, a) :: rest, others =>
    if let (key, b) :: more := others then name == key && a.same b && sameFields rest more else false
end

mutual
/-- Whether the expression and every one inside it pass the test. -/
def Expr.every (test : Expr → Bool) (expr : Expr) : Bool :=
  test expr && match expr with
    | .constant _ | .fact _ | .row _ | .input _ | .outcome _ | .effect _ => true
    | .field inner _ | .not inner | .length inner | .count _ inner | .round _ inner | .available inner
    | .fit inner _ => inner.every test
    | .index left right | .arithmetic _ left right | .compare _ left right | .within left right
    | .aggregate _ _ left right => left.every test && right.every test
    | .array items | .template items | .and items | .or items => everyItem test items
    | .object fields => everyField test fields
def everyItem (test : Expr → Bool) : List Expr → Bool
  | [] => true
  | item :: rest => item.every test && everyItem test rest
def everyField (test : Expr → Bool) : List (String × Expr) → Bool
  | [] => true
  | (_, value) :: rest => value.every test && everyField test rest
end

def Action.expressions : Action → List Expr
  | .record _ fields => fields.map (·.2)
  | .request { target, input, due, rows, .. } =>
    (if let .agent name := target then [name] else []) ++ input :: due.toList ++ rows.toList
  | .resolve _ _ value | .terminal _ _ value => [value]
  | .consume _ | .cancel _ => []

/-- The statement's own expressions, without those of the statements inside it. -/
def Statement.expressions : Statement → List Expr
  | .act _ action => action.expressions
  | .await _ (.broken _ condition) _ => [condition]
  | .await .. => []
  | .branch arms => arms.map (·.1)

/-- Whether the expression reads the outcomes of these blocks alone. -/
def Expr.readsWithin (blocks : List Nat) : Expr → Bool :=
  Expr.every fun part => if let .outcome block := part then blocks.contains block else true

/-- Whether a block with this body does, in any of its arms. -/
def readsWithin (blocks : List Nat) (body : List Statement) : Bool :=
  (directInBody body).all (·.expressions.all (·.readsWithin blocks))

end Whip
