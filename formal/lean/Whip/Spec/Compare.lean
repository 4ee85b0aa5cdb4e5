import Whip.Spec.Ir
import Whip.Spec.Mechanisms
import Whip.Spec.Number

/-! The rules `equal` and `order`. -/

namespace Whip

mutual
def equal : Value → Value → Bool
  | .null, .null => true
  | .bool left, .bool right => left == right
  | .int left, .int right => left == right
  | .int left, .float right => intUnits left == floatUnits right
  | .float left, .int right => floatUnits left == intUnits right
  | .float left, .float right => floatUnits left == floatUnits right
  | .string left, .string right => left == right
  | .time _ left, .time _ right => left == right
  | .duration _ left, .duration _ right => left == right
  | .array left, .array right => equalItems left right
  | .object left, .object right => equalFields left right
  | _, _ => false
termination_by structural left => left
def equalItems : List Value → List Value → Bool
  | [], [] => true
  | left :: lefts, right :: rights => equal left right && equalItems lefts rights
  | _, _ => false
def equalFields : List (String × Value) → List (String × Value) → Bool
  | [], [] => true
  | (leftName, left) :: lefts, (rightName, right) :: rights =>
    leftName == rightName && equal left right && equalFields lefts rights
  | _, _ => false
end

/-- `none` when either side is null, which makes every ordering operator false. -/
def order (m : Mechanisms) : Value → Value → Except Fault (Option Ordering)
  | .null, _ | _, .null => if m.nullOrdersFalse then .ok none else .error .wrongOperand
  | .int left, .int right => .ok (compare left right)
  | .int left, .float right => .ok (compare (intUnits left) (floatUnits right))
  | .float left, .int right => .ok (compare (floatUnits left) (intUnits right))
  | .float left, .float right => .ok (compare (floatUnits left) (floatUnits right))
  | .string left, .string right => .ok (compare left.toList right.toList)
  | .time _ left, .time _ right => .ok (compare left right)
  | .duration _ left, .duration _ right => .ok (compare left right)
  | _, _ => .error .wrongOperand

def compareValues (m : Mechanisms) (op : CompareOp) (left right : Value) : Except Fault Value :=
  let ordered (test : Ordering → Bool) := (order m left right).map fun found => .bool (found.any test)
  match op with
  | .equal => .ok (.bool (equal left right))
  | .notEqual => .ok (.bool !equal left right)
  | .less => ordered Ordering.isLT
  | .lessOrEqual => ordered Ordering.isLE
  | .greater => ordered Ordering.isGT
  | .greaterOrEqual => ordered Ordering.isGE

end Whip
