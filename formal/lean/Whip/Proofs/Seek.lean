import Whip.Promises
import Whip.Proofs.Basic
import Whip.Proofs.Hash

/-! A fact outside the probed bucket is in no ready tuple, so skipping it changes nothing. -/

namespace Whip

variable {program : Program} {state : State} {rule : Rule}

theorem eval_readsOnly {allowed : Nat → Bool} {facts facts' : List Fact}
    (agree : ∀ pattern, allowed pattern → facts[pattern]? = facts'[pattern]?) (expr : Expr)
    (reads : expr.readsOnly allowed) :
    eval {} program state { facts } expr = eval {} program state { facts := facts' } expr := by
  fun_induction Expr.readsOnly allowed expr <;> simp_all [eval]

/-- Both sides of the link have a value, and the two hash alike. -/
def Link.Agrees (link : Link) (program : Program) (state : State) (keys probes : List Fact) : Prop :=
  ∃ key probe, eval {} program state { facts := keys } link.key = .ok key ∧
    eval {} program state { facts := probes } link.probe = .ok probe ∧
    ∀ seed, hashValue {} seed key = hashValue {} seed probe

theorem equality_holds {scope : Scope} {left right : Expr}
    (held : holds {} program state scope (.compare .equal left right)) :
    ∃ first second, eval {} program state scope left = .ok first ∧
      eval {} program state scope right = .ok second ∧ equal first second := by
  simp only [holds, eval] at held
  cases first : eval {} program state scope left <;>
    cases second : eval {} program state scope right <;>
    simp_all [bind, Except.bind, isTrue, compareValues]

theorem link_agrees {chosen later : List Fact} {fact : Fact} {guard : Expr} {link : Link}
    (linked : linkOf chosen.length guard = some link)
    (held : holds {} program state { facts := chosen ++ fact :: later } guard) :
    link.Agrees program state (.replicate (chosen.length + 1) fact) chosen := by
  unfold linkOf at linked
  split at linked
  case h_2 => cases linked
  have ⟨keyReads, probeReads⟩ := Bool.and_eq_true_iff.mp (List.find?_some linked :)
  have ⟨left, right, leftValue, rightValue, same⟩ := equality_holds held
  have alike := equal_hash_all.1 left right same
  rw [Link.Agrees, eval_readsOnly (facts' := chosen ++ fact :: later) (by simp) _ keyReads,
    eval_readsOnly (facts' := chosen ++ fact :: later) (by grind) _ probeReads]
  have either := List.mem_of_find?_eq_some linked
  simp only [List.mem_cons, List.not_mem_nil, or_false] at either
  obtain rfl | rfl := either
  · exact ⟨left, right, leftValue, rightValue, alike⟩
  · exact ⟨right, left, rightValue, leftValue, fun seed => (alike seed).symm⟩

theorem digests_agree {keys probes : List Fact} {links : List Link}
    (agree : ∀ link ∈ links, link.Agrees program state keys probes) :
    ∃ wanted, digest {} program state keys (links.map (·.key)) = some wanted ∧
      digest {} program state probes (links.map (·.probe)) = some wanted := by
  induction links with
  | nil => exact ⟨0, rfl, rfl⟩
  | cons link rest hypothesis =>
    have ⟨⟨key, probe, keyValue, probeValue, alike⟩, others⟩ := List.forall_mem_cons.mp agree
    have ⟨seed, keyDigest, probeDigest⟩ := hypothesis others
    simp [digest, keyValue, probeValue, keyDigest, probeDigest, alike, Except.toOption]

/-- An index only narrows, and keeps every fact that is in a ready tuple. -/
theorem candidates_narrow (chosen : List Fact) (name : String) :
    ∃ keep : Fact → Bool,
      candidates {} program state rule chosen name = (state.factsNamed name).filter keep ∧
      ∀ fact later, isReady {} program state rule rule.guards (chosen ++ fact :: later) → keep fact := by
  let links := rule.guards.filterMap (linkOf chosen.length)
  let probe := digest {} program state chosen (links.map (·.probe))
  let key fact := digest {} program state (.replicate (chosen.length + 1) fact) (links.map (·.key))
  refine ⟨fun fact => probe.any (key fact == some ·), ?_, fun fact later ready => ?_⟩
  · show probe.elim [] (buildIndex {} key _) = _
    cases probe <;> simp [buildIndex_eq_filter]
  · have held := List.all_eq_true.mp (Bool.and_eq_true_iff.mp ready).2
    have ⟨wanted, keyDigest, probeDigest⟩ := digests_agree (links := links) fun link member =>
      have ⟨guard, member, linked⟩ := List.mem_filterMap.mp member
      link_agrees linked (held guard member)
    simp [probe, key, keyDigest, probeDigest]

theorem seek_eq_loops (patterns : List String) (chosen : List Fact) :
    seek {} program state rule chosen patterns =
      ((tuples state patterns).map (chosen ++ ·)).find? (isReady {} program state rule rule.guards) := by
  induction patterns generalizing chosen with
  | nil => simp [seek, tuples, guardsToTest]
  | cons name later hypothesis =>
    have ⟨keep, narrowed, complete⟩ := candidates_narrow (program := program) (state := state)
      (rule := rule) chosen name
    simp only [seek, hypothesis, narrowed]
    rw [findSome?_filter_of_none]
    · simp [tuples, List.map_flatMap, List.find?_flatMap, Function.comp_def, -List.find?_map]
    · intro fact tuple found
      obtain ⟨rest, _, rfl⟩ := List.mem_map.mp (List.mem_of_find?_eq_some found)
      exact complete fact rest (by simpa using List.find?_some found)

theorem seekFindsFirst : SeekFindsFirst {} := by
  intro program state rule
  simp [firstByIndex, firstByLoops, seek_eq_loops]

end Whip
