import Whip.Flow.Spec.Closure
import Whip.Flow.Spec.Mechanisms

/-! Policies, acts-for and labels. -/

namespace Whip.Flow

abbrev Role := Nat

def publicRole : Role := 0

inductive Axis where
  | confidentiality | integrity
  deriving DecidableEq

inductive Handle where
  | store (id : Nat) | counter (id : Nat) | fact (cls : Nat) | provider (id : Nat)
  deriving DecidableEq

def Handle.isProvider : Handle → Bool
  | .provider _ => true
  | _ => false

structure Label where
  readers : List Role := []
  vouchers : List Role := []

structure Grant extends Label where
  handle : Handle
  address : Nat

structure Delegation where
  actor : Role
  subject : Role
  /-- `none` is both. -/
  axis : Option Axis

structure Policy where
  grants : List Grant := []
  delegations : List Delegation := []

namespace Policy

variable (m : Mechanisms) (policy : Policy)

/-- The specification of acts-for. `actsFor` is proved to decide it. -/
inductive ActsFor (axis : Axis) : Role → Role → Prop where
  | refl (role) : ActsFor axis role role
  | trans {first middle last} : ActsFor axis first middle → ActsFor axis middle last → ActsFor axis first last
  | delegated {it} : it ∈ policy.delegations → it.axis = none ∨ it.axis = some axis →
      it.actor ≠ publicRole → ActsFor axis it.actor it.subject

def delegated (axis : Axis) : List (Role × Role) :=
  (policy.delegations.filter fun it =>
    (it.axis = none ∨ it.axis = some axis) ∧ (m.publicIsLeast → it.actor ≠ publicRole)).map
    fun it => (it.actor, it.subject)

def actsFor (axis : Axis) (actor subject : Role) : Bool :=
  let direct := policy.delegated m axis
  actor ∈ before (if m.followsChains then closure direct else direct) subject

def covers (axis : Axis) (held needed : List Role) : Bool :=
  let isMet role := held.any (policy.actsFor m axis · role)
  if m.coversEach then needed.all isMet else needed.isEmpty || needed.any isMet

def flowsOn (source sink : Label) : Axis → Bool
  | .confidentiality => policy.covers m .confidentiality sink.readers source.readers
  | .integrity => policy.covers m .integrity source.vouchers sink.vouchers

def flowsTo (source sink : Label) : Bool :=
  policy.flowsOn m source sink .confidentiality && policy.flowsOn m source sink .integrity

/-- The union of the grants on the handle's address. `public` adds no role. -/
def label (handle : Handle) : Label :=
  let address := (policy.grants.find? (·.handle = handle)).map (·.address)
  let grants := policy.grants.filter (some ·.address = address)
  { readers := (grants.flatMap (·.readers)).filter (· ≠ publicRole)
    vouchers := (grants.flatMap (·.vouchers)).filter (· ≠ publicRole) }

/-- As a source, a provider stands for its output, which is no secret in itself. -/
def sourceLabel : Handle → Label
  | .provider id => { policy.label (.provider id) with readers := [] }
  | handle => policy.label handle

/-- As a sink, a provider stands for its prompts, which nobody need vouch for. -/
def sinkLabel : Handle → Label
  | .provider id => { policy.label (.provider id) with vouchers := [] }
  | handle => policy.label handle

end Policy

end Whip.Flow
