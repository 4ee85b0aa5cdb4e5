import Whip.Spec.Check.Types

/-! When every value of one type has another. -/

namespace Whip

variable (m : Mechanisms) (cert : Certificate)

section Level

-- Decides it for the types that lie one level further in.
variable (inner : Members → Members → Bool)

/-- Whether a field's type lets it hold this string. -/
def Member.mayBe (text : String) : Member → Bool
  | .literal own => own == text
  | .string | .json => true
  | _ => false

/-- `fit-class`. A conditional field may be absent where its condition cannot hold. -/
def Member.fitsSlots (given : Member) (names : List String) (slots : List Slot) : Bool :=
  let isWaived (slot : Slot) :=
    slot.condition.any fun (name, text) => !(given.field cert name).any (·.mayBe text)
  names.all (fun name => slots.any (·.name == name) || (given.field cert name).all (·.isNull)) &&
    slots.all fun slot => inner (given.field cert slot.name) (if isWaived slot then .null :: slot.type else slot.type)

def Member.fitsOther (given : Member) : Member → Bool
  | .json => true
  | .number => (given matches .int)
  | .int => !m.wholeNumbers && (given matches .number)
  | .string => (given matches .literal _)
  | .array wanted => if let .array item := given then inner item wanted else false
  | .map wanted =>
    ((given.names? cert).isSome || given matches .map _) && inner (given.entries cert).present wanted
  | .class wanted =>
    (given.names? cert).any fun names => (cert.slots? wanted).any (given.fitsSlots cert inner names)
  | .object wanted isOpen =>
    if let .object fields wasOpen := given then
      (isOpen || !wasOpen) && (fields ++ wanted).all fun (name, _) =>
        inner (entryOf fields wasOpen name) (entryOf wanted isOpen name)
    else false
  | _ => false

end Level

def fitsWithin : Nat → Members → Members → Bool
  | 0, _, _ => false
  | levels + 1, given, wanted =>
    given.all fun member => wanted.any member.repeats || wanted.any (member.fitsOther m cert (fitsWithin levels))

/-- Two classes that fit only if they fit run out of levels, and so do not. -/
def fits : Members → Members → Bool := fitsWithin m cert (4 * nestingLimit)

end Whip
