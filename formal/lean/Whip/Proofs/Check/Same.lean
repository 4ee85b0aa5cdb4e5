import Whip.Proofs.Fields
import Whip.Spec.Check.Narrowing

/-! Expressions that the checker takes for the same are equal. -/

namespace Whip

theorem Value.same_all :
    (∀ left right : Value, left.same right → left = right) ∧
    (∀ left right, sameEntries left right → left = right) ∧
    (∀ left right, sameValues left right → left = right) := by
  apply Value.same.mutual_induct <;> intros <;> simp_all [same, sameValues, sameEntries, isNull_iff]

theorem Ty.same_all :
    (∀ left right : Ty, left.same right → left = right) ∧ (∀ left right, sameTypes left right → left = right) := by
  apply Ty.same.mutual_induct <;> intros <;> simp_all [same, sameTypes]

theorem Fold.eq_of_same {left right : Fold} (same : left.same right) : left = right := by
  cases left <;> cases right <;> first | rfl | contradiction | exact congrArg _ (Value.same_all.1 _ _ same)

theorem Expr.same_all :
    (∀ left right : Expr, left.same right → left = right) ∧
    (∀ left right, sameFields left right → left = right) ∧
    (∀ left right, sameItems left right → left = right) := by
  apply Expr.same.mutual_induct <;> intros <;> rename_i same <;>
    simp only [Expr.same, sameItems, sameFields, Bool.and_eq_true, beq_iff_eq, Bool.false_eq_true,
      List.isEmpty_iff] at same
  all_goals first
    | exact congrArg _ (Value.same_all.1 _ _ same)
    | (have := Ty.same_all.1 _ _ same.2; simp_all)
    | (have := Fold.eq_of_same same.1.1.1; simp_all)
    | simp_all

theorem Expr.eq_of_same {left right : Expr} : left.same right → left = right := Expr.same_all.1 _ _

theorem Context.knows_mem {context : Context} {atom : Atom} (known : context.knows atom) : atom ∈ context.atoms := by
  have ⟨⟨subject, test⟩, member, same⟩ := List.any_eq_true.mp known
  have ⟨tests, subjects⟩ := Bool.and_eq_true_iff.mp same
  cases (beq_iff_eq.mp tests : test = _)
  cases (Expr.eq_of_same subjects : subject = _)
  exact member

end Whip
