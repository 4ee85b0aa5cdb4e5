import Whip.Proofs.Check.Fits
import Whip.Proofs.Check.Typing

/-! An expression or an action has no fault of an operand or a type but those among its risks. -/

namespace Whip

variable {cert : Certificate} {rule : Rule} {state : State} {scope : Scope} {context : Context} {value : Value}

theorem Within.foldlM {α β : Type} {risks : List Risk} {invariant : β → Prop} {f : β → α → Except Fault β}
    {start : β} {items : List α} (initially : invariant start)
    (each : ∀ item ∈ items, ∀ total, invariant total →
      Within risks (f total item) ∧ ∀ next, f total item = .ok next → invariant next) :
    Within risks (items.foldlM f start) := by
  induction items generalizing start with
  | nil => exact .ok
  | cons first rest hypothesis =>
    have ⟨head, others⟩ := List.forall_mem_cons.mp each
    exact (head _ initially).1.andThen fun _ stepped => hypothesis ((head _ initially).2 _ stepped) others

theorem Fold.Total.within {values : Members} {fold : Fold} {total : Value}
    (sofar : fold.Total cert values total) (typed : Has cert value values.present) :
    Within (fold.risks {} values) (fold.add {} total value) := by
  have pair {works : Kind → Kind → Bool} {kind} (listed : kind ∈ (fold.terms values).kinds)
      (all : (fold.terms values).kinds.all fun kind => values.present.kinds.all (works kind)) :
        works kind value.kind :=
    List.all_eq_true.mp (List.all_eq_true.mp all _ listed) _ typed.kind
  have symmetric (left right : Kind) : left.ordersWith right = right.ordersWith left := by
    cases left <;> cases right <;> rfl
  cases fold
  case sum => exact arithmetic_needs.unless (pair sofar.kind)
  all_goals
    refine Within.map (order_needs.unless fun all => symmetric .. ▸ pair ?_ all)
    split
    · exact typed.later.kind
    · exact sofar.kind

theorem fit_within {given : Members} {type : Ty} (typed : Has cert value given) :
    Within (Risk.fit.unless (fits {} cert given (type.expand cert.program)))
    (fit {} cert.program value type) := by
  intro fault risk refused named
  cases sure : fits {} cert given (type.expand cert.program)
  · have : risk = .fit := by
      unfold fit at refused
      (repeat' split at refused) <;> cases refused <;> cases named
      rfl
    exact this ▸ .head _
  · cases fit_complete (typed.fits sure) refused
    cases named

theorem required_within {α : Type} {found : Option α} {isSure : Bool} (shown : isSure → found.isSome) :
    Within (Risk.operand.unless isSure) (required found) :=
  Needs.unless (by cases found <;> by_result) shown

mutual
theorem risksOf_sound {scope : Scope} {context : Context} (situated : Situated cert rule state scope context)
    (expr : Expr) :
    Within (risksOf {} cert rule context expr) (eval {} cert.program state scope expr) := by
  have typed {expr value} := typeOf_sound (value := value) situated expr
  cases shape : expr
  case fit operand type =>
    rw [risksOf]
    split
    next known =>
      have ⟨_, evaluated⟩ := (situated.holds.atoms _ (Context.knows_mem known)).fitted _ _ rfl
      exact evaluated ▸ Within.ok
    · rw [eval]
      exact (risksOf_sound situated operand).bind fun _ evaluated => fit_within (typed evaluated)
  all_goals rw [risksOf, eval]
  case constant | input | outcome | effect | count => exact .ok
  case fact => exact required_within (by simp [← situated.captured.patterns])
  case row => exact required_within (by simp [situated.depth])
  case field owner _ => exact (risksOf_sound situated owner).map
  case index map key =>
    exact (risksOf_sound situated map).bind fun _ first => (risksOf_sound situated key).bind fun _ second =>
      indexInto_within (typed first) (typed second)
  case array items => exact (risksOfItems_sound situated items).1.map
  case template items => exact (risksOfItems_sound situated items).2 _
  case object fields => exact (risksOfFields_sound situated fields).map
  case not operand =>
    exact (risksOf_sound situated operand).bind fun _ evaluated => ((typed evaluated).needs truthOf_needs).map
  case and operands | or operands => exact risksUntil_sound situated operands
  case arithmetic left right =>
    exact (risksOf_sound situated left).bind fun _ first => (risksOf_sound situated right).bind fun _ second =>
      (typed first).needWith (typed second) arithmetic_needs
  case compare left right =>
    exact (risksOf_sound situated left).bind fun _ first => (risksOf_sound situated right).bind fun _ second =>
      (typed first).needWith (typed second) compare_needs
  case within item collection =>
    exact (risksOf_sound situated item).bind fun _ _ =>
      (risksOf_sound situated collection).bind fun _ evaluated =>
      (typed evaluated).needs isWithin_needs
  case length operand =>
    exact (risksOf_sound situated operand).bind fun _ evaluated => (typed evaluated).needs lengthOf_needs
  case round operand =>
    exact (risksOf_sound situated operand).bind fun _ evaluated => (typed evaluated).needs rounded_needs
  case available agent =>
    exact (risksOf_sound situated agent).bind fun _ evaluated => (agentNamed_within (typed evaluated)).map
  case aggregate fold source filter each =>
    refine Within.foldlM
      (invariant := fold.Total cert (typeOf {} cert rule (context.forRows {} cert source filter) each))
      (.start _) fun row listed total sofar => ?_
    have inside := situated.forRows listed
    refine ⟨(risksOf_sound inside each).bind fun _ evaluated => ?_, fun _ stepped => ?_⟩
    · split
      · exact .ok
      · exact sofar.within ((typeOf_sound inside each evaluated).present (mt Value.isNull_iff.mpr ‹_›))
    · have ⟨_, evaluated, stepped⟩ := bind_eq_ok.mp stepped
      exact sofar.step (typeOf_sound inside each evaluated) stepped
termination_by sizeOf expr

theorem risksOfItems_sound {scope : Scope} {context : Context}
    (situated : Situated cert rule state scope context) (items : List Expr) :
    Within (risksOfItems {} cert rule context items) (evalItems {} cert.program state scope items) ∧
    ∀ text, Within (risksOfItems {} cert rule context items)
    (evalTemplate {} cert.program state scope text items) := by
  rcases shape : items with _ | ⟨item, rest⟩
  · exact ⟨.ok, fun _ => .ok⟩
  have first := risksOf_sound situated item
  have others := risksOfItems_sound situated rest
  refine ⟨first.bind fun _ _ => others.1.map, fun _ => first.bind fun _ _ => ?_⟩
  dsimp only
  split
  · rintro _ _ ⟨⟩ ⟨⟩
  · exact others.2 _
termination_by sizeOf items

theorem risksOfFields_sound {scope : Scope} {context : Context}
    (situated : Situated cert rule state scope context) (fields : List (String × Expr)) :
    Within (risksOfFields {} cert rule context fields) (evalFields {} cert.program state scope fields) := by
  rcases shape : fields with _ | ⟨⟨name, each⟩, rest⟩
  · exact .ok
  · exact (risksOf_sound situated each).bind fun _ _ => (risksOfFields_sound situated rest).map
termination_by sizeOf fields
decreasing_by all_goals (subst shape; decreasing_tactic)

theorem risksUntil_sound {scope : Scope} {context : Context} {deciding : Bool}
    (situated : Situated cert rule state scope context) (operands : List Expr) :
    Within (risksUntil {} cert rule context deciding operands)
    (evalUntil {} cert.program state scope deciding operands) := by
  rcases shape : operands with _ | ⟨operand, rest⟩
  · exact .ok
  refine (risksOf_sound situated operand).bind fun _ evaluated =>
    ((typeOf_sound situated operand evaluated).needs truthOf_needs).bind fun truth found => ?_
  cases truthOf_eq_ok.mp found
  cases deciding <;> cases truth <;> try exact .ok
  · exact risksUntil_sound (situated.assume (when_sound _ evaluated)) rest
  · exact risksUntil_sound (situated.assume (whenNot_sound (by simp [evaluated]))) rest
termination_by sizeOf operands
end

theorem limited_within {risks : List Risk} : Within risks (limited value) := by
  unfold limited
  split
  · exact .ok
  · rintro _ _ ⟨⟩ ⟨⟩

theorem Situated.act (situated : Situated cert rule state scope context) {keyOf now draft} (action : Action) :
    Within (action.risks {} cert rule context)
    (Kernel.act ⟨{}, cert.program, keyOf⟩ state scope now draft action) := by
  cases action
  case consume | cancel => exact .ok
  case record | terminal => exact (risksOf_sound situated _).map
  case resolve => exact ((risksOf_sound situated _).andThen fun _ _ => limited_within).map
  case request request =>
    have target : Within (request.target.risks {} cert rule context)
        (Kernel.targetOf ⟨{}, cert.program, keyOf⟩ state scope request.target) := by
      cases request.target <;> try exact .ok
      exact (risksOf_sound situated _).bind fun _ evaluated =>
        (agentNamed_within (typeOf_sound situated _ evaluated)).map
    have due : Within (dueRisks {} cert rule context request.due)
        (Kernel.dueOf ⟨{}, cert.program, keyOf⟩ state scope now request.due) := by
      cases request.due <;> try exact .ok
      exact (risksOf_sound situated _).bind fun value evaluated =>
        ((typeOf_sound situated _ evaluated).needs (by cases value <;> by_result)).map
    exact Within.map <| target.bind fun _ _ => (risksOf_sound situated _).bind fun _ _ =>
      limited_within.andThen fun _ _ => due.map

end Whip
