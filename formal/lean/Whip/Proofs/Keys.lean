import Whip.Promises

/-! Each part of a pre-image can be read back off its front, so the parts cannot run together. -/

namespace Whip

variable {rest rest' : List UInt8}

theorem littleEndian_cancel {width left right : Nat} (small : left < 256 ^ width)
    (small' : right < 256 ^ width)
    (same : littleEndian width left ++ rest = littleEndian width right ++ rest') :
    left = right ∧ rest = rest' := by
  induction width generalizing left right with
  | zero => exact ⟨by omega, same⟩
  | succ width hypothesis =>
    obtain ⟨low, high⟩ := List.cons.inj same
    have ⟨_, tails⟩ := hypothesis (by omega) (by omega) high
    have : left % 256 = right % 256 := by simpa using congrArg UInt8.toNat low
    exact ⟨by omega, tails⟩

theorem number_cancel {left right : Nat} (small : left < 2 ^ 64) (small' : right < 2 ^ 64)
    (same : numberBytes left ++ rest = numberBytes right ++ rest') : left = right ∧ rest = rest' :=
  littleEndian_cancel (width := 16) (by omega) (by omega) same

theorem text_cancel {left right : String} (small : (utf8 left).length < 2 ^ 64)
    (small' : (utf8 right).length < 2 ^ 64)
    (same : textBytes {} left ++ rest = textBytes {} right ++ rest') :
    left = right ∧ rest = rest' := by
  simp only [textBytes, if_true, List.append_assoc] at same
  have ⟨lengths, same⟩ := number_cancel small small' same
  have ⟨bytes, tails⟩ := List.append_inj same lengths
  exact ⟨String.toByteArray_inj.mp (ByteArray.ext (Array.toList_inj.mp bytes)), tails⟩

theorem numbers_cancel {left right : List Nat} (small : ∀ number ∈ left, number < 2 ^ 64)
    (small' : ∀ number ∈ right, number < 2 ^ 64) (lengths : left.length = right.length)
    (same : left.flatMap numberBytes ++ rest = right.flatMap numberBytes ++ rest') :
    left = right ∧ rest = rest' := by
  induction left generalizing right with
  | nil => cases right <;> simp_all
  | cons first later hypothesis =>
    obtain _ | ⟨first', later'⟩ := right
    · cases lengths
    simp only [List.flatMap_cons, List.append_assoc, List.forall_mem_cons] at same small small'
    have ⟨heads, same⟩ := number_cancel small.1 small'.1 same
    have ⟨others, tails⟩ := hypothesis small.2 small'.2 (Nat.succ.inj lengths) same
    exact ⟨by rw [heads, others], tails⟩

theorem distinctKeys : DistinctKeys {} := by
  intro ⟨⟨_, _, _, _⟩, _, _, _⟩ ⟨⟨_, _, _, _⟩, _, _, _⟩ small small' same
  simp only [KeyParts.IsBounded, List.cons_append, List.nil_append, List.forall_mem_cons] at small small'
  have ⟨name, generation, version, epoch, rule, count, site, facts⟩ := small
  have ⟨name', generation', version', epoch', rule', count', site', facts'⟩ := small'
  simp only [KeyParts.preimage, listBytes, if_true, List.append_assoc] at same
  have ⟨_, same⟩ := text_cancel name name' (List.append_cancel_left same)
  have ⟨_, same⟩ := number_cancel generation generation' same
  have ⟨_, same⟩ := text_cancel version version' same
  have ⟨_, same⟩ := number_cancel epoch epoch' same
  have ⟨_, same⟩ := text_cancel rule rule' same
  have ⟨lengths, same⟩ := number_cancel count count' same
  have ⟨_, same⟩ := numbers_cancel facts facts' lengths same
  have ⟨_, _⟩ := number_cancel site site' (congrArg (· ++ []) same)
  subst_vars
  rfl

end Whip
