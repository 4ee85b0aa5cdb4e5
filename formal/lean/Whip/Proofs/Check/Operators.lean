import Whip.Proofs.Check.Types
import Whip.Spec.Check.Risks

/-! What each operator gives, and the kinds of operand on which it has no fault of an operand or a type. -/

namespace Whip

variable {α β : Type} {cert : Certificate} {value left right : Value} {type leftType rightType : Members}
  {risks more : List Risk} {result : Except Fault α}

/-- If the result is a fault of an operand or a type, that is one of these risks. -/
def Within (risks : List Risk) (result : Except Fault α) : Prop :=
  ∀ fault risk, result = .error fault → fault.risk? = some risk → risk ∈ risks

theorem Within.ok {value : α} : Within risks (.ok value) := nofun

theorem Within.mono (within : Within risks result) (wider : risks ⊆ more) : Within more result :=
  fun _ _ faulted risk => wider (within _ _ faulted risk)

theorem Within.andThen {next : α → Except Fault β} (within : Within risks result)
    (goesOn : ∀ value, result = .ok value → Within risks (next value)) : Within risks (result >>= next) := by
  cases result
  · rintro _ _ ⟨⟩
    exact within _ _ rfl
  · exact goesOn _ rfl

theorem Within.bind {next : α → Except Fault β} (within : Within risks result)
    (goesOn : ∀ value, result = .ok value → Within more (next value)) :
    Within (risks ++ more) (result >>= next) :=
  (within.mono (List.subset_append_left ..)).andThen fun value evaluated =>
    (goesOn value evaluated).mono (List.subset_append_right ..)

theorem Within.map {f : α → β} (within : Within risks result) :
    Within risks (result >>= fun value => pure (f value)) :=
  within.andThen fun _ _ => .ok

/-- An operator can have a wrong operand, but not one of whose kind it is `sure`. -/
def Needs (sure : Prop) (result : Except Fault α) : Prop :=
  ∀ fault risk, result = .error fault → fault.risk? = some risk → risk = .operand ∧ ¬sure

theorem Needs.unless {sure : Prop} {isSure : Bool} (needs : Needs sure result) (shown : isSure → sure) :
    Within (Risk.operand.unless isSure) result := fun _ _ faulted risk => by
  have ⟨operand, unsure⟩ := needs _ _ faulted risk
  simp [Risk.unless, operand, mt shown unsure]

theorem Has.needs {kinds : List Kind} (typed : Has cert value type)
    (needs : Needs (kinds.contains value.kind) result) :
    Within (type.needs kinds) result := needs.unless (List.all_eq_true.mp · _ typed.kind)

theorem Has.needWith {works : Kind → Kind → Bool} (first : Has cert left leftType)
    (second : Has cert right rightType) (needs : Needs (works left.kind right.kind) result) :
    Within (leftType.needWith rightType works) result :=
  needs.unless fun all => List.all_eq_true.mp (List.all_eq_true.mp all _ first.kind) _ second.kind

/-- Decides `Needs` for a result that is written out. -/
macro "by_result" : tactic => `(tactic|
  (intro _ _ faulted risk; cases faulted <;> cases risk <;> exact ⟨rfl, by simp [Value.kind]⟩))

theorem truthOf_needs : Needs ([Kind.bool].contains value.kind) (truthOf value) := by cases value <;> by_result

theorem lengthOf_needs :
    Needs ([Kind.null, .array, .object, .string].contains value.kind) (lengthOf value) := by
  cases value <;> by_result

theorem isWithin_needs : Needs ([Kind.null, .array, .object].contains right.kind) (isWithin left right) := by
  cases right <;> by_result

theorem indexInto_within (map : Has cert left leftType) (key : Has cert right rightType) :
    Within (leftType.needs [.null, .object] ++ rightType.needs [.null, .string]) (indexInto left right) := by
  cases left
  case object => exact (key.needs (by cases right <;> by_result)).mono (List.subset_append_right ..)
  all_goals exact (map.needs (by by_result)).mono (List.subset_append_left ..)

theorem indexInto_field (found : indexInto left right = .ok value) :
    value = .null ∧ right.text? = none ∨ ∃ key, right.text? = some key ∧ value = left.field key := by
  unfold indexInto at found
  split at found <;> cases found
  · exact .inr ⟨_, rfl, rfl⟩
  · cases right.text? <;> simp [Value.field]
  · exact .inl ⟨rfl, rfl⟩

/-- The result is of this member, or is a fault of size; with no member it is a wrong operand. -/
def Gives (cert : Certificate) : Option Member → Except Fault Value → Prop
  | some member, .ok value => Is cert value member
  | some _, .error fault => fault.risk? = none
  | none, result => result = .error .wrongOperand

theorem checkedInt_gives (exact : Int) : Gives cert (some .int) (checkedInt exact) := by
  unfold checkedInt
  split <;> constructor

theorem checkedInt_number (exact : Int) : Gives cert (some .number) (checkedInt exact) := by
  unfold checkedInt
  split <;> constructor

theorem checkedFloat_gives (result : Float) : Gives cert (some .number) (checkedFloat result) := by
  unfold checkedFloat
  split <;> constructor

theorem checkedDuration_gives (nanos : Int) : Gives cert (some .duration) (checkedDuration nanos) := by
  unfold checkedDuration
  split <;> constructor

theorem scaled_gives (nanos : Int) (factor : Float) : Gives cert (some .duration) (scaled nanos factor) := by
  simp only [scaled]
  split <;> first | apply checkedDuration_gives | rfl

theorem onDoubles_gives (op : ArithmeticOp) (left right : Float) :
    Gives cert (if op = .remainder then none else some .number) (onDoubles op left right) := by
  fun_cases onDoubles op left right <;> first | exact checkedFloat_gives _ | rfl

theorem onInts_gives (op : ArithmeticOp) (left right : Int) :
    Gives cert (op.result {} .int .int) (onInts op left right) := by
  cases op <;> simp only [onInts] <;> try exact checkedInt_gives _
  all_goals split
  · exact checkedInt_number _
  · exact onDoubles_gives .divide _ _
  · rfl
  · exact checkedInt_gives _

theorem arithmetic_gives (op : ArithmeticOp) (left right : Value) :
    Gives cert (op.result {} left.kind right.kind) (arithmetic op left right) := by
  cases left <;> cases right
  case int.int => simpa only [arithmetic, Value.kind] using onInts_gives op _ _
  case int.float | float.int | float.float =>
    simp only [arithmetic]
    refine cast (congrArg (Gives cert · _) ?_) (onDoubles_gives op _ _)
    cases op <;> rfl
  case duration.duration | duration.int | int.duration =>
    cases op <;> first | exact checkedDuration_gives _ | rfl
  case duration.float | float.duration => cases op <;> first | exact scaled_gives _ _ | rfl
  all_goals cases op <;> rfl

theorem Gives.needs {member : Option Member} {result : Except Fault Value} (gives : Gives cert member result) :
    Needs member.isSome result := by
  rintro fault risk rfl named
  cases member
  · cases gives
    cases named
    exact ⟨rfl, nofun⟩
  · cases named.symm.trans gives

theorem arithmetic_needs {op : ArithmeticOp} :
    Needs (op.takes {} left.kind right.kind) (arithmetic op left right) := by
  simpa [ArithmeticOp.takes] using (arithmetic_gives (cert := { program := {} }) op left right).needs

theorem arithmetic_member {op : ArithmeticOp} (computed : arithmetic op left right = .ok value) :
    ∃ member, op.result {} left.kind right.kind = some member ∧ Is cert value member := by
  have gives := computed ▸ arithmetic_gives (cert := cert) op left right
  cases found : op.result {} left.kind right.kind <;> rw [found] at gives
  · cases gives
  · exact ⟨_, rfl, gives⟩

theorem rounded_gives (rounding : Rounding) (value : Value) :
    Gives cert (if [Kind.int, .float].contains value.kind then some .int else none)
    (rounded rounding value) := by
  cases rounding <;> cases value <;> first | exact checkedInt_gives _ | exact Is.int | rfl

theorem rounded_needs {rounding : Rounding} :
    Needs ([Kind.int, .float].contains value.kind) (rounded rounding value) := by
  simpa using (rounded_gives (cert := { program := {} }) rounding value).needs

theorem order_needs : Needs (left.kind.ordersWith right.kind) (order {} left right) := by
  intro _ _ faulted risk
  cases left <;> cases right <;> cases faulted <;> cases risk <;> exact ⟨rfl, nofun⟩

theorem compare_needs {op : CompareOp} :
    Needs (op.takes left.kind right.kind) (compareValues {} op left right) := by
  intro fault risk faulted
  have ordered {f : _ → Value} (faulted : (order {} left right).map f = .error fault) : order {} left right =
      .error fault := by
    cases found : order {} left right <;> simp_all [Except.map]
  cases op <;> first | exact order_needs _ _ (ordered faulted) | cases faulted

theorem compare_bool {op : CompareOp} (compared : compareValues {} op left right = .ok value) : ∃ truth, value =
    .bool truth := by
  cases op <;> simp only [compareValues] at compared <;>
    (try generalize order {} left right = found at compared; cases found) <;>
    cases compared <;> exact ⟨_, rfl⟩

theorem agentNamed_within (typed : Has cert value type) :
    Within (type.needsAgent cert) (agentNamed cert.program value) := by
  refine Needs.unless (sure := ∃ name, value = .string name ∧ (cert.program.agents.lookup name).isSome) ?_
    fun all => ?_
  · cases value <;> try by_result
    next name =>
      cases found : cert.program.agents.lookup name <;> simp only [agentNamed, found] <;> rintro _ _ ⟨⟩ ⟨⟩
      exact ⟨rfl, by rintro ⟨_, ⟨⟩, declared⟩; simp only [found] at declared; cases declared⟩
  · have ⟨member, listed, typed⟩ := typed.elim
    have named := List.all_eq_true.mp all member listed
    cases typed <;> first | contradiction | exact ⟨_, rfl, named⟩

end Whip
