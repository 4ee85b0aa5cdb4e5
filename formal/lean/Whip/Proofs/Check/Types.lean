import Whip.Proofs.Basic
import Whip.Proofs.Fields
import Whip.Spec.Check.Typing

/-! What a value's type says about its kind and its fields, and how objects come to have types. -/

namespace Whip

variable {cert : Certificate} {value other : Value} {member : Member} {type wider : Members}

theorem Is.has (typed : Is cert value member) : Has cert value [member] := ⟨.head _, typed⟩

theorem Is.first (typed : Is cert value member) : Has cert value (member :: type) := ⟨.head _, typed⟩

theorem Has.elim (typed : Has cert value type) : ∃ member ∈ type, Is cert value member :=
  match typed with
  | ⟨listed, typed⟩ => ⟨_, listed, typed⟩

theorem Has.single (typed : Has cert value [member]) : Is cert value member := by
  simpa using typed.elim

theorem Has.mono (typed : Has cert value type) (within : type ⊆ wider) : Has cert value wider :=
  have ⟨_, listed, typed⟩ := typed.elim
  ⟨within listed, typed⟩

theorem Has.later (typed : Has cert value type) : Has cert value (member :: type) :=
  typed.mono (List.subset_cons_self ..)

theorem Has.left (typed : Has cert value type) : Has cert value (type ++ wider) :=
  typed.mono (List.subset_append_left ..)

theorem Has.right (typed : Has cert value type) : Has cert value (wider ++ type) :=
  typed.mono (List.subset_append_right ..)

theorem Has.among {α : Type} {items : List α} {item : α} {f : α → Members} (typed : Has cert value (f item))
    (listed : item ∈ items) : Has cert value (items.flatMap f) :=
  typed.mono fun _ member => List.mem_flatMap.mpr ⟨item, listed, member⟩

theorem Has.flatMap {f : Member → Members} (typed : Has cert value type)
    (each : ∀ member, Is cert value member → Has cert other (f member)) : Has cert other (type.flatMap f) :=
  have ⟨member, listed, typed⟩ := typed.elim
  (each member typed).among listed

theorem Has.optional (typed : value ≠ .null → Has cert value type) : Has cert value (.null :: type) := by
  by_cases absent : value = .null
  · exact absent ▸ Is.null.first
  · exact (typed absent).later

theorem Member.eq_of_repeats {left right : Member} (repeats : left.repeats right) : left = right := by
  unfold Member.repeats at repeats
  split at repeats <;> simp_all

theorem Has.distinct (typed : Has cert value type) : Has cert value type.distinct := by
  refine typed.mono ?_
  clear typed
  induction type with
  | nil => exact nofun
  | cons first rest hypothesis =>
    simp only [Members.distinct]
    split
    next repeated =>
      have ⟨_, listed, repeats⟩ := List.any_eq_true.mp repeated
      exact List.cons_subset.mpr ⟨Member.eq_of_repeats repeats ▸ listed, hypothesis⟩
    · exact List.cons_subset_cons _ hypothesis

theorem Is.absent (typed : Is cert value member) (null : member.isNull) : value = .null := by
  cases typed <;> first | rfl | contradiction

theorem Has.present (typed : Has cert value type) (present : value ≠ .null) : Has cert value type.present :=
  have ⟨_, listed, typed⟩ := typed.elim
  ⟨List.mem_filter.mpr ⟨listed, by simpa using mt typed.absent present⟩, typed⟩

theorem Has.text {literal : String} (typed : Has cert value type) (only : type.isOnly literal) :
    value.text? = some literal := by
  have ⟨_, listed, typed⟩ := typed.elim
  cases Member.eq_of_repeats (List.all_eq_true.mp only _ listed)
  cases typed
  rfl

theorem Kind.mem_all (kind : Kind) : kind ∈ Kind.all := by cases kind <;> decide

theorem Is.kind (typed : Is cert value member) : value.kind ∈ member.kinds := by
  cases typed <;> first | exact Kind.mem_all _ | simp [Value.kind, Member.kinds]

theorem Has.kind (typed : Has cert value type) : value.kind ∈ type.kinds :=
  have ⟨member, listed, typed⟩ := typed.elim
  List.mem_filter.mpr ⟨Kind.mem_all _, List.any_eq_true.mpr ⟨member, listed, by simpa using typed.kind⟩⟩

theorem Is.fieldGiven {mayFail : String × String → Bool} (typed : Is cert value member) (name : String)
    (holds : ∀ condition, mayFail condition = false → (value.field condition.1).text? = some condition.2) :
    Has cert (value.field name) (member.field cert name mayFail) := by
  cases typed
  case json => exact Is.json.has
  case map entries => exact .optional (entries name)
  case object entries => exact entries name
  case «instance» slots object found known fits =>
    simp only [Member.field, found, Option.getD_some, Value.field] at holds ⊢
    split
    next slot first =>
      have fits := fits slot (List.mem_of_find?_eq_some first)
      obtain rfl : slot.name = name := by simpa using List.find?_some first
      split
      · exact .optional fun present => fits (present ·.2)
      next sure =>
        refine fits fun ⟨waived, _⟩ => ?_
        have ⟨condition, given, belied⟩ := (Option.any_eq_true _ _).mp waived
        simp [Fields.belies, holds condition (by simpa [given] using sure)] at belied
    next missing =>
      have absent : object.read name = .null := by grind
      exact absent ▸ Is.null.has
  all_goals exact Is.null.has

theorem Is.field (typed : Is cert value member) (name : String) :
    Has cert (value.field name) (member.field cert name) :=
  typed.fieldGiven name nofun

theorem Has.field (typed : Has cert value type) (name : String) :
    Has cert (value.field name) (type.field cert name) :=
  (typed.flatMap fun _ typed => typed.field name).distinct

theorem entryOf_unlisted {fields : List (String × Members)} {isOpen : Bool} {name : String}
    (unlisted : name ∉ fields.map (·.1)) : entryOf fields isOpen name = [if isOpen then .json else .null] := by
  cases found : fields.lookup name
  · simp [entryOf, found]
  · exact absurd (List.mem_map_of_mem (f := (·.1)) (mem_of_lookup found)) unlisted

theorem Is.names {names : List String} (typed : Is cert value member)
    (closed : member.names? cert = some names) :
    ∃ object, value = .object object ∧ ∀ key, Fields.read object key ≠ .null → key ∈ names := by
  cases typed <;> try contradiction
  case «instance» found known _ =>
    cases closed
    exact ⟨_, rfl, fun key present => by simpa [found] using known key present⟩
  case object isOpen _ entries =>
    cases isOpen <;> cases closed
    refine ⟨_, rfl, fun key present => Classical.byContradiction fun unlisted => present ?_⟩
    exact (entryOf_unlisted unlisted ▸ entries key).single.absent rfl

theorem Is.entries {key : String} (typed : Is cert value member) (present : value.field key ≠ .null) :
    Has cert (value.field key) (member.entries cert) := by
  unfold Member.entries
  cases closed : member.names? cert
  · cases typed <;> first | exact absurd rfl present | exact Is.json.has | contradiction | skip
    next entries => exact entries key present
  · obtain ⟨_, rfl, known⟩ := typed.names closed
    exact Has.among (f := (member.field cert ·)) (typed.field key) (known key present)

/-- The fields have these names and types, one for one. -/
inductive FieldsHave (cert : Certificate) : List (String × Value) → List (String × Members) → Prop where
  | nil : FieldsHave cert [] []
  | cons {name value type values types} : Has cert value type → FieldsHave cert values types →
    FieldsHave cert ((name, value) :: values) ((name, type) :: types)

variable {values more : List (String × Value)} {types others : List (String × Members)}

theorem FieldsHave.append (first : FieldsHave cert values types) (second : FieldsHave cert more others) :
    FieldsHave cert (values ++ more) (types ++ others) := by
  induction first with
  | nil => exact second
  | cons typed _ hypothesis => exact .cons typed hypothesis

theorem FieldsHave.object (typed : FieldsHave cert values types) :
    Is cert (.object values) (.object types false) := by
  refine .object fun key => ?_
  induction typed with
  | nil => exact Is.null.has
  | @cons name _ _ _ _ typed _ hypothesis =>
    by_cases same : name = key
    · simpa [Fields.read, entryOf, same] using typed
    · simpa [Fields.read, entryOf, same, List.lookup_cons, beq_false_of_ne (Ne.symm same)] using hypothesis

theorem FieldsHave.record (typed : FieldsHave cert values types) :
    Is cert (.ofFields values) (.record types) := by
  have reversed : FieldsHave cert values.reverse types.reverse := by
    induction typed with
    | nil => exact .nil
    | cons typed _ hypothesis => simpa using hypothesis.append (.cons typed .nil)
  exact .object fun key => Fields.read_collect_eq values key ▸ reversed.object.field key

/-- Shows that a list of fields which is written out has the types that are written out. -/
macro "each_field" : tactic => `(tactic|
  repeat' first
    | exact FieldsHave.nil
    | refine FieldsHave.cons ?_ ?_
    | exact Is.string.has
    | exact Is.literal.has
    | exact Is.int.has
    | exact Is.json.has)

mutual
theorem Value.is_member : ∀ value : Value, Is cert value value.member
  | .null => .null
  | .bool _ => .bool
  | .int _ => .int
  | .float _ => .float
  | .string _ => .literal
  | .time .. => .time
  | .duration .. => .duration
  | .array items => .array (items_have items)
  | .object fields => (fields_have fields).object
theorem items_have : ∀ items : List Value, ∀ item ∈ items, Has cert item (membersOfItems items)
  | [] => nofun
  | first :: rest =>
    List.forall_mem_cons.mpr ⟨first.is_member.first, fun item listed => (items_have rest item listed).later⟩
theorem fields_have : ∀ fields : List (String × Value), FieldsHave cert fields (membersOfFields fields)
  | [] => .nil
  | (_, value) :: rest => .cons value.is_member.has (fields_have rest)
end

end Whip
