import Whip.Proofs.Fields
import Whip.Spec.Typing

/-! What a value's type says about its members, its kind and its fields. -/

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

theorem HasType.member {type : Ty} (typed : HasType program value type) :
    ∃ member ∈ type.members, HasType program value member ∧ ∀ members, member ≠ .union members := by
  cases type
  case union members =>
    obtain _ | _ | _ | _ | _ | _ | _ | _ | _ | _ | _ | _ | _ | ⟨listed, typed⟩ := typed
    have ⟨member, among, found⟩ := typed.member
    exact ⟨member, by rw [Ty.members, membersOfAll_eq]; exact List.mem_flatMap.mpr ⟨_, listed, among⟩, found⟩
  all_goals exact ⟨_, List.mem_singleton_self _, typed, nofun⟩
termination_by type

def Value.kind : Value → Kind
  | .null => .null
  | .bool _ => .bool
  | .int _ => .int
  | .float _ => .float
  | .string _ => .string
  | .time .. => .time
  | .duration .. => .duration
  | .array _ => .array
  | .object _ => .object

theorem HasType.kind {type : Ty} {kinds : List Kind} (typed : HasType program value type)
    (only : type.isOnly program kinds) : value.kind ∈ kinds := by
  have ⟨member, among, typed, single⟩ := typed.member
  have only := List.all_eq_true.mp (List.all_eq_true.mp only member among) value.kind
  refine List.contains_iff_mem.mp (only ?_)
  clear only
  cases typed
  case union => exact absurd rfl (single _)
  case bare listed bare => exact List.mem_map.mpr ⟨_, listed, by simp [bare, Value.kind]⟩
  case tagged listed tagged _ => exact List.mem_map.mpr ⟨_, listed, by simp [tagged, Value.kind]⟩
  all_goals exact List.mem_singleton_self _

theorem HasType.optional {type : Ty} (typed : value ≠ .null → HasType program value type) :
    HasType program value (.union [type, .null]) := by
  by_cases absent : value = .null
  · exact .union (member := .null) (by simp) (absent ▸ .null)
  · exact .union (by simp) (typed absent)

theorem HasType.collected {given : List (String × Value)} {item : Ty}
    (typed : ∀ entry ∈ given, HasType program entry.2 item) :
    HasType program (.ofFields given) (.map item) :=
  .map fun key present => (Fields.read_collect given key).elim (typed _) (absurd ·.1 present)

theorem HasFields.read {object : Fields} {declared : List Field}
    (typed : HasFields program object declared) (name : String) :
    HasType program (object.read name) (declaredType declared name) := by
  have ⟨known, fits⟩ := typed
  unfold declaredType
  split
  next field found =>
    have fits := fits field (List.mem_of_find?_eq_some found)
    obtain rfl : field.name = name := by simpa using List.find?_some found
    split
    · exact .optional fun present => fits (present ·.2)
    · exact fits (by simp_all [Field.isWaived])
  next missing =>
    have absent : object.read name = .null := by grind
    exact absent ▸ .null

theorem HasType.field {type : Ty} (typed : HasType program value type) (name : String) :
    HasType program (value.field name) (.union (type.members.map (memberFieldType program name))) := by
  have ⟨member, among, typed, single⟩ := typed.member
  refine .union (List.mem_map_of_mem among) ?_
  cases typed
  case union => exact absurd rfl (single _)
  case «instance» found fields => simpa [memberFieldType, found, Value.field] using fields.read name
  case bare listed bare => exact .union (List.mem_map_of_mem listed) (bare ▸ .null)
  case tagged listed tagged fields =>
    exact .union (List.mem_map_of_mem listed) (tagged ▸ fields.read name)
  case map entries => exact .optional (entries name)
  all_goals exact .null

end Whip
