import Whip.Proofs.Check.Types
import Whip.Spec.Check.Fits

/-! A value of one type has every type which that one fits. -/

namespace Whip

variable {cert : Certificate} {value : Value} {given wanted : Member} {inner : Members → Members → Bool}

def Includes (cert : Certificate) (relation : Members → Members → Bool) : Prop :=
  ∀ {value given wanted}, relation given wanted → Has cert value given → Has cert value wanted

theorem Has.mayBe {type : Members} {text : String} (typed : Has cert value type)
    (spelled : value.text? = some text) :
    type.any (·.mayBe text) := by
  have ⟨member, listed, typed⟩ := typed.elim
  refine List.any_eq_true.mpr ⟨member, listed, ?_⟩
  cases typed <;> first | rfl | contradiction | simpa [Member.mayBe, Value.text?] using spelled

theorem fitsSlots_sound (sound : Includes cert inner) (typed : Is cert value given) {name names slots}
    (closed : given.names? cert = some names) (found : cert.slots? name = some slots)
    (fits : given.fitsSlots cert inner names slots) : Is cert value (.class name) := by
  obtain ⟨object, rfl, known⟩ := typed.names closed
  simp only [Member.fitsSlots, Bool.and_eq_true, List.all_eq_true, Bool.or_eq_true] at fits
  refine .instance found (fun key present => ?_) fun slot listed needed => ?_
  · obtain declared | absent := fits.1 key (known key present)
    · simpa using declared
    · have ⟨_, listed, typed⟩ := (typed.field key).elim
      exact absurd (typed.absent (absent _ listed)) present
  · have fitted := sound (fits.2 slot listed) (typed.field slot.name)
    split at fitted
    next waived =>
      obtain ⟨_, _ | ⟨_, listed⟩, fitted⟩ := fitted.elim
      · have ⟨⟨tested, text⟩, conditional, never⟩ := (Option.any_eq_true _ _).mp waived
        refine absurd ⟨?_, fitted.absent rfl⟩ needed
        simp only [conditional, Option.any_some, Fields.belies, bne_iff_ne]
        exact fun spelled => by simp [(typed.field tested).mayBe spelled] at never
      · exact ⟨listed, fitted⟩
    · exact fitted

theorem fitsOther_sound (sound : Includes cert inner) (typed : Is cert value given)
    (fits : given.fitsOther {} cert inner wanted) : Is cert value wanted := by
  cases wanted <;> simp only [Member.fitsOther] at fits <;> try contradiction
  case json => exact .json
  case number => cases typed <;> first | exact .whole | contradiction
  case string => cases typed <;> first | exact .string | contradiction
  case array =>
    cases typed <;> try contradiction
    next items => exact .array fun item listed => sound fits (items item listed)
  case map =>
    have ⟨isObject, fits⟩ := Bool.and_eq_true_iff.mp fits
    obtain ⟨object, rfl⟩ : ∃ object, value = .object object := by
      cases typed <;> first | exact ⟨_, rfl⟩ | contradiction
    exact .map fun key present => sound fits ((typed.entries (key := key) present).present present)
  case «class» =>
    have ⟨_, closed, fits⟩ := (Option.any_eq_true _ _).mp fits
    have ⟨_, found, fits⟩ := (Option.any_eq_true _ _).mp fits
    exact fitsSlots_sound sound typed closed found fits
  case object wanted isOpen =>
    cases typed <;> try contradiction
    next fields wasOpen object entries =>
      have ⟨opens, fits⟩ := Bool.and_eq_true_iff.mp fits
      refine .object fun key => ?_
      by_cases listed : key ∈ (fields ++ wanted).map (·.1)
      · obtain ⟨_, among, rfl⟩ := List.mem_map.mp listed
        exact sound (List.all_eq_true.mp fits _ among) (entries _)
      · rw [List.map_append, List.mem_append, not_or] at listed
        have entry := entryOf_unlisted listed.1 ▸ entries key
        rw [entryOf_unlisted listed.2]
        cases isOpen <;> cases wasOpen <;> first | exact entry | exact Is.json.has | contradiction

theorem fitsWithin_sound : ∀ levels, Includes cert (fitsWithin {} cert levels)
  | 0 => nofun
  | levels + 1 => fun fits typed => by
    have ⟨member, listed, typed⟩ := typed.elim
    obtain same | other := Bool.or_eq_true_iff.mp (List.all_eq_true.mp fits member listed)
    · have ⟨_, listed, same⟩ := List.any_eq_true.mp same
      exact ⟨listed, Member.eq_of_repeats same ▸ typed⟩
    · have ⟨_, listed, fits⟩ := List.any_eq_true.mp other
      exact ⟨listed, fitsOther_sound (fitsWithin_sound levels) typed fits⟩

theorem Has.fits {given wanted : Members} (typed : Has cert value given) (fits : fits {} cert given wanted) :
    Has cert value wanted := fitsWithin_sound _ fits typed

end Whip
