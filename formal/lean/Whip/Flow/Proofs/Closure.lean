import Whip.Flow.Spec.Closure

/-! `closure` computes `Leads`. -/

namespace Whip.Flow

variable {α : Type} {edges : List (α × α)} {first middle last : α}

theorem Leads.trans (one : Leads edges first middle) (other : Leads edges middle last) : Leads edges first last := by
  induction other with
  | refl => exact one
  | step _ edge earlier => exact earlier.step edge

theorem Leads.weaken (edge : α × α) (path : Leads edges first last) : Leads (edge :: edges) first last := by
  induction path with
  | refl => exact .refl _
  | step _ member earlier => exact earlier.step (.tail _ member)

/-- No path needs an edge twice. -/
theorem leads_cons {start finish : α} : Leads ((start, finish) :: edges) first last ↔
    Leads edges first last ∨ Leads edges first start ∧ Leads edges finish last := by
  constructor
  · intro path
    induction path with
    | refl => exact .inl (.refl _)
    | step _ member earlier =>
      cases member with
      | head => exact .inr ⟨earlier.elim id (·.1), .refl _⟩
      | tail _ member => exact earlier.imp (·.step member) (·.imp_right (·.step member))
  · rintro (path | ⟨into, out⟩)
    · exact path.weaken _
    · exact ((into.weaken _).step (.head _)).trans (out.weaken _)

variable [DecidableEq α]

theorem mem_before : first ∈ before edges last ↔ first = last ∨ (first, last) ∈ edges := by
  simp [before]

theorem mem_after : last ∈ after edges first ↔ first = last ∨ (first, last) ∈ edges := by
  simp [after, eq_comm (a := last)]

theorem mem_insertAll {pair : α × α} (added : List (α × α)) :
    pair ∈ added.foldr .insert edges ↔ pair ∈ edges ∨ pair ∈ added := by
  induction added with
  | nil => simp
  | cons _ _ rest => rw [List.foldr_cons, List.mem_insert_iff, rest, List.mem_cons, or_left_comm]

theorem mem_before_closure : first ∈ before (closure edges) last ↔ Leads edges first last := by
  induction edges generalizing first last with
  | nil =>
    rw [mem_before]
    constructor
    · rintro (rfl | ⟨⟨⟩⟩)
      exact .refl _
    · rintro (_ | ⟨_, ⟨⟩⟩)
      exact .inl rfl
  | cons edge edges rest =>
    rw [leads_cons, ← rest, ← rest, ← rest, mem_before, closure, mem_insertAll, ← or_assoc, ← mem_before,
      mem_before (first := edge.2), ← mem_after]
    simp

end Whip.Flow
