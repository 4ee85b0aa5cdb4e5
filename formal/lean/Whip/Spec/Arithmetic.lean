import Whip.Spec.Ir
import Whip.Spec.Text

/-! The rule `arithmetic`: exact on ints and durations, in doubles once a float takes part. -/

namespace Whip

def checkedInt (exact : Int) : Except Fault Value :=
  if fitsInt exact then .ok (.int exact) else .error .overflow

def checkedFloat (result : Float) : Except Fault Value :=
  if result.isFinite then .ok (.float result) else .error .overflow

def checkedDuration (nanos : Int) : Except Fault Value :=
  if nanos.natAbs ≤ 600000000000 * 10 ^ 9 then .ok (.duration (durationText nanos) nanos)
  else .error .overflow

def onDoubles : ArithmeticOp → Float → Float → Except Fault Value
  | .add, left, right => checkedFloat (left + right)
  | .subtract, left, right => checkedFloat (left - right)
  | .multiply, left, right => checkedFloat (left * right)
  | .divide, left, right =>
    if floatUnits right = 0 then .error .divisionByZero else checkedFloat (left / right)
  | .remainder, _, _ => .error .wrongOperand

def onInts : ArithmeticOp → Int → Int → Except Fault Value
  | .add, left, right => checkedInt (left + right)
  | .subtract, left, right => checkedInt (left - right)
  | .multiply, left, right => checkedInt (left * right)
  | .divide, left, right =>
    if right ≠ 0 ∧ left % right = 0 then checkedInt (left / right)
    else onDoubles .divide (.ofInt left) (.ofInt right)
  | .remainder, left, right => if right = 0 then .error .divisionByZero else checkedInt (left.fmod right)

def scaled (nanos : Int) (factor : Float) : Except Fault Value :=
  let product := Float.ofInt nanos * factor
  if product.isFinite then checkedDuration (nearestWhole product) else .error .overflow

def arithmetic : ArithmeticOp → Value → Value → Except Fault Value
  | op, .int left, .int right => onInts op left right
  | op, .int left, .float right => onDoubles op (.ofInt left) right
  | op, .float left, .int right => onDoubles op left (.ofInt right)
  | op, .float left, .float right => onDoubles op left right
  | .add, .duration _ left, .duration _ right => checkedDuration (left + right)
  | .subtract, .duration _ left, .duration _ right => checkedDuration (left - right)
  | .multiply, .duration _ nanos, .int factor | .multiply, .int factor, .duration _ nanos =>
    checkedDuration (nanos * factor)
  | .multiply, .duration _ nanos, .float factor | .multiply, .float factor, .duration _ nanos =>
    scaled nanos factor
  | _, _, _ => .error .wrongOperand

/-- The rule `round`. -/
def rounded : Rounding → Value → Except Fault Value
  | _, .int number => .ok (.int number)
  | .floor, .float number => checkedInt (floatUnits number / unitsInOne)
  | .nearest, .float number => checkedInt (nearestWhole number)
  | _, _ => .error .wrongOperand

end Whip
