import Whip.Flow.Promises
import Whip.Flow.Proofs.Closure

/-! The laws of acts-for, covering and flows-to. -/

namespace Whip.Flow

variable {policy : Policy} {axis : Axis}

theorem mem_delegated {pair} : pair ∈ policy.delegated {} axis ↔ ∃ it ∈ policy.delegations,
    (it.axis = none ∨ it.axis = some axis) ∧ it.actor ≠ publicRole ∧ (it.actor, it.subject) = pair := by
  simp [Policy.delegated, and_assoc]

theorem actsFor_iff {actor subject} : policy.actsFor {} axis actor subject ↔ policy.ActsFor axis actor subject := by
  refine (decide_eq_true_iff.trans mem_before_closure).trans ⟨fun path => ?_, fun acts => ?_⟩
  · induction path with
    | refl => exact .refl _
    | step _ edge earlier =>
      obtain ⟨it, member, onAxis, isRole, ⟨⟩⟩ := mem_delegated.mp edge
      exact earlier.trans (.delegated member onAxis isRole)
  · induction acts with
    | refl => exact .refl _
    | trans _ _ one other => exact one.trans other
    | delegated member onAxis isRole => exact .step (.refl _) (mem_delegated.mpr ⟨_, member, onAxis, isRole, rfl⟩)

theorem public_actsFor {actor subject} (acts : policy.ActsFor axis actor subject) :
    actor = publicRole → subject = publicRole := by
  induction acts with
  | refl => exact id
  | trans _ _ one other => exact other ∘ one
  | delegated _ _ isRole => exact (absurd · isRole)

theorem actsForLaws : ActsForLaws {} := fun _ _ =>
  ⟨fun _ => actsFor_iff.mpr (.refl _),
    fun _ _ _ one other => actsFor_iff.mpr (.trans (actsFor_iff.mp one) (actsFor_iff.mp other)),
    fun _ acts => public_actsFor (actsFor_iff.mp acts) rfl, fun _ _ => actsFor_iff⟩

theorem covers_iff {held needed} :
    policy.covers {} axis held needed ↔ ∀ role ∈ needed, ∃ actor ∈ held, policy.ActsFor axis actor role := by
  simp [Policy.covers, actsFor_iff]

theorem covers_refl {roles} : policy.covers {} axis roles roles :=
  covers_iff.mpr fun role member => ⟨role, member, .refl _⟩

theorem covers_trans {first middle last} (one : policy.covers {} axis first middle)
    (other : policy.covers {} axis middle last) : policy.covers {} axis first last :=
  covers_iff.mpr fun role needed =>
    have ⟨deputy, isMiddle, lower⟩ := covers_iff.mp other role needed
    have ⟨actor, held, upper⟩ := covers_iff.mp one deputy isMiddle
    ⟨actor, held, upper.trans lower⟩

theorem flowsOn_trans {first middle last} (one : policy.flowsOn {} first middle axis)
    (other : policy.flowsOn {} middle last axis) : policy.flowsOn {} first last axis :=
  match axis with
  | .confidentiality => covers_trans other one
  | .integrity => covers_trans one other

theorem latticeLaws : LatticeLaws {} := fun policy axis => by
  refine ⟨fun _ _ _ => ?_, fun _ => ⟨covers_refl, rfl⟩, fun _ _ _ => covers_trans, fun _ => ?_, fun _ _ _ => ?_⟩
  · simp only [covers_iff, List.forall_mem_append]
  · exact Bool.and_eq_true_iff.mpr ⟨covers_refl, covers_refl⟩
  · simp only [Policy.flowsTo, Bool.and_eq_true]
    exact fun one other => ⟨flowsOn_trans one.1 other.1, flowsOn_trans one.2 other.2⟩

end Whip.Flow
