import Whip.Proofs.Fields
import Whip.Spec.HasType

/-! How a value comes to have a union's type, or a map's. -/

namespace Whip

variable {program : Program} {value : Value}

theorem membersOfAll_eq (types : List Ty) : membersOfAll types = types.flatMap Ty.members := by
  induction types <;> simp_all [membersOfAll]

theorem HasType.ofMember {member : Ty} (typed : HasType program value member) :
    ∀ type : Ty, member ∈ type.members → HasType program value type := by
  intro type among
  cases type
  case union members =>
    rw [Ty.members, membersOfAll_eq] at among
    have ⟨inner, listed, among⟩ := List.mem_flatMap.mp among
    exact .union listed (typed.ofMember inner among)
  all_goals exact List.mem_singleton.mp among ▸ typed
termination_by type => type

theorem HasType.collected {given : List (String × Value)} {item : Ty}
    (typed : ∀ entry ∈ given, HasType program entry.2 item) :
    HasType program (.ofFields given) (.map item) :=
  .map fun key present => (Fields.read_collect given key).elim (typed _) (absurd ·.1 present)

end Whip
