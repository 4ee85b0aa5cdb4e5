import Whip.Flow.Proofs.Lattice

/-! An accepted program's graph falls into a low side, with no edge into it, and a high side. -/

namespace Whip.Flow

/-- All that the proof about runs needs to know of the checker. -/
structure Cut where
  observer : Observer
  program : Program
  low : Node → Prop
  closed : ∀ {position : Nat} {rule : Rule}, program[position]? = some rule →
    ∀ edge ∈ rule.edges {} position, low edge.2 → low edge.1
  source : ∀ {handle}, low (.source handle) → observer.knows handle
  sink : ∀ {handle}, observer.sees handle → low (.sink handle)
  gone : ∀ {name}, low (.name name) → low (.gone name)
  labelled : ∀ {cls}, low (.name (.cls cls)) → observer.policy.labels (.fact cls) → observer.knows (.fact cls)

theorem mem_sources {edges : List Edge} {node handle} :
    handle ∈ sources (closure edges) node ↔ Leads edges (.source handle) node := by
  rw [sources, List.mem_filterMap, ← mem_before_closure]
  refine ⟨fun ⟨origin, member, isSource⟩ => ?_, fun member => ⟨_, member, rfl⟩⟩
  cases origin <;> cases isSource
  exact member

variable {observer : Observer} {program : Program}

theorem rule_of_sink {origin sink} (member : (origin, .sink sink) ∈ graph {} observer.policy program) :
    ∃ it ∈ program.zipIdx, (origin, .sink sink) ∈ it.1.edges {} it.2 := by
  rcases List.mem_append.mp member with labelled | ruled
  · have ⟨grant, _, isEdge⟩ := List.mem_filterMap.mp labelled
    split at isEdge <;> cases isEdge
  · exact List.mem_flatMap.mp ruled

theorem knows_of_sees {source sink} (accepted : accepts {} observer.policy program observer.axis)
    (path : Leads (graph {} observer.policy program) (.source source) (.sink sink))
    (seen : observer.sees sink) : observer.knows source := by
  obtain _ | ⟨path, edge⟩ := path
  have ⟨it, isRule, edge⟩ := rule_of_sink edge
  suffices permitted : observer.policy.permits {} observer.axis source sink by
    refine flowsOn_trans ?_ seen
    revert permitted
    cases observer.axis <;> exact id
  refine Decidable.byContradiction fun denied => ?_
  refine of_decide_eq_true (List.all_eq_true.mp accepted ⟨observer.axis, it.2, source, sink⟩ ?_) rfl
  refine List.mem_flatMap.mpr ⟨it, isRule, List.mem_flatMap.mpr ⟨_, edge, ?_⟩⟩
  refine List.mem_flatMap.mpr ⟨source, mem_sources.mpr path, List.mem_map.mpr ⟨observer.axis, ?_, rfl⟩⟩
  exact List.mem_filter.mpr ⟨by cases observer.axis <;> decide, by simpa using denied⟩

/-- A node is low when the observer knows every source that leads to it. -/
def Cut.of (accepted : accepts {} observer.policy program observer.axis)
    (harmless : observer.doneIsHarmless program) : Cut where
  observer := observer
  program := program
  low node := ∀ handle, Leads (graph {} observer.policy program) (.source handle) node → observer.knows handle
  closed {position rule} found _ member low handle path := low handle <| path.step <| List.mem_append_right _ <|
    List.mem_flatMap.mpr ⟨(rule, position), List.mem_zipIdx_iff_getElem?.mpr found, member⟩
  source low := low _ (.refl _)
  sink seen _ path := knows_of_sees accepted path seen
  gone low handle path := by
    obtain _ | ⟨path, edge⟩ := path
    have := List.all_eq_true.mp (List.all_eq_true.mp harmless _ edge) handle (mem_sources.mpr path)
    exact (Bool.or_eq_true_iff.mp this).elim id fun inReach => low _ (mem_sources.mp (of_decide_eq_true inReach))
  labelled low labelled := by
    have ⟨grant, member, names⟩ := List.any_eq_true.mp labelled
    refine low _ (.step (.refl _) (List.mem_append_left _ (List.mem_filterMap.mpr ⟨grant, member, ?_⟩)))
    rw [of_decide_eq_true names]

namespace Cut

variable (cut : Cut)

/-- No edge goes from high to low. -/
def Respects (edges : List Edge) : Prop := ∀ edge ∈ edges, cut.low edge.2 → cut.low edge.1

/-- The observer knows the outputs of all these providers. -/
def Clean (providers : List Nat) : Prop := ∀ provider ∈ providers, cut.observer.knows (.provider provider)

/-- Both runs come to a place in this context, or neither does. -/
def InStep (rule : Nat) (context : Context) : Prop := cut.low (.rule rule) ∧ cut.Clean context.selectors

variable {cut} {one other : List Edge} {rule : Nat} {context : Context}

theorem Respects.left (both : cut.Respects (one ++ other)) : cut.Respects one := (List.forall_mem_append.mp both).1

theorem Respects.right (both : cut.Respects (one ++ other)) : cut.Respects other := (List.forall_mem_append.mp both).2

theorem clean_append {one other} : cut.Clean (one ++ other) ↔ cut.Clean one ∧ cut.Clean other := List.forall_mem_append

theorem Respects.reads {names} (respects : cut.Respects (reading rule names)) (low : cut.low (.rule rule)) :
    ∀ name ∈ names, cut.low (.name name) :=
  fun _ member => respects _ (List.mem_map_of_mem member) low

theorem Respects.writes {payload target} (respects : cut.Respects (into {} rule context payload target))
    (low : cut.low target) : cut.InStep rule context ∧ cut.Clean payload :=
  have clean := clean_append.mp fun _ member => cut.source (respects _ (.tail _ (List.mem_map_of_mem member)) low)
  ⟨⟨respects _ (.head _) low, clean.1⟩, clean.2⟩

theorem InStep.outer {stmt part} (inner : cut.InStep rule (context.inside {} stmt part)) : cut.InStep rule context := by
  unfold Context.inside at inner
  split at inner
  · exact ⟨inner.1, (clean_append.mp inner.2).2⟩
  all_goals exact inner

end Cut

def Stmt.contextAt (body : Stmt) : Site → Context
  | [] => {}
  | part :: site => (body.contextAt site).inside {} ((body.at site).getD .skip) part

theorem contextAt_cons {body stmt : Stmt} {site} (found : body.at site = some stmt) (part) :
    body.contextAt (part :: site) = (body.contextAt site).inside {} stmt part := by
  rw [Stmt.contextAt, found]
  rfl

theorem at_cons {body stmt : Stmt} {site} (found : body.at site = some stmt) (part) :
    body.at (part :: site) = stmt.part part := by
  rw [Stmt.at, found]
  rfl

theorem Cut.respects_at {cut : Cut} {position : Nat} {rule : Rule} {site : Site} {stmt : Stmt}
    (isRule : cut.program[position]? = some rule)
    (found : rule.body.at site = some stmt) : cut.Respects (stmt.edges {} position (rule.body.contextAt site)) := by
  induction site generalizing stmt with
  | nil =>
    cases found
    exact Respects.right (cut.closed isRule)
  | cons part site around =>
    have ⟨outer, isOuter, isPart⟩ := Option.bind_eq_some_iff.mp found
    have respects := around isOuter
    rw [contextAt_cons isOuter]
    cases outer <;> cases part <;> cases isPart
    · exact respects.left
    · exact respects.right
    · exact respects.right.left
    · exact respects.right.right
    · exact respects.right.left
    · exact respects.right.right

end Whip.Flow
