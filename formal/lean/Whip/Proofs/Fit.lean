import Whip.Promises
import Whip.Proofs.Basic
import Whip.Proofs.Members

/-! `fit` gives values of the type, by induction on the levels of nesting. -/

namespace Whip

variable {program : Program} {inner : Value → Ty → Option Value} {value result : Value}

/-- Fitting must also leave strings alone, or it could change whether a field's condition holds. -/
def FitsWell (program : Program) (fitter : Value → Ty → Option Value) : Prop :=
  ∀ {value type result}, fitter value type = some result →
    HasType program result type ∧ result.text? = value.text?

theorem fittedField_sound (sound : FitsWell program inner) {object : Fields} {field : Field}
    (fits : fittedField inner object field = some result) :
    (field.isWaived object ∧ result = .null ∨ HasType program result field.type) ∧
      result.text? = (object.read field.name).text? := by
  simp only [fittedField] at fits
  split at fits
  · grind [Value.isNull_iff]
  · exact ⟨.inr (sound fits).1, (sound fits).2⟩

theorem eq_of_name_eq {declared : List Field} (distinct : (declared.map (·.name)).Nodup) :
    ∀ left ∈ declared, ∀ right ∈ declared, left.name = right.name → left = right := by
  induction declared <;> grind

theorem fittedFields_sound (sound : FitsWell program inner) {object : Fields} {declared : List Field}
    (distinct : (declared.map (·.name)).Nodup)
    (fits : fittedFields {} inner object declared = some result) :
    ∃ made, result = .object made ∧ HasFields program made declared := by
  simp only [fittedFields, if_true, Option.ite_none_right_eq_some, Option.map_eq_some_iff] at fits
  obtain ⟨known, given, mapped, rfl⟩ := fits
  refine ⟨Fields.collect given, rfl, ?_⟩
  have origin name : (∃ field ∈ declared, field.name = name ∧
        fittedField inner object field = some ((Fields.collect given).read name)) ∨
      (Fields.collect given).read name = .null ∧ ∀ field ∈ declared, field.name ≠ name := by
    obtain listed | ⟨absent, unlisted⟩ := Fields.read_collect given name
    · have ⟨field, member, fits⟩ := mapM_source mapped listed
      exact .inl ⟨field, member, by simpa [and_comm] using fits⟩
    · refine .inr ⟨absent, fun field member named => ?_⟩
      have ⟨entry, listed, fits⟩ := mapM_image mapped member
      obtain ⟨value, _, rfl⟩ := Option.map_eq_some_iff.mp fits.symm
      exact unlisted value (named ▸ listed)
  have sameText name : ((Fields.collect given).read name).text? = (object.read name).text? := by
    obtain ⟨field, _, rfl, fits⟩ | ⟨absent, undeclared⟩ := origin name
    · exact (fittedField_sound sound fits).2
    · have : object.read name = .null := Classical.byContradiction fun present => by
        have := List.all_eq_true.mp known _ (Fields.mem_names.mpr present)
        grind
      rw [absent, this]
  refine ⟨fun name present => by grind, fun field member needed => ?_⟩
  obtain ⟨other, listed, named, fits⟩ | ⟨_, undeclared⟩ := origin field.name
  · cases eq_of_name_eq distinct other listed field member named
    have same : (Fields.collect given).belies = object.belies := by funext; simp only [Fields.belies, sameText]
    simp only [Field.isWaived, same] at needed
    exact (fittedField_sound sound fits).1.resolve_left needed
  · exact absurd rfl (undeclared field member)

theorem fittedVariant_sound (wellFormed : program.IsWellFormed) (sound : FitsWell program inner)
    {name : String} {variant : Variant} (listed : variant ∈ program.variants name)
    (fits : fittedVariant {} inner value variant = some result) :
    HasType program result (.enum name) ∧ result.text? = value.text? := by
  unfold fittedVariant at fits
  split at fits
  next bare =>
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp fits
    exact ⟨.bare listed bare, rfl⟩
  next tagged =>
    obtain ⟨made, rfl, typed⟩ := fittedFields_sound sound (wellFormed.variants _ _ listed _ tagged) fits
    exact ⟨.tagged listed tagged typed, rfl⟩
  next => cases fits

theorem fittedMember_sound (wellFormed : program.IsWellFormed) (sound : FitsWell program inner) :
    FitsWell program (fittedMember {} program inner) := by
  intro value type result fits
  unfold fittedMember at fits
  split at fits
  any_goals (cases fits <;> exact ⟨by constructor, rfl⟩)
  · obtain ⟨_, _, rfl⟩ := Option.map_eq_some_iff.mp fits
    exact ⟨.int, rfl⟩
  · obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp fits
    exact ⟨.literal, rfl⟩
  · have ⟨declared, found, fits⟩ := Option.bind_eq_some_iff.mp fits
    obtain ⟨made, rfl, typed⟩ := fittedFields_sound sound (wellFormed.classes _ _ found) fits
    exact ⟨.instance found typed, rfl⟩
  · have ⟨variant, listed, fits⟩ := List.exists_of_findSome?_eq_some fits
    exact fittedVariant_sound wellFormed sound listed fits
  · obtain ⟨items, mapped, rfl⟩ := Option.map_eq_some_iff.mp fits
    refine ⟨.array fun item member => ?_, rfl⟩
    have ⟨_, _, fits⟩ := mapM_source mapped member
    exact (sound fits).1
  · obtain ⟨entries, mapped, rfl⟩ := Option.map_eq_some_iff.mp fits
    refine ⟨.collected fun entry member => ?_, rfl⟩
    have ⟨_, _, fits⟩ := mapM_source mapped member
    obtain ⟨_, itemFits, rfl⟩ := Option.map_eq_some_iff.mp fits
    exact (sound itemFits).1

theorem fittedWithin_sound (wellFormed : program.IsWellFormed) :
    ∀ levels, FitsWell program (fittedWithin {} program levels)
  | 0 => nofun
  | levels + 1 => fun fits =>
    have ⟨_, among, fits⟩ := List.exists_of_findSome?_eq_some fits
    have ⟨typed, text⟩ := fittedMember_sound wellFormed (fittedWithin_sound wellFormed levels) fits
    ⟨typed.ofMember _ among, text⟩

theorem fitSoundness : FitSoundness {} := by
  intro program value type result wellFormed fits
  have found : fitted {} program value type = some result := by grind [fit]
  exact (fittedWithin_sound wellFormed _ found).1

end Whip
