import Whip.Proofs.Check.Same
import Whip.Proofs.Check.Types

/-! A condition shows only what is so, and narrowing by what is so loses no value. -/

namespace Whip

def Test.Passes (value : Value) : Test → Prop
  | .present => value ≠ .null
  | .among texts => ∃ text ∈ texts, value = .string text
  | .like family => value.kind.family? = some family

structure Atom.Holds (program : Program) (state : State) (scope : Scope) (atom : Atom) : Prop where
  passes : ∀ value, eval {} program state scope atom.subject = .ok value → atom.test.Passes value
  fitted : ∀ operand type, atom.subject = .fit operand type →
    ∃ value, eval {} program state scope atom.subject = .ok value

def AllHold (program : Program) (state : State) (scope : Scope) (atoms : List Atom) : Prop :=
  ∀ atom ∈ atoms, atom.Holds program state scope

variable {cert : Certificate} {program : Program} {state : State} {scope : Scope} {value : Value} {test : Test}

theorem AllHold.nil : AllHold program state scope [] := nofun

theorem AllHold.cons {atom atoms} (first : Atom.Holds program state scope atom)
    (rest : AllHold program state scope atoms) : AllHold program state scope (atom :: atoms) :=
  List.forall_mem_cons.mpr ⟨first, rest⟩

theorem AllHold.append {atoms others} (first : AllHold program state scope atoms)
    (second : AllHold program state scope others) : AllHold program state scope (atoms ++ others) :=
  List.forall_mem_append.mpr ⟨first, second⟩

theorem Test.Passes.present (passes : test.Passes value) : value ≠ .null := by
  rintro rfl
  cases test <;> simp [Passes, Value.kind, Kind.family?] at passes

theorem Test.Passes.keep {member : Member} (passes : test.Passes value) (typed : Is cert value member) :
    Has cert value (test.keep member) := by
  cases test
  case present => simpa [Test.keep, mt typed.absent passes] using typed.has
  case among =>
    obtain ⟨text, listed, rfl⟩ := passes
    cases typed
    case literal => simpa [Test.keep, listed] using Is.literal.has
    all_goals exact ⟨List.mem_map_of_mem listed, .literal⟩
  case like family =>
    have kept : member.kinds.any (·.family? == some family) :=
      List.any_eq_true.mpr ⟨_, typed.kind, beq_iff_eq.mpr passes⟩
    cases member
    case json => cases value <;> cases passes <;> exact Is.has (by constructor)
    all_goals simpa only [Test.keep, kept, if_true] using typed.has

theorem eval_field {owner : Expr} (evaluated : eval {} program state scope owner = .ok value) (name : String) :
    eval {} program state scope (.field owner name) = .ok (value.field name) := by
  rw [eval, evaluated]
  rfl

theorem Atom.Holds.narrow {atom : Atom} {expr : Expr} {type : Members} (holds : atom.Holds program state scope)
    (evaluated : eval {} program state scope expr = .ok value) (typed : Has cert value type) :
    Has cert value (atom.narrow cert expr type) := by
  fun_cases Atom.narrow cert expr type atom <;> try exact typed
  next same =>
    exact (typed.flatMap fun _ => (holds.passes _ (Expr.eq_of_same same ▸ evaluated)).keep).distinct
  next owner name subject same =>
    cases Expr.eq_of_same same
    have passes := holds.passes _ (subject ▸ eval_field evaluated name)
    have ⟨member, listed, typed⟩ := typed.elim
    have ⟨_, left, _⟩ := ((typed.field name).flatMap fun _ => passes.keep).elim
    exact ⟨List.mem_filter.mpr ⟨listed, by rw [List.isEmpty_eq_false_iff_exists_mem.mpr ⟨_, left⟩]; rfl⟩, typed⟩

theorem AllHold.narrow {context : Context} {expr : Expr} {type : Members}
    (hold : AllHold program state scope context.atoms)
    (evaluated : eval {} program state scope expr = .ok value) (typed : Has cert value type) :
    Has cert value (context.narrow cert expr type) :=
  List.foldlRecOn _ _ typed fun _ typed atom listed => (hold atom listed).narrow evaluated typed

theorem Atom.Holds.of {expr : Expr} (evaluated : eval {} program state scope expr = .ok value)
    (passes : test.Passes value) : Atom.Holds program state scope ⟨expr, test⟩ :=
  ⟨fun _ again => Except.ok.inj (evaluated.symm.trans again) ▸ passes, fun _ _ _ => ⟨_, evaluated⟩⟩

theorem passed_sound {expr : Expr} (evaluated : eval {} program state scope expr = .ok value)
    (passes : test.Passes value) : AllHold program state scope (expr.passed test) := by
  fun_induction Expr.passed test expr generalizing value
  case case1 => exact .nil
  case case2 hypothesis =>
    refine .cons (.of evaluated passes) ?_
    rw [eval] at evaluated
    obtain ⟨_, owner, ⟨⟩⟩ := bind_eq_ok.mp evaluated
    exact hypothesis owner (by rintro rfl; exact passes.present rfl)
  case case3 hypothesis =>
    refine .cons (.of evaluated passes) ?_
    simp only [eval, bind_eq_ok] at evaluated
    obtain ⟨_, map, _, _, found⟩ := evaluated
    exact hypothesis map (by rintro rfl; cases found; exact passes.present rfl)
  case case4 => exact .cons (.of evaluated passes) .nil

theorem notAbsent_sound {expr : Expr} (present : eval {} program state scope expr ≠ .ok .null) :
    AllHold program state scope (expr.notAbsent {}) := by
  have passes {expr} (present : eval {} program state scope expr ≠ .ok .null) value
    (evaluated : eval {} program state scope expr = .ok value) : value ≠ .null :=
      fun absent => present (absent ▸ evaluated)
  fun_induction Expr.notAbsent {} expr
  case case1 | case2 => exact .nil
  case case3 => contradiction
  case case4 hypothesis =>
    exact .cons ⟨passes present, nofun⟩ (hypothesis fun absent => present (eval_field absent _))
  case case5 noFit _ => exact .cons ⟨passes present, fun _ _ fit => (noFit _ _ fit).elim⟩ .nil

theorem Expr.eval_constant {expr : Expr} (constant : expr.constant? = some value) :
    eval {} program state scope expr = .ok value := by
  cases expr <;> cases constant
  rw [eval]

theorem Expr.eval_null {expr : Expr} (null : expr.isNull) : eval {} program state scope expr = .ok .null := by
  have ⟨_, given, null⟩ := (Option.any_eq_true _ _).mp null
  exact Value.isNull_iff.mp null ▸ eval_constant given

theorem isTrue_iff {result : Except Fault Value} : isTrue result ↔ result = .ok (.bool true) := by
  unfold isTrue
  split <;> simp_all

theorem whenNot_sound {guard : Expr} (fails : eval {} program state scope guard ≠ .ok (.bool true)) :
    AllHold program state scope (guard.whenNot {}) := by
  fun_cases Expr.whenNot {} guard
  case case2 => exact .nil
  next left right =>
    have notBoth (first : eval {} program state scope left = .ok .null)
        (second : eval {} program state scope right = .ok .null) : False :=
      fails (by rw [eval, first, second]; rfl)
    refine .append ?_ ?_ <;> split <;> try exact .nil
    next null => exact notAbsent_sound (notBoth · (Expr.eval_null null))
    next null => exact notAbsent_sound (notBoth (Expr.eval_null null))

/-- What a true comparison says about its operands, whichever of them is taken first. -/
def CompareOp.Relates (side other : Value) : CompareOp → Prop
  | .notEqual => other = .null → side ≠ .null
  | .equal => (side = .null → other = .null) ∧ ∀ text, other = .string text → side = .string text
  | _ => side.kind.family?.isSome ∧ side.kind.family? = other.kind.family?

theorem equal_relates {left right : Value} (same : equal left right) :
    CompareOp.equal.Relates left right ∧ CompareOp.equal.Relates right left := by
  unfold equal at same
  split at same <;> simp_all [CompareOp.Relates]

theorem compare_relates {op : CompareOp} {left right : Value}
    (held : compareValues {} op left right = .ok (.bool true)) :
    op.Relates left right ∧ op.Relates right left := by
  have ordered {test} (held : (order {} left right).map (fun found => Value.bool (found.any test)) =
    .ok (.bool true)) :
      CompareOp.less.Relates left right ∧ CompareOp.less.Relates right left := by
    unfold order at held
    split at held <;> first | exact ⟨⟨rfl, rfl⟩, rfl, rfl⟩ | cases held
  cases op
  case equal => exact equal_relates (by simpa [compareValues] using held)
  case notEqual => constructor <;> rintro rfl rfl <;> cases held
  all_goals exact ordered held

theorem shows_sound {op : CompareOp} {side other : Expr} {second : Value}
    (evaluated : eval {} program state scope side = .ok value)
    (against : eval {} program state scope other = .ok second) (relates : op.Relates value second) :
    AllHold program state scope (op.shows side other) := by
  have constant {given} (found : other.constant? = some given) : second = given :=
    Except.ok.inj (against.symm.trans (Expr.eval_constant found))
  have ordered (relates : CompareOp.less.Relates value second) :
      ((other.constant?.bind (·.kind.family?)).elim Test.present .like).Passes value := by
    cases found : other.constant?.bind (·.kind.family?)
    · rintro rfl
      cases relates.1
    · have ⟨_, found, family⟩ := Option.bind_eq_some_iff.mp found
      exact relates.2.trans (constant found ▸ family)
  unfold CompareOp.shows
  cases op <;> simp only [CompareOp.test]
  case notEqual =>
    split
    next null =>
      exact passed_sound evaluated
        (relates (Except.ok.inj (against.symm.trans (Expr.eval_null null))))
    · exact .nil
  case equal =>
    split <;> try exact .nil
    next text found => exact passed_sound evaluated ⟨text, .head _, relates.2 _ (constant found)⟩
    next present _ found =>
      exact passed_sound evaluated fun absent => present (constant found ▸ relates.1 absent)
  all_goals exact passed_sound evaluated (ordered relates)

theorem memberShows_sound {item collection : Expr} {within : Value}
    (evaluated : eval {} program state scope item = .ok value)
    (searched : eval {} program state scope collection = .ok within)
    (found : isWithin value within = .ok (.bool true)) :
    AllHold program state scope (memberShows item collection) := by
  fun_cases memberShows item collection
  case case2 => exact .nil
  case case1 listed constant =>
    cases searched.symm.trans (Expr.eval_constant constant)
    cases mapped : listed.mapM Value.text?
    · exact .nil
    have ⟨candidate, member, same⟩ : ∃ candidate ∈ listed, equal candidate value := by
      simpa [isWithin] using found
    have ⟨text, among, spelled⟩ := mapM_image mapped member
    cases candidate <;> cases spelled
    exact passed_sound evaluated ⟨_, among, (equal_relates same).2.2 _ rfl⟩
  case case3 =>
    refine .cons ⟨fun entry read => ?_, nofun⟩ (passed_sound searched (by rintro rfl; cases found))
    rw [eval, searched, evaluated] at read
    replace read : indexInto within value = .ok entry := read
    rintro rfl
    unfold indexInto at read
    split at read <;> simp_all [isWithin, Value.text?, Value.isNull]

theorem truthOf_eq_ok {truth : Bool} : truthOf value = .ok truth ↔ value = .bool truth := by
  cases value <;> simp [truthOf]

mutual
theorem when_sound (guard : Expr) (held : eval {} program state scope guard = .ok (.bool true)) :
    AllHold program state scope (guard.when {}) := by
  cases shape : guard <;> rw [shape] at held <;> simp only [Expr.when] <;> try exact .nil
  all_goals simp only [eval, bind_eq_ok] at held
  case and operands => exact whenAll_sound operands held
  case not =>
    obtain ⟨_, evaluated, _, truth, negated⟩ := held
    refine whenNot_sound fun held => ?_
    cases evaluated.symm.trans held
    cases truth
    cases negated
  case compare =>
    obtain ⟨_, left, _, right, compared⟩ := held
    exact (shows_sound left right (compare_relates compared).1).append
      (shows_sound right left (compare_relates compared).2)
  case within =>
    obtain ⟨_, item, _, collection, found⟩ := held
    exact memberShows_sound item collection found
termination_by sizeOf guard
theorem whenAll_sound (operands : List Expr)
    (held : evalUntil {} program state scope false operands = .ok (.bool true)) :
    AllHold program state scope (whenAll {} operands) := by
  rcases shape : operands with _ | ⟨first, rest⟩
  · exact .nil
  simp only [shape, evalUntil, bind_eq_ok, truthOf_eq_ok] at held
  obtain ⟨_, evaluated, _ | _, rfl, others⟩ := held
  · cases others
  · exact (when_sound first evaluated).append (whenAll_sound rest others)
termination_by sizeOf operands
end

theorem guards_sound {guards : List Expr} (held : guards.all (holds {} program state scope)) :
    AllHold program state scope (whenAll {} guards) := by
  induction guards with
  | nil => exact .nil
  | cons first rest hypothesis =>
    have ⟨held, others⟩ := Bool.and_eq_true_iff.mp held
    exact (when_sound first (isTrue_iff.mp held)).append (hypothesis others)

end Whip
