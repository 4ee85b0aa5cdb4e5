import Whip.Flow.Proofs.Sites

/-! What depends only on low nodes has one value in both runs. -/

namespace Whip.Flow

variable {facts facts' : Facts} {env env' : Env}

theorem Expr.eval_isSome {expr : Expr} (safe : expr.canFault = false) : (expr.eval facts env).isSome := by
  induction expr with
  | constant | bound | count => rfl
  | not _ operand => simpa [Expr.eval] using operand safe
  | binary operator _ _ left right =>
    simp only [Expr.canFault, Bool.or_eq_false_iff, decide_eq_false_iff_not] at safe
    have ⟨_, isLeft⟩ := Option.isSome_iff_exists.mp (left safe.1.2)
    have ⟨_, isRight⟩ := Option.isSome_iff_exists.mp (right safe.2)
    rw [Expr.eval, isLeft, isRight]
    cases operator <;> first | rfl | exact absurd rfl safe.1.1

theorem Stmt.no_faults {stmt : Stmt} (safe : stmt.canFault = false) : stmt.faults facts env = false := by
  induction stmt with
  | skip | consume => rfl
  | record | request => exact Option.isNone_eq_false_iff.mpr (Expr.eval_isSome safe)
  | both _ _ first second | branch _ _ _ first second =>
    have safe := Bool.or_eq_false_iff.mp safe
    simp [Stmt.faults, first safe.1, second safe.2]

namespace Cut

variable (cut : Cut)

def Agree (bindings : Bindings) (env env' : Env) : Prop := ∀ index, cut.Low (bindings index) → env index = env' index

/-- The same ordinals are live, and hold the same values if their content is low. -/
structure SameRows (name : Name) (rows rows' : List (Option Nat)) : Prop where
  present : rows.map Option.isSome = rows'.map Option.isSome
  content : cut.low (.content name) → rows = rows'

def SameFacts (facts facts' : Facts) : Prop := ∀ name, cut.low (.present name) → cut.SameRows name (facts name) (facts' name)

variable {cut} {bindings : Bindings} {name : Name} {rows rows' : List (Option Nat)}

theorem SameRows.of_eq (same : rows = rows') : cut.SameRows name rows rows' := ⟨same ▸ rfl, fun _ => same⟩

theorem SameRows.without (same : cut.SameRows name rows rows') (ordinal) :
    cut.SameRows name (without ordinal rows) (without ordinal rows') where
  present := by cases ordinal <;> simp [Flow.without, List.map_set, same.present]
  content low := same.content low ▸ rfl

theorem SameRows.get (same : cut.SameRows name rows rows') (ordinal : Nat) :
    Option.Rel (fun value value' => cut.Low (name.row {}) → value = value') rows[ordinal]?.join rows'[ordinal]?.join := by
  have present := congrArg (·[ordinal]?) same.present
  have content (low : cut.Low (name.row {})) := congrArg (·[ordinal]?) (same.content low.head)
  simp only [List.getElem?_map] at present content
  generalize rows[ordinal]? = row, rows'[ordinal]? = row' at present content
  rcases row with _ | _ | value <;> rcases row' with _ | _ | value' <;> simp_all

theorem SameRows.append (same : cut.SameRows name rows rows') (added) :
    cut.SameRows name (rows ++ added) (rows' ++ added) where
  present := by rw [List.map_append, List.map_append, same.present]
  content low := same.content low ▸ rfl

theorem Agree.push (agree : cut.Agree bindings env env') {nodes value value'} (same : cut.Low nodes → value = value') :
    cut.Agree (push nodes bindings) (push value env) (push value' env')
  | 0 => same
  | index + 1 => agree index

variable (same : cut.SameFacts facts facts')
include same

theorem Agree.eval (agree : cut.Agree bindings env env') {expr : Expr} (low : cut.Low (expr.reads {} bindings)) :
    expr.eval facts env = expr.eval facts' env' := by
  induction expr generalizing bindings env env' with
  | constant => rfl
  | bound index => exact congrArg some (agree index low)
  | not _ operand => rw [Expr.eval, Expr.eval, operand agree low]
  | binary _ _ _ left right => rw [Expr.eval, Expr.eval, left agree low.left, right agree low.right]
  | count name _ filter =>
    have rows row := filter (agree.push (value := row) fun _ => rfl) low.right
    simp only [Expr.eval, (same name low.head).content low.tail.head, rows]

theorem Agree.faults (agree : cut.Agree bindings env env') {stmt : Stmt} (low : cut.Low (stmt.risks {} bindings)) :
    stmt.faults facts env = stmt.faults facts' env' := by
  induction stmt with
  | skip | consume => rfl
  | both _ _ first second => rw [Stmt.faults, Stmt.faults, first low.left, second low.right]
  | record _ value | request _ value =>
    cases risky : value.canFault
    · rw [Stmt.no_faults (by exact risky), Stmt.no_faults (by exact risky)]
    · exact congrArg Option.isNone (agree.eval same (by simpa [Stmt.risks, given, risky] using low))
  | branch _ one other chosen otherwise =>
    cases risky : one.canFault || other.canFault
    · rw [Stmt.no_faults (by exact risky), Stmt.no_faults (by exact risky)]
    · rw [Stmt.faults, Stmt.faults, chosen low.right.left, otherwise low.right.right,
        agree.eval same (by simpa [given, risky] using low.left)]

theorem matched_related {patterns : List Name} {tuple} (low : cut.Low (patterns.map .present)) :
    Option.Rel (cut.Agree (Flow.rows {} patterns)) (matched facts patterns tuple) (matched facts' patterns tuple) := by
  induction patterns generalizing tuple with
  | nil =>
    cases tuple
    · exact .some fun _ _ => rfl
    · exact .none
  | cons name patterns rest =>
    rcases tuple with _ | ⟨ordinal, tuple⟩
    · exact .none
    have row := (same name low.head).get ordinal
    have rest := rest (tuple := tuple) low.tail
    simp only [matched]
    generalize (facts name)[ordinal]?.join = value, (facts' name)[ordinal]?.join = value' at row
    generalize matched facts patterns tuple = older, matched facts' patterns tuple = older' at rest
    cases row with
    | none => exact .none
    | some row =>
      cases rest with
      | none => exact .none
      | some agree => exact .some (agree.push row)

end Cut

end Whip.Flow
