/-! The exact values of numbers. Every int and finite double is a whole multiple of 2^-1074. -/

namespace Whip

/-- The number one, in units of 2^-1074. -/
def unitsInOne : Nat := 1 <<< 1074

def intUnits (number : Int) : Int := number * unitsInOne

def isNegative (number : Float) : Bool := number.toBits.toNat ≥ 2 ^ 63

/-- Read off the bits, so that nothing is rounded. Both zeros give 0. -/
def floatUnits (number : Float) : Int :=
  let bits := number.toBits.toNat
  let (exponent, fraction) := (bits / 2 ^ 52 % 2 ^ 11, bits % 2 ^ 52)
  let magnitude : Nat := if exponent = 0 then fraction else (2 ^ 52 + fraction) <<< (exponent - 1)
  if isNegative number then -magnitude else magnitude

def fitsInt (number : Int) : Bool := -2 ^ 63 ≤ number && number < 2 ^ 63

/-- The int with exactly this value, if there is one. -/
def exactInt (number : Float) : Option Int :=
  let whole := floatUnits number / unitsInOne
  if intUnits whole = floatUnits number && fitsInt whole then some whole else none

/-- The nearest whole number, with halves away from zero. -/
def nearestWhole (number : Float) : Int :=
  let units := floatUnits number
  units.sign * ((units.natAbs + unitsInOne / 2) / unitsInOne : Nat)

end Whip
