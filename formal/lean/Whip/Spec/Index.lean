import Whip.Spec.Match

/-! The oldest ready tuple of a rule, by hash joins: `optimized/src/store/lookup.rs`. -/

namespace Whip

variable (m : Mechanisms) (program : Program) (state : State) (rule : Rule)

/-- A poor hash on purpose: the promise must hold when values collide. -/
def mix (seed : Nat) (number : Int) : Nat := (31 * seed + number.natAbs) % 251

def mixText (seed : Nat) (text : String) : Nat := text.toList.foldl (mix · ·.toNat) seed

mutual
def hashValue (seed : Nat) : Value → Nat
  | .null => seed
  | .bool truth => mix seed truth.toNat
  | .int number => mix seed (intUnits number)
  | .float number => mix seed (if m.hashByValue then floatUnits number else number.toBits.toNat)
  | .string text => mixText seed text
  | .time _ nanos | .duration _ nanos => mix seed nanos
  | .array items => hashItems seed items
  | .object fields => hashFields seed fields
def hashItems (seed : Nat) : List Value → Nat
  | [] => seed
  | item :: rest => hashItems (hashValue seed item) rest
def hashFields (seed : Nat) : List (String × Value) → Nat
  | [] => seed
  | (name, value) :: rest => hashFields (hashValue (mixText seed name) value) rest
end

/-- Whether this is arithmetic on constants and on paths from the allowed patterns. -/
def Expr.readsOnly (allowed : Nat → Bool) : Expr → Bool
  | .constant _ => true
  | .fact pattern => allowed pattern
  | .field owner _ => owner.readsOnly allowed
  | .arithmetic _ left right => left.readsOnly allowed && right.readsOnly allowed
  | _ => false

/-- An equality between a `key` of one pattern's fact and a `probe` of the facts before it. -/
structure Link where
  key : Expr
  probe : Expr

def linkOf (pattern : Nat) : Expr → Option Link
  | .compare .equal left right =>
    [Link.mk left right, Link.mk right left].find? fun link =>
      link.key.readsOnly (· == pattern) && link.probe.readsOnly (· < pattern)
  | _ => none

/-- `none` on a fault, since the equality then holds for nothing. -/
def digest (facts : List Fact) : List Expr → Option Nat
  | [] => some 0
  | side :: rest => do
    hashValue m (← digest facts rest) (← (eval m program state { facts } side).toOption)

/-- The facts under each digest. -/
abbrev Buckets := Nat → List Fact

/-- Files the facts one at a time, as they arrive. -/
def buildIndex (digestOf : Fact → Option Nat) (facts : List Fact) : Buckets :=
  facts.foldl (init := fun _ => []) fun buckets fact wanted =>
    if digestOf fact ≠ some wanted then buckets wanted
    else if m.bucketsOldestFirst then buckets wanted ++ [fact]
    else fact :: buckets wanted

/-- The bucket for the next pattern, given the facts chosen so far. -/
def candidates (chosen : List Fact) (name : String) : List Fact :=
  let pattern := chosen.length
  let links := rule.guards.filterMap (linkOf pattern)
  -- A key reads no other fact, so the index does not depend on which were chosen.
  let digestOf fact := digest m program state (.replicate (pattern + 1) fact) (links.map (·.key))
  let index := buildIndex m digestOf (state.factsNamed name)
  (digest m program state chosen (links.map (·.probe))).elim [] index

def guardsToTest : List Expr :=
  if m.recheckGuards then rule.guards
  else rule.guards.filter fun guard => (List.range rule.patterns.length).all (linkOf · guard |>.isNone)

def seek (chosen : List Fact) : List String → Option (List Fact)
  | [] => if isReady m program state rule (guardsToTest m rule) chosen then some chosen else none
  | name :: later =>
    (candidates m program state rule chosen name).findSome? fun fact => seek (chosen ++ [fact]) later

def firstByIndex : Option (List Fact) := seek m program state rule [] rule.patterns

end Whip
