import Whip.Flow.Proofs.Lattice

/-! An accepted program's graph falls into a low side, with no edge into it, and a high side. -/

namespace Whip.Flow

/-- All that the proof about runs needs to know of the checker. -/
structure Cut where
  observer : Observer
  program : Program
  low : Node → Prop
  closed : ∀ edge ∈ graph {} observer.policy program, low edge.2 → low edge.1
  source : ∀ {handle}, handle.isProvider = false → low (.source handle) → observer.knows handle
  sink : ∀ {handle}, observer.sees handle → low (.sink handle)

theorem mem_sources {edges : List Edge} {node handle} :
    handle ∈ sources (closure edges) node ↔ Leads edges (.source handle) node := by
  rw [sources, List.mem_filterMap, ← mem_before_closure]
  refine ⟨fun ⟨origin, member, isSource⟩ => ?_, fun member => ⟨_, member, rfl⟩⟩
  cases origin <;> cases isSource
  exact member

variable {observer : Observer} {program : Program} {walk : Walk}

theorem Walk.mem_edges {edges : List Edge} {drawn} :
    drawn ∈ walk.edges edges ↔ ∃ edge ∈ edges, (edge.1.on walk, edge.2.on walk) = drawn :=
  List.mem_eraseDups.trans List.mem_map

theorem rule_of_sink {origin sink} (member : (origin, .sink sink) ∈ walk.edges (graph {} observer.policy program)) :
    ∃ it ∈ program.rules.zipIdx, (origin, .sink sink) ∈ walk.edges (it.1.edges {}) := by
  have ⟨edge, member, drawn⟩ := Walk.mem_edges.mp member
  rw [graph, List.mem_append, List.mem_flatMap, List.mem_flatMap] at member
  rcases member with ⟨cls, _, member⟩ | ⟨rule, isRule, member⟩
  · simp [classEdges, given] at member
    rcases member with rfl | ⟨_, rfl⟩ <;> cases drawn
  · have ⟨position, found⟩ := List.getElem?_of_mem isRule
    exact ⟨(rule, position), List.mem_zipIdx_iff_getElem?.mpr found, Walk.mem_edges.mpr ⟨edge, member, drawn⟩⟩

theorem knows_of_sees {source sink} (accepted : accepts {} observer.policy program observer.axis)
    (followed : walk.follows source)
    (path : Leads (walk.edges (graph {} observer.policy program)) (.source source) (.sink sink))
    (seen : observer.sees sink) : observer.knows source := by
  obtain _ | ⟨path, edge⟩ := path
  have ⟨it, isRule, edge⟩ := rule_of_sink edge
  suffices permitted : observer.policy.permits {} observer.axis source sink by
    refine flowsOn_trans ?_ seen
    revert permitted
    cases observer.axis <;> exact id
  refine Decidable.byContradiction fun denied => ?_
  refine of_decide_eq_true (List.all_eq_true.mp accepted ⟨observer.axis, it.2, source, sink⟩ ?_) rfl
  refine List.mem_flatMap.mpr ⟨walk, by cases walk <;> simp, ?_⟩
  refine List.mem_flatMap.mpr ⟨it, isRule, List.mem_flatMap.mpr ⟨_, edge, ?_⟩⟩
  refine List.mem_flatMap.mpr ⟨source, List.mem_filter.mpr ⟨mem_sources.mpr path, followed⟩, ?_⟩
  refine List.mem_map.mpr ⟨observer.axis, List.mem_filter.mpr ⟨?_, by simpa using denied⟩, rfl⟩
  cases observer.axis <;> decide

/-- A node is low when the observer knows every source that leads to it on that walk. -/
def Cut.of (walk : Walk) (accepted : accepts {} observer.policy program observer.axis) : Cut where
  observer := observer
  program := program
  low node := ∀ handle, walk.follows handle →
    Leads (walk.edges (graph {} observer.policy program)) (.source handle) (node.on walk) → observer.knows handle
  closed edge member low handle followed path := low handle followed (path.step (Walk.mem_edges.mpr ⟨edge, member, rfl⟩))
  source isData low := low _ (by cases walk <;> simp [Walk.follows, isData]) (.refl _)
  sink seen _ followed path := knows_of_sees accepted followed path seen

namespace Cut

variable (cut : Cut)

/-- No edge goes from high to low. -/
def Respects (edges : List Edge) : Prop := ∀ edge ∈ edges, cut.low edge.2 → cut.low edge.1

def Low (nodes : List Node) : Prop := ∀ node ∈ nodes, cut.low node

variable {cut}

theorem Respects.left {one other} (both : cut.Respects (one ++ other)) : cut.Respects one :=
  (List.forall_mem_append.mp both).1

theorem Respects.right {one other} (both : cut.Respects (one ++ other)) : cut.Respects other :=
  (List.forall_mem_append.mp both).2

theorem Respects.into {origins target} (respects : cut.Respects (into origins target)) (low : cut.low target) :
    cut.Low origins :=
  fun _ member => respects _ (List.mem_map_of_mem member) low

theorem Low.left {one other} (both : cut.Low (one ++ other)) : cut.Low one := (List.forall_mem_append.mp both).1

theorem Low.right {one other} (both : cut.Low (one ++ other)) : cut.Low other := (List.forall_mem_append.mp both).2

theorem Low.append {one other} (left : cut.Low one) (right : cut.Low other) : cut.Low (one ++ other) :=
  List.forall_mem_append.mpr ⟨left, right⟩

theorem Low.head {node nodes} (low : cut.Low (node :: nodes)) : cut.low node := low _ (.head _)

theorem Low.tail {node nodes} (low : cut.Low (node :: nodes)) : cut.Low nodes := (List.forall_mem_cons.mp low).2

/-- Whoever learns from a resource also sees all that goes into it. -/
theorem low_target {resource : Resource} (low : cut.low resource.origin) : cut.low resource.target :=
  match resource with
  | .store _ | .sharedCounter _ => cut.sink (cut.source rfl low)
  | .privateCounter _ => low

theorem respects_inputs {cls} (isInput : cls ∈ cut.program.inputs) :
    cut.Respects (classEdges {} cut.observer.policy cut.program cls) :=
  fun edge member => Respects.left cut.closed edge (List.mem_flatMap.mpr ⟨cls, List.mem_append_left _ isInput, member⟩)

end Cut

end Whip.Flow
