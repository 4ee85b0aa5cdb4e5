import Whip.Proofs.Fit

/-! Each operator is sound on operands of the types that the checker lets it have. -/

namespace Whip

variable {α β : Type} {program : Program} {value left right : Value} {type leftType rightType : Ty}

/-- The result is good, or is a fault other than `wrong_operand`. -/
def Gives (good : α → Prop) : Except Fault α → Prop
  | .ok value => good value
  | .error fault => fault ≠ .wrongOperand

theorem Gives.bind {good : α → Prop} {better : β → Prop} {first : Except Fault α}
    {next : α → Except Fault β} (gives : Gives good first)
    (goesOn : ∀ value, good value → Gives better (next value)) : Gives better (first >>= next) := by
  cases first
  · exact gives
  · exact goesOn _ gives

theorem Gives.weaken {good fair : α → Prop} {result : Except Fault α} (gives : Gives good result)
    (implies : ∀ value, good value → fair value) : Gives fair result := by
  cases result
  · exact gives
  · exact implies _ gives

abbrev GivesType (program : Program) (type : Ty) := Gives (HasType program · type)

theorem checkedInt_sound (exact : Int) : GivesType program .int (checkedInt exact) := by
  unfold checkedInt
  split <;> first | constructor | nofun

theorem checkedFloat_sound (result : Float) : GivesType program .float (checkedFloat result) := by
  unfold checkedFloat
  split <;> first | constructor | nofun

theorem checkedDuration_sound (nanos : Int) : GivesType program .duration (checkedDuration nanos) := by
  unfold checkedDuration
  split <;> first | constructor | nofun

theorem scaled_sound (nanos : Int) (factor : Float) :
    GivesType program .duration (scaled nanos factor) := by
  simp only [scaled]
  split <;> first | apply checkedDuration_sound | nofun

theorem onDoubles_sound (op : ArithmeticOp) (left right : Float) :
    GivesType program .float (onDoubles op left right) := by
  fun_cases onDoubles op left right <;> first | apply checkedFloat_sound | nofun

theorem onInts_sound {op : ArithmeticOp} (exact : op ≠ .divide) (left right : Int) :
    GivesType program .int (onInts op left right) := by
  cases op <;> first | apply checkedInt_sound | contradiction

theorem numbers_sound (op : ArithmeticOp) (leftKind : left.kind ∈ [.int, .float])
    (rightKind : right.kind ∈ [.int, .float]) :
    GivesType program (.union [.int, .float]) (arithmetic op left right) := by
  have ofInt exact := (checkedInt_sound (program := program) exact).weaken
    fun _ => HasType.union (members := [.int, .float]) (by simp)
  have ofDoubles op left right := (onDoubles_sound (program := program) op left right).weaken
    fun _ => HasType.union (members := [.int, .float]) (by simp)
  cases left <;> simp [Value.kind] at leftKind <;> cases right <;> simp [Value.kind] at rightKind <;>
    simp only [arithmetic]
  case int.int left right => fun_cases onInts op left right <;> first | apply ofInt | apply ofDoubles
  all_goals apply ofDoubles

theorem arithmetic_sound {op : ArithmeticOp} (leftTyped : HasType program left leftType)
    (rightTyped : HasType program right rightType)
    (checked : arithmeticType {} program op leftType rightType = some type) :
    GivesType program type (arithmetic op left right) := by
  have kinds {lefts rights} (only : leftType.isOnly program lefts ∧ rightType.isOnly program rights) :=
    And.intro (leftTyped.kind only.1) (rightTyped.kind only.2)
  clear leftTyped rightTyped
  simp only [arithmeticType, if_true, List.nil_append, Bool.not_true, Bool.or_false,
    Bool.and_eq_true, Bool.or_eq_true, beq_iff_eq, bne_iff_ne] at checked
  (repeat' split at checked) <;> cases checked
  next are =>
    have ⟨leftKind, rightKind⟩ := kinds are.1
    cases left <;> simp [Value.kind] at leftKind
    cases right <;> simp [Value.kind] at rightKind
    simpa only [arithmetic] using onInts_sound are.2 _ _
  next are =>
    obtain are | are := are <;> have ⟨leftKind, rightKind⟩ := kinds are <;>
      cases left <;> simp [Value.kind] at leftKind <;> cases right <;> simp [Value.kind] at rightKind <;>
      simpa only [arithmetic] using onDoubles_sound _ _ _
  next are => exact numbers_sound op (kinds are).1 (kinds are).2
  next are =>
    have ⟨leftKind, rightKind⟩ := kinds are.2
    cases left <;> simp [Value.kind] at leftKind
    cases right <;> simp [Value.kind] at rightKind
    obtain rfl | rfl := are.1 <;> apply checkedDuration_sound
  next are =>
    obtain ⟨rfl, are | are⟩ := are <;> have ⟨leftKind, rightKind⟩ := kinds are <;>
      cases left <;> simp [Value.kind] at leftKind <;> cases right <;> simp [Value.kind] at rightKind <;>
      simp only [arithmetic, checkedDuration_sound, scaled_sound]

theorem order_sound (leftTyped : HasType program left leftType)
    (rightTyped : HasType program right rightType) (ordered : areOrdered program leftType rightType) :
    ∃ found, order {} left right = .ok found := by
  simp only [areOrdered, List.any_cons, List.any_nil, Bool.or_false, Bool.or_eq_true,
    Bool.and_eq_true] at ordered
  obtain only | only | only | only := ordered <;>
    have leftKind := leftTyped.kind only.1 <;> have rightKind := rightTyped.kind only.2 <;>
    cases left <;> simp [Value.kind] at leftKind <;> cases right <;> simp [Value.kind] at rightKind <;>
    exact ⟨_, rfl⟩

theorem compare_sound {op : CompareOp} (leftTyped : HasType program left leftType)
    (rightTyped : HasType program right rightType)
    (checked : op == .equal || op == .notEqual || areOrdered program leftType rightType) :
    GivesType program .bool (compareValues {} op left right) := by
  cases op
  case equal | notEqual => exact HasType.bool
  all_goals
    have ⟨_, found⟩ := order_sound leftTyped rightTyped checked
    simp only [compareValues, found]
    exact HasType.bool

theorem truthOf_sound (typed : HasType program value type) (only : type.isOnly program [.bool]) :
    Gives (fun _ => True) (truthOf value) := by
  have kind := typed.kind only
  cases value <;> simp [Value.kind] at kind
  trivial

theorem isWithin_sound (typed : HasType program right type)
    (only : type.isOnly program [.array, .object, .null]) :
    GivesType program .bool (isWithin left right) := by
  have kind := typed.kind only
  cases right <;> simp [Value.kind] at kind <;> exact HasType.bool

theorem lengthOf_sound (typed : HasType program value type)
    (only : type.isOnly program [.array, .object, .string, .null]) :
    GivesType program .int (lengthOf value) := by
  have kind := typed.kind only
  cases value <;> simp [Value.kind] at kind <;> exact HasType.int

theorem indexInto_sound {entries : List Ty} (mapTyped : HasType program left leftType)
    (keyTyped : HasType program right rightType)
    (mapped : leftType.members.mapM entryType = some entries)
    (only : rightType.isOnly program [.string, .null]) :
    GivesType program (.union entries) (indexInto left right) := by
  have ⟨member, among, typed, _⟩ := mapTyped.member
  have ⟨entry, listed, found⟩ := mapM_image mapped among
  have kind := keyTyped.kind only
  refine Gives.weaken (good := (HasType program · entry)) ?_ fun _ => .union listed
  cases typed <;> cases found
  case null => exact HasType.null
  case map values _ =>
    cases right <;> simp [Value.kind] at kind
    · exact HasType.optional (absurd rfl)
    · exact HasType.optional (values _)

theorem isAvailable_sound {state : State} (typed : HasType program value type)
    (named : type.members.all (namesAnAgent program)) :
    GivesType program .bool (isAvailable program state value) := by
  have ⟨member, among, typed, _⟩ := typed.member
  have named := List.all_eq_true.mp named member among
  cases typed <;> try contradiction
  have ⟨agent, found⟩ := Option.isSome_iff_exists.mp named
  simp only [isAvailable, agentNamed, found]
  exact HasType.bool

theorem fit_sound (wellFormed : program.IsWellFormed) :
    GivesType program type (fit {} program value type) := by
  cases fits : fit {} program value type
  · show _ ≠ _
    grind [fit]
  · exact fitSoundness _ _ _ _ wellFormed fits

end Whip
