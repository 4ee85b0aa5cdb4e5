import Whip.Spec.Index

/-! Equal values hash alike, and an index holds exactly the facts with each digest, oldest first. -/

namespace Whip

theorem equal_hash_all :
    (∀ left right, equal left right → ∀ seed, hashValue {} seed left = hashValue {} seed right) ∧
    (∀ left right, equalFields left right → ∀ seed, hashFields {} seed left = hashFields {} seed right) ∧
    (∀ left right, equalItems left right → ∀ seed, hashItems {} seed left = hashItems {} seed right) := by
  apply equal.mutual_induct <;> intros <;>
    simp_all [equal, equalItems, equalFields, hashValue, hashItems, hashFields]

theorem buildIndex_eq_filter (digestOf : Fact → Option Nat) (facts : List Fact) (wanted : Nat) :
    buildIndex {} digestOf facts wanted = facts.filter (digestOf · == some wanted) := by
  rw [← facts.reverse_reverse]
  induction facts.reverse with
  | nil => rfl
  | cons last earlier hypothesis =>
    simp only [buildIndex, List.reverse_cons, List.foldl_append] at hypothesis ⊢
    by_cases filed : digestOf last = some wanted <;> simp_all

end Whip
