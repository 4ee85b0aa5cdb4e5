import Whip.Spec.Mechanisms
import Whip.Spec.State

/-! The bytes that are hashed to make an effect's key: `language/core/src/keys.rs`. -/

namespace Whip

/-- All that an effect's key is derived from. -/
structure KeyParts where
  timeline : Timeline
  rule : String
  facts : List Nat
  site : Nat

def littleEndian : (width : Nat) → (number : Nat) → List UInt8
  | 0, _ => []
  | width + 1, number => .ofNat number :: littleEndian width (number / 256)

def numberBytes : Nat → List UInt8 := littleEndian 16

def utf8 (text : String) : List UInt8 := text.toByteArray.data.toList

def textBytes (m : Mechanisms) (text : String) : List UInt8 :=
  (if m.keyLengths then numberBytes (utf8 text).length else []) ++ utf8 text

def listBytes (numbers : List Nat) : List UInt8 :=
  numberBytes numbers.length ++ numbers.flatMap numberBytes

def KeyParts.preimage (m : Mechanisms) (parts : KeyParts) : List UInt8 :=
  textBytes m "effect"
    ++ textBytes m parts.timeline.instanceId
    ++ (if m.keyGeneration then numberBytes parts.timeline.generation else [])
    ++ textBytes m parts.timeline.version
    ++ numberBytes parts.timeline.epoch
    ++ textBytes m parts.rule
    ++ (if m.keyFacts then listBytes parts.facts else [])
    ++ (if m.keySite then numberBytes parts.site else [])

/-- Every number and length fits in 64 bits, as Rust's types ensure. -/
def KeyParts.IsBounded (parts : KeyParts) : Prop :=
  ∀ number ∈ [(utf8 parts.timeline.instanceId).length, parts.timeline.generation,
    (utf8 parts.timeline.version).length, parts.timeline.epoch, (utf8 parts.rule).length,
    parts.facts.length, parts.site] ++ parts.facts, number < 2 ^ 64

end Whip
