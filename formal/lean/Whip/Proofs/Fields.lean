import Whip.Spec.Value

/-! What can be read from an object that was collected from a list of fields. -/

namespace Whip

theorem Value.isNull_iff {value : Value} : value.isNull ↔ value = .null := by
  cases value <;> simp [isNull]

namespace Fields

theorem read_mem {fields : Fields} {name : String} (present : fields.read name ≠ .null) :
    (name, fields.read name) ∈ fields := by
  fun_induction read fields name <;> simp_all

theorem mem_names {fields : Fields} {name : String} : name ∈ fields.names ↔ fields.read name ≠ .null := by
  simp only [names, List.mem_filter, Bool.not_eq_true', ← Bool.not_eq_true, Value.isNull_iff]
  exact ⟨(·.2), fun present => ⟨List.mem_map_of_mem (f := (·.1)) (read_mem present), present⟩⟩

theorem read_place (fields : Fields) (name wanted : String) (value : Value) :
    (fields.place name value).read wanted = if name = wanted then value else fields.read wanted := by
  fun_induction place name value fields <;> grind [Fields.read]

theorem read_filter (fields : Fields) (name wanted : String) :
    read (fields.filter (·.1 != name)) wanted = if name = wanted then .null else fields.read wanted := by
  induction fields <;> grind [Fields.read]

theorem read_assign (fields : Fields) (name wanted : String) (value : Value) :
    (fields.assign name value).read wanted = if name = wanted then value else fields.read wanted := by
  simp only [assign, Value.isNull_iff]
  split <;> simp_all [read_place, read_filter] <;> grind [Value.isNull_iff]

/-- A name reads as a value that it was given, or as null if it was given none. -/
theorem read_collect (given : List (String × Value)) (name : String) :
    (name, (collect given).read name) ∈ given ∨
      (collect given).read name = .null ∧ ∀ value, (name, value) ∉ given := by
  rw [← given.reverse_reverse]
  induction given.reverse with
  | nil => simp [collect, read]
  | cons last earlier hypothesis =>
    simp only [collect, List.reverse_cons, List.foldl_append, List.foldl_cons, List.foldl_nil,
      read_assign] at hypothesis ⊢
    grind

/-- The last of a name is read. -/
theorem read_collect_eq (given : List (String × Value)) (name : String) :
    (collect given).read name = read given.reverse name := by
  rw [← given.reverse_reverse]
  induction given.reverse with
  | nil => rfl
  | cons last earlier hypothesis =>
    simp only [collect, List.reverse_cons, List.foldl_append, List.foldl_cons, List.foldl_nil,
      read_assign] at hypothesis ⊢
    rw [hypothesis]
    simp [read]

theorem field_overlaid (under : Fields) (over : Value) (name : String) :
    (under.overlaid over).field name = if (over.field name).isNull then under.read name else over.field name := by
  cases over <;> try rfl
  next over =>
    simp only [overlaid, Value.ofFields, Value.field]
    obtain listed | ⟨absent, unlisted⟩ := read_collect ((under.names ++ names over).map fun name =>
      (name, if (read over name).isNull then under.read name else read over name)) name
    · obtain ⟨_, _, same⟩ := List.mem_map.mp listed
      grind
    · have : name ∉ under.names ++ names over := fun member => unlisted _ (List.mem_map_of_mem member)
      simp only [List.mem_append, mem_names, not_or, ne_eq, Classical.not_not] at this
      exact absent.trans (by simp [this.1, this.2])

end Fields

end Whip
