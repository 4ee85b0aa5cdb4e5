import Whip.Proofs.Check.Types
import Whip.Proofs.Fit

/-! The checker's form of an IR type holds all that `fit` gives, and only what `fit` takes. -/

namespace Whip

variable {cert : Certificate} {value : Value}

theorem expandAll_eq (program : Program) (types : List Ty) :
    expandAll program types = types.flatMap (·.expand program) := by
  induction types <;> simp_all [expandAll]

theorem HasType.expand (wellFormed : cert.program.IsWellFormed) {type : Ty}
    (typed : HasType cert.program value type) :
    Has cert value (type.expand cert.program) := by
  refine HasType.rec (motive_1 := fun value type _ => Has cert value (type.expand cert.program))
    (motive_2 := fun object declared _ =>
      ∀ name, cert.slots? name = some (declared.map (·.slot cert.program)) →
        Is cert (.object object) (.class name))
    Is.null.has Is.bool.has Is.int.has Is.float.has Is.string.has Is.time.has Is.duration.has Is.json.has
    Is.literal.has ?_ ?_ ?_ (fun _ items => (Is.array items).has)
      (fun _ entries => (Is.map entries).has) ?_ ?_ typed
  · exact fun found _ fields => (fields _ (by simp [Certificate.slots?, found])).has
  · exact fun listed bare => ⟨List.mem_map_of_mem listed, by simpa [Variant.member, bare] using Is.literal⟩
  · intro name variant _ _ listed tagged _ fields
    refine ⟨List.mem_map_of_mem listed, ?_⟩
    simp only [Variant.member, tagged, Option.isSome_some, if_true]
    exact fields _ (by simp [Certificate.slots?, find?_of_distinct (wellFormed.enums name) listed, tagged])
  · intro _ _ _ listed _ typed
    rw [Ty.expand, expandAll_eq]
    exact Has.among (f := (Ty.expand cert.program ·)) typed listed
  · intro _ _ known _ fits _ found
    refine .instance found (fun key present => ?_) (List.forall_mem_map.mpr fits)
    have ⟨field, listed, named⟩ := known key present
    exact ⟨_, List.mem_map_of_mem listed, named⟩

theorem Ty.expand_member {program : Program} {member : Member} (type : Ty)
    (listed : member ∈ type.expand program) :
    ∃ single ∈ type.members, member ∈ single.expand program ∧ ∀ members, single ≠ .union members := by
  cases type
  case union members =>
    rw [Ty.expand, expandAll_eq] at listed
    have ⟨inner, among, listed⟩ := List.mem_flatMap.mp listed
    have ⟨single, within, found⟩ := inner.expand_member listed
    exact ⟨single, by rw [Ty.members, membersOfAll_eq]; exact List.mem_flatMap.mpr ⟨_, among, within⟩, found⟩
  all_goals exact ⟨_, List.mem_singleton_self _, listed, nofun⟩
termination_by type

/-- The fitter takes each value of a type among those that are small enough. -/
def TakesAll (cert : Certificate) (isSmall : Value → Prop) (fitter : Value → Ty → Option Value) : Prop :=
  ∀ {value} {type : Ty}, isSmall value → Has cert value (type.expand cert.program) → (fitter value type).isSome

variable {isSmall : Value → Prop} {inner : Value → Ty → Option Value}

theorem fittedFields_complete (complete : TakesAll cert isSmall inner) {object : Fields} {declared : List Field}
    {name} (small : ∀ key, isSmall (object.read key)) (typed : Is cert (.object object) (.class name))
    (found : cert.slots? name = some (declared.map (·.slot cert.program))) :
    (fittedFields {} inner object declared).isSome := by
  cases typed
  next known fits same =>
    cases found.symm.trans same
    have known : object.names.all fun name => declared.any (·.name == name) :=
      List.all_eq_true.mpr fun key listed => by
        have ⟨_, slotted, named⟩ := known key (Fields.mem_names.mp listed)
        obtain ⟨field, among, rfl⟩ := List.mem_map.mp slotted
        exact List.any_eq_true.mpr ⟨field, among, beq_iff_eq.mpr named⟩
    simp only [fittedFields, known, if_true, Option.isSome_map]
    refine mapM_isSome fun field listed => ?_
    simp only [Option.isSome_map, fittedField]
    split
    · rfl
    next needed =>
      refine complete (small _) (fits _ (List.mem_map_of_mem listed) ?_)
      simpa [Field.slot, Field.isWaived, Value.isNull_iff] using needed

theorem fittedMember_complete (complete : TakesAll cert isSmall inner) {member : Member} {type : Ty}
    (smallItems : ∀ items, value = .array items → ∀ item ∈ items, isSmall item)
    (smallFields : ∀ object, value = .object object → ∀ key, isSmall (Fields.read object key))
    (typed : Is cert value member) (listed : member ∈ type.expand cert.program)
    (single : ∀ members, type ≠ .union members) :
    (fittedMember {} cert.program inner value type).isSome := by
  cases type
  case union => exact absurd rfl (single _)
  case enum name =>
    obtain ⟨variant, among, rfl⟩ := List.mem_map.mp listed
    simp only [fittedMember, List.findSome?_isSome_iff]
    cases bare : variant.fields <;> simp only [Variant.member, bare, Option.isSome_some, if_true] at typed
    · cases typed
      exact ⟨variant, among, by simp [fittedVariant, bare]⟩
    · obtain ⟨object, _, rfl, found⟩ : ∃ object slots, value = .object object ∧
        cert.slots? (.variant name variant.name) = some slots := by
        cases typed
        exact ⟨_, _, rfl, ‹_›⟩
      have slots := found
      simp only [Certificate.slots?, Option.bind_eq_bind, Option.bind_eq_some_iff] at slots
      obtain ⟨first, listed, declared, tagged, ⟨⟩⟩ := slots
      refine ⟨first, List.mem_of_find?_eq_some listed, ?_⟩
      simpa only [fittedVariant, tagged] using fittedFields_complete complete (smallFields _ rfl) typed found
  all_goals cases List.mem_singleton.mp listed
  case json => simp [fittedMember]
  case «class» name =>
    obtain ⟨object, _, rfl, found⟩ : ∃ object slots, value = .object object ∧ cert.slots? (.declared name) =
        some slots := by
      cases typed
      exact ⟨_, _, rfl, ‹_›⟩
    obtain ⟨declared, named, rfl⟩ := Option.map_eq_some_iff.mp found
    simpa only [fittedMember, named, Option.bind_some] using fittedFields_complete complete
      (smallFields _ rfl) typed found
  all_goals cases typed
  case array.refl.array items =>
    simp only [fittedMember, Option.isSome_map]
    exact mapM_isSome fun item listed => complete (smallItems _ rfl item listed) (items item listed)
  case map.refl.map entries =>
    simp only [fittedMember, Option.isSome_map]
    refine mapM_isSome fun key listed => ?_
    simpa using complete (smallFields _ rfl key) (entries key (Fields.mem_names.mp listed))
  all_goals simp [fittedMember]

theorem fittedWithin_complete (levels : Nat) :
    TakesAll cert (·.nestsWithin levels) (fittedWithin {} cert.program (levels + 1)) := by
  intro value type small typed
  have ⟨member, listed, typed⟩ := typed.elim
  have ⟨single, among, listed, plain⟩ := type.expand_member listed
  refine List.findSome?_isSome_iff.mpr ⟨single, among, ?_⟩
  cases shape : levels <;> rw [shape] at small
  case zero =>
    exact fittedMember_complete (isSmall := fun _ => False) nofun (by rintro _ rfl; cases small)
      (by rintro _ rfl; cases small) typed listed plain
  case succ fewer =>
    refine fittedMember_complete (fittedWithin_complete fewer) ?_ ?_ typed listed plain
    · rintro _ rfl
      exact List.all_eq_true.mp small
    · rintro object rfl key
      by_cases absent : Fields.read object key = .null
      · simp [absent, Value.nestsWithin]
      · exact List.all_eq_true.mp small _ (Fields.read_mem absent)
termination_by levels

/-- A value of the type is refused only for its size. -/
theorem fit_complete {type : Ty} {fault : Fault} (typed : Has cert value (type.expand cert.program))
    (refused : fit {} cert.program value type = .error fault) : fault = .tooLarge := by
  unfold fit at refused
  split at refused
  next small =>
    have ⟨_, found⟩ :=
      Option.isSome_iff_exists.mp (fittedWithin_complete _ (Bool.and_eq_true_iff.mp small).2 typed)
    simp [fitted, found] at refused
  · cases refused
    rfl

end Whip
