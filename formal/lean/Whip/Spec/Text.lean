import Whip.Spec.Number
import Whip.Spec.Value

/-! How a template spells a value, and how a computed duration is spelled. -/

namespace Whip

def zeros (count : Nat) : String := String.ofList (List.replicate count '0')

def withoutTrailingZeros (digits : String) : String :=
  String.ofList (digits.toList.reverse.dropWhile (· == '0')).reverse

def durationText (nanos : Int) : String :=
  let digits := toString (nanos.natAbs % 10 ^ 9)
  let fraction := withoutTrailingZeros (zeros (9 - digits.length) ++ digits)
  let sign := if nanos < 0 then "-" else ""
  s!"{sign}PT{nanos.natAbs / 10 ^ 9}{if fraction.isEmpty then "" else "."}{fraction}S"

/-- The fewest digits that read back as this positive double, and how many stand before the point. -/
def shortestDigits (number : Float) : String × Int :=
  -- Times 5^1074, the units of 2^-1074 become units of 10^-1074.
  let exact := (floatUnits number).natAbs * 5 ^ 1074
  let length := (toString exact).length
  let rounded (kept : Nat) : Option Nat :=
    let step := 10 ^ (length - kept)
    let (below, rest) := (exact / step, exact % step)
    let belowIsNearer := 2 * rest < step || (2 * rest == step && below % 2 == 0)
    let candidates := if belowIsNearer then [below, below + 1] else [below + 1, below]
    (candidates.map (· * step)).find? (Float.ofScientific · true 1074 == number)
  let digits := toString (((List.range' 1 17).findSome? rounded).getD exact)
  (withoutTrailingZeros digits, digits.length - 1074)

def floatText (number : Float) : String :=
  let sign := if isNegative number then "-" else ""
  if floatUnits number = 0 then sign ++ "0.0" else
  let (digits, point) := shortestDigits number.abs
  sign ++
    if point > 16 || point ≤ -5 then
      let fraction := if digits.length = 1 then "" else s!".{digits.drop 1}"
      s!"{digits.take 1}{fraction}e{if point > 0 then "+" else ""}{point - 1}"
    else if point ≤ 0 then s!"0.{zeros point.natAbs}{digits}"
    else if digits.length ≤ point then s!"{digits}{zeros (point.toNat - digits.length)}.0"
    else s!"{digits.take point.toNat}.{digits.drop point.toNat}"

def quoted (text : String) : String :=
  let escaped : Char → String
    | '"' => "\\\""
    | '\\' => "\\\\"
    | '\x08' => "\\b"
    | '\t' => "\\t"
    | '\n' => "\\n"
    | '\x0c' => "\\f"
    | '\r' => "\\r"
    | other =>
      if other < ' ' then s!"\\u00{other.toNat / 16}{(other.toNat % 16).digitChar}"
      else other.toString
  "\"" ++ String.join (text.toList.map escaped) ++ "\""

mutual
def Value.json : Value → String
  | .null => "null"
  | .bool truth => toString truth
  | .int number => toString number
  | .float number => floatText number
  | .string text | .time text _ | .duration text _ => quoted text
  | .array items => "[" ++ ",".intercalate (jsonOfItems items) ++ "]"
  | .object fields => "{" ++ ",".intercalate (jsonOfFields fields) ++ "}"
def jsonOfItems : List Value → List String
  | [] => []
  | item :: rest => item.json :: jsonOfItems rest
def jsonOfFields : List (String × Value) → List String
  | [] => []
  | (name, value) :: rest => (quoted name ++ ":" ++ value.json) :: jsonOfFields rest
end

def Value.templateText : Value → String
  | .string text | .time text _ | .duration text _ => text
  | other => other.json

end Whip
