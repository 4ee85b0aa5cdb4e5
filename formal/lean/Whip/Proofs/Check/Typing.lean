import Whip.Proofs.Check.Expand
import Whip.Proofs.Check.Lasting
import Whip.Proofs.Check.Operators
import Whip.Proofs.Faithful

/-! An expression that has a value has one of its type, by induction on the expression. -/

namespace Whip

structure Effect.IsTyped (cert : Certificate) (rule : Rule) (effect : Effect) : Prop where
  outcome : ∀ outcome, effect.outcome? = some outcome →
    Has cert outcome.value (aliasType cert rule effect.request.site outcome.status)
  notices : ∀ name value, effect.notices.lookup name = some value →
    Has cert value (noticeType cert rule name effect.request.site)

/-- The facts and outcomes that a firing of the rule has captured have their types. -/
structure Scope.IsTyped (cert : Certificate) (rule : Rule) (scope : Scope) : Prop where
  patterns : scope.facts.map (·.name) = rule.patterns
  facts : ∀ fact ∈ scope.facts, Is cert fact.value (cert.program.factType fact.name)
  outcomes : ∀ block outcome, scope.outcomes.lookup block = some outcome →
    Has cert (.ofFields outcome.fields) ((rule.awaits.lookup block).elim [] (outcomeType cert rule ·.1))

/-- All that an expression can read is as the context says. -/
structure Situated (cert : Certificate) (rule : Rule) (state : State) (scope : Scope) (context : Context) :
  Prop where
  wellFormed : cert.program.IsWellFormed
  input : Is cert state.input (.class .inputs)
  live : ∀ fact ∈ state.facts, Is cert fact.value (cert.program.factType fact.name)
  effects : ∀ effect ∈ state.effects, scope.firing = some effect.firing → effect.IsTyped cert rule
  captured : scope.IsTyped cert rule
  holds : context.Holds cert.program state scope
  depth : scope.rows.length = context.rows.length
  rows : ∀ (level : Nat) row type, scope.rows[level]? = some row → context.rows[level]? = some type →
    Has cert row type

variable {cert : Certificate} {rule : Rule} {state : State} {scope : Scope} {context : Context} {value : Value}

theorem Situated.assume {atoms : List Atom} (situated : Situated cert rule state scope context)
    (hold : AllHold cert.program state scope atoms) : Situated cert rule state scope (context.assume atoms) :=
  { situated with holds := situated.holds.assume hold }

theorem Situated.row {source : Source} (situated : Situated cert rule state scope context)
    (listed : value ∈ rowsOf cert.program state source) : Is cert value (cert.program.rowType source) := by
  have optional {α} (given : Option α) (text : α → String) :
      Has cert (given.elim .null fun it => .string (text it)) [.null, .string] := by
    cases given
    · exact Is.null.first
    · exact Is.string.has.later
  cases source <;> obtain ⟨found, among, rfl⟩ := List.mem_map.mp listed
  · have ⟨live, named⟩ := List.mem_filter.mp among
    exact beq_iff_eq.mp named ▸ situated.live _ live
  · refine FieldsHave.record ?_
    each_field <;> exact optional _ _

theorem Situated.forRows {source : Source} {filter : Expr} {row : Value}
    (situated : Situated cert rule state scope context)
    (listed : row ∈ (rowsOf cert.program state source).filter fun row =>
      isTrue (eval {} cert.program state (scope.withRow row) filter)) :
    Situated cert rule state (scope.withRow row) (context.forRows {} cert source filter) := by
  have ⟨listed, passes⟩ := List.mem_filter.mp listed
  have kept := situated.holds.lasts situated.depth state (scope.withRow row)
    ⟨rfl, rfl, List.prefix_append .., fun _ _ => id, fun _ _ => rfl⟩
  refine .assume ⟨situated.wellFormed, situated.input, situated.live, situated.effects,
    { situated.captured with },
    { kept with }, by simp [Scope.withRow, situated.depth], fun level _ _ found typed => ?_⟩
    (when_sound _ (isTrue_iff.mp passes))
  simp only [Scope.withRow, List.getElem?_append, situated.depth] at found typed
  split at found
  · exact situated.rows _ _ _ found (by simpa [*] using typed)
  · rw [if_neg ‹_›] at typed
    cases List.mem_singleton.mp (List.mem_of_getElem? found)
    cases List.mem_singleton.mp (List.mem_of_getElem? typed)
    exact (situated.row listed).has

theorem Settled.mem_all (status : Settled) : status ∈ Settled.all := by cases status <;> decide

theorem Outcome.fields_have {outcome : Outcome} {type : Members} (typed : Has cert outcome.value type) :
    FieldsHave cert outcome.fields (outcome.status.fields type) := by
  each_field
  exact typed

theorem usageIn_typed (notices : List (String × Value)) : Has cert (usageIn notices) usageType := by
  simp only [usageIn]
  split
  · exact Is.null.first
  · exact (FieldsHave.record (by each_field)).has.later

theorem Situated.effect (situated : Situated cert rule state scope context) (sites : List Nat) :
    Has cert ((scope.effect? state sites).elim .null (·.view)) (effectType cert rule sites) := by
  cases found : scope.effect? state sites
  · exact Is.null.first
  next effect =>
    obtain ⟨_, firing, found⟩ := Option.bind_eq_some_iff.mp found
    obtain ⟨member, rfl, site⟩ := State.effectAt_mem found
    simp only [Option.elim, Effect.view]
    split
    · exact (FieldsHave.record (by each_field)).first.later
    next outcome settled =>
      have typed := Has.among (f := (aliasType cert rule · outcome.status))
        ((situated.effects _ member firing).outcome _ settled) site
      exact .later <| .later ⟨List.mem_map_of_mem outcome.status.mem_all,
        ((Outcome.fields_have typed).append (.cons (usageIn_typed _) .nil)).record⟩

theorem fieldType_sound {owner : Expr} {type : Members} (hold : AllHold cert.program state scope context.atoms)
    (evaluated : eval {} cert.program state scope owner = .ok value) (typed : Has cert value type)
    (name : String) :
    Has cert (value.field name) (fieldType {} cert context owner type name) :=
  Has.distinct <| typed.flatMap fun _ member => member.fieldGiven name fun ⟨tested, _⟩ sure =>
    (hold.narrow (eval_field evaluated tested) (typed.field tested)).text (by simpa using sure)

/-- The key of a choice is the text of a comparison's truth. -/
theorem choice_key {map key test : Expr} (choice : choiceOf map key = some test)
    (evaluated : eval {} cert.program state scope key = .ok value) :
    value = .string "true" ∧ eval {} cert.program state scope test = .ok (.bool true) ∨ value =
      .string "false" := by
  unfold choiceOf at choice
  split at choice <;> try contradiction
  obtain ⟨_, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp choice
  rw [eval, evalTemplate] at evaluated
  have ⟨_, compared, joined⟩ := bind_eq_ok.mp evaluated
  have operands := compared
  simp only [eval, bind_eq_ok] at operands
  obtain ⟨_, _, _, _, verdict⟩ := operands
  obtain ⟨truth, rfl⟩ := compare_bool verdict
  dsimp only at joined
  split at joined <;> cases joined
  cases truth
  · exact .inr rfl
  · exact .inl ⟨rfl, compared⟩

theorem evalTemplate_string {program : Program} {parts : List Expr} {text : String}
    (evaluated : evalTemplate {} program state scope text parts = .ok value) : Is cert value .string := by
  induction parts generalizing text with
  | nil => cases evaluated; exact .string
  | cons _ _ hypothesis =>
    have ⟨_, _, joined⟩ := bind_eq_ok.mp evaluated
    dsimp only at joined
    split at joined
    · cases joined
    · exact hypothesis joined

theorem evalUntil_bool {program : Program} {operands : List Expr} {deciding : Bool}
    (evaluated : evalUntil {} program state scope deciding operands = .ok value) : Is cert value .bool := by
  induction operands with
  | nil => cases evaluated; exact .bool
  | cons _ _ hypothesis =>
    simp only [evalUntil, bind_eq_ok] at evaluated
    obtain ⟨_, _, _, _, decided⟩ := evaluated
    split at decided
    · cases decided; exact .bool
    · exact hypothesis decided

/-- What an aggregate has so far. -/
structure Fold.Total (cert : Certificate) (values : Members) (fold : Fold) (total : Value) : Prop where
  typed : Has cert total (fold.type values)
  kind : total.kind ∈ (fold.terms values).kinds

theorem Fold.Total.start {values : Members} : ∀ fold : Fold, fold.Total cert values fold.start
  | .sum zero => ⟨zero.is_member.first, (zero.is_member (cert := cert)).first.kind⟩
  | .min | .max => ⟨Is.null.first, (Is.null (cert := cert)).first.kind⟩

theorem sum_kind {total next : Value} (added : arithmetic .add total next = .ok value) :
    (value.kind = total.kind ∨ value.kind = next.kind) ∧ ∃ member, value.kind.quantity? = some member ∧
      Is cert value member := by
  cases total <;> cases next <;> try contradiction
  all_goals
    simp only [arithmetic, onInts, onDoubles, checkedInt, checkedFloat, checkedDuration] at added
    split at added <;> cases added
    exact ⟨by simp [Value.kind], _, rfl, by constructor⟩

theorem Fold.Total.add {values : Members} {fold : Fold} {total next : Value}
    (sofar : fold.Total cert values total) (typed : Has cert next values.present)
    (added : fold.add {} total next = .ok value) :
    fold.Total cert values value := by
  cases fold
  case sum zero =>
    have ⟨either, _, quantity, member⟩ := sum_kind (cert := cert) added
    have kind : value.kind ∈ ((Fold.sum zero).terms values).kinds := by
      obtain same | same := either
      · exact same ▸ sofar.kind
      · exact same ▸ typed.later.kind
    exact ⟨.later ⟨List.mem_filterMap.mpr ⟨_, kind, quantity⟩, member⟩, kind⟩
  all_goals
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp added
    split
    · exact ⟨typed.later, typed.later.kind⟩
    · exact sofar

theorem Fold.Total.step {values : Members} {fold : Fold} {total next : Value}
    (sofar : fold.Total cert values total) (typed : Has cert next values)
    (stepped : (if next.isNull then pure total else fold.add {} total next) = .ok value) :
    fold.Total cert values value := by
  split at stepped
  · exact Except.ok.inj stepped ▸ sofar
  · exact sofar.add (typed.present (mt Value.isNull_iff.mpr ‹_›)) stepped

theorem operatorType_sound {op : ArithmeticOp} {left right : Value} {lefts rights : Members}
    (first : Has cert left lefts) (second : Has cert right rights)
    (computed : arithmetic op left right = .ok value) :
    Has cert value (arithmeticType {} op lefts rights) := by
  have ⟨member, found, typed⟩ := arithmetic_member (cert := cert) computed
  unfold arithmeticType
  split
  next remainder =>
    obtain rfl : member = .int := by
      revert found
      cases remainder
      cases left.kind <;> cases right.kind <;> rintro ⟨⟩
      rfl
    exact typed.has
  · exact .right <|
      .distinct ⟨List.mem_flatMap.mpr ⟨_, first.kind, List.mem_filterMap.mpr ⟨_, second.kind, found⟩⟩, typed⟩

mutual
theorem typeOf_sound {scope : Scope} {context : Context} {value : Value}
    (situated : Situated cert rule state scope context) (expr : Expr)
    (evaluated : eval {} cert.program state scope expr = .ok value) :
    Has cert value (typeOf {} cert rule context expr) := by
  rw [typeOf.eq_def]
  refine situated.holds.atoms.narrow evaluated ?_
  cases shape : expr <;> simp only [shape, eval, bind_eq_ok] at evaluated <;> dsimp only
  case constant => exact Except.ok.inj evaluated ▸ (Value.is_member _).has
  case fact pattern =>
    rw [← situated.captured.patterns, List.getElem?_map]
    cases found : scope.facts[pattern]? <;> rw [found] at evaluated <;> cases evaluated
    exact (situated.captured.facts _ (List.mem_of_getElem? found)).has
  case row level =>
    cases found : scope.rows[level]? <;> rw [found] at evaluated <;> cases evaluated
    cases typed : context.rows[level]?
    · exact Is.json.has
    · exact situated.rows _ _ _ found typed
  case input => exact Except.ok.inj evaluated ▸ situated.input.field _
  case outcome block =>
    cases evaluated
    split
    next readable =>
      have ⟨_, found⟩ :=
        Option.isSome_iff_exists.mp (situated.holds.readable _ (List.contains_iff_mem.mp readable))
      simpa only [Scope.outcome, found, Option.elim_some] using situated.captured.outcomes _ _ found
    · exact Is.json.has
  case effect => exact Except.ok.inj evaluated ▸ situated.effect _
  case field owner _ =>
    obtain ⟨_, evaluated, ⟨⟩⟩ := evaluated
    exact fieldType_sound situated.holds.atoms evaluated (typeOf_sound situated owner evaluated) _
  case index map key =>
    obtain ⟨_, evaluated, _, keyed, found⟩ := evaluated
    have typed := typeOf_sound situated map evaluated
    split
    next choice =>
      obtain ⟨rfl, held⟩ | rfl := choice_key choice keyed <;> obtain ⟨_, ⟨⟩⟩ | ⟨_, ⟨⟩, rfl⟩ :=
        indexInto_field found
      · exact ((typeOf_sound (situated.assume (when_sound _ held)) map evaluated).field _).left
      · exact (typed.field _).right
    · refine Has.optional fun present => ?_
      obtain ⟨absent, _⟩ | ⟨_, _, rfl⟩ := indexInto_field found
      · exact absurd absent present
      · exact (typed.flatMap fun _ typed => typed.entries present).distinct
  case array items =>
    obtain ⟨_, evaluated, ⟨⟩⟩ := evaluated
    exact (Is.array (typeOfItems_sound situated items evaluated)).has
  case object fields =>
    obtain ⟨_, evaluated, ⟨⟩⟩ := evaluated
    exact (typesOfFields_sound situated fields evaluated).record.has
  case template => exact (evalTemplate_string evaluated).has
  case and | or => exact (evalUntil_bool evaluated).has
  case not =>
    obtain ⟨_, _, _, _, ⟨⟩⟩ := evaluated
    exact Is.bool.has
  case arithmetic left right =>
    obtain ⟨_, first, _, second, computed⟩ := evaluated
    exact operatorType_sound (typeOf_sound situated left first) (typeOf_sound situated right second) computed
  case compare =>
    obtain ⟨_, _, _, _, compared⟩ := evaluated
    obtain ⟨_, rfl⟩ := compare_bool compared
    exact Is.bool.has
  case within =>
    obtain ⟨_, _, collection, _, found⟩ := evaluated
    cases collection <;> cases found <;> exact Is.bool.has
  case length =>
    obtain ⟨operand, _, found⟩ := evaluated
    cases operand <;> cases found <;> exact Is.int.has
  case count => exact Except.ok.inj evaluated ▸ Is.int.has
  case aggregate fold _ _ each =>
    refine (foldlM_keeps (invariant := fold.Total cert _) evaluated (.start _) fun _ _ _ listed sofar stepped =>
      ?_).typed
    have ⟨_, evaluated, stepped⟩ := bind_eq_ok.mp stepped
    exact sofar.step (typeOf_sound (situated.forRows listed) each evaluated) stepped
  case round rounding _ =>
    obtain ⟨operand, _, found⟩ := evaluated
    have gives := found ▸ rounded_gives (cert := cert) rounding operand
    split at gives
    · exact Is.has gives
    · cases gives
  case available =>
    obtain ⟨_, _, found⟩ := evaluated
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp found
    exact Is.bool.has
  case fit =>
    obtain ⟨_, _, fits⟩ := evaluated
    exact (fitSoundness _ _ _ _ situated.wellFormed fits).expand situated.wellFormed
termination_by sizeOf expr

theorem typeOfItems_sound {scope : Scope} {context : Context} {values : List Value}
    (situated : Situated cert rule state scope context) (items : List Expr)
    (evaluated : evalItems {} cert.program state scope items = .ok values) :
    ∀ value ∈ values, Has cert value (typeOfItems {} cert rule context items) := by
  rcases shape : items with _ | ⟨item, rest⟩ <;> simp only [shape, evalItems, bind_eq_ok] at evaluated
  · cases evaluated
    exact nofun
  obtain ⟨_, first, _, others, ⟨⟩⟩ := evaluated
  rw [typeOfItems]
  exact List.forall_mem_cons.mpr ⟨(typeOf_sound situated item first).left,
    fun _ listed => (typeOfItems_sound situated rest others _ listed).right⟩
termination_by sizeOf items

theorem typesOfFields_sound {scope : Scope} {context : Context} {values : List (String × Value)}
    (situated : Situated cert rule state scope context) (fields : List (String × Expr))
    (evaluated : evalFields {} cert.program state scope fields = .ok values) :
    FieldsHave cert values (typesOfFields {} cert rule context fields) := by
  rcases shape : fields with _ | ⟨⟨name, each⟩, rest⟩ <;> simp only [shape, evalFields, bind_eq_ok] at evaluated
  · cases evaluated
    exact .nil
  obtain ⟨_, first, _, others, ⟨⟩⟩ := evaluated
  exact .cons (typeOf_sound situated each first) (typesOfFields_sound situated rest others)
termination_by sizeOf fields
decreasing_by all_goals (simp only [shape]; decreasing_tactic)
end

end Whip
