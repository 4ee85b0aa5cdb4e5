import Whip.Proofs.Check.Lasting
import Whip.Spec.Check.Program
import Whip.Spec.Commit
import Whip.Spec.HasType
import Whip.Spec.Trigger

/-! Each statement that a block reaches has a place, whose context holds; and what acceptance gives. -/

namespace Whip

variable {cert : Certificate} {rule : Rule} {program : Program} {state : State} {scope : Scope}

mutual
theorem places_statements (earlier : List Place) (context : Context) :
    ∀ statement : Statement, (statement.places {} earlier context).map (·.statement) = statement.flatten
  | .act .. => rfl
  | .await _ _ body => congrArg (_ :: ·) (placesInBody_statements _ _ body)
  | .branch arms => congrArg (_ :: ·) (placesInArms_statements _ _ arms)
theorem placesInBody_statements (earlier : List Place) (context : Context) :
    ∀ body, (placesInBody {} earlier context body).map (·.statement) = flattenBody body
  | [] => rfl
  | first :: rest => by
    rw [placesInBody, List.map_append, places_statements _ _ first, placesInBody_statements _ _ rest,
      flattenBody]
theorem placesInArms_statements (earlier : List Place) (context : Context) :
    ∀ arms, (placesInArms {} earlier context arms).map (·.statement) = flattenArms arms
  | [] => rfl
  | (_, body) :: rest => by
    rw [placesInArms, List.map_append, placesInBody_statements _ _ body, placesInArms_statements _ _ rest,
      flattenArms]
end

/-- These places, which were worked out from those earlier ones, are all among the rule's. -/
def Rule.Owns (rule : Rule) (earlier own : List Place) : Prop := earlier ⊆ rule.places {} ∧ own ⊆ rule.places {}

theorem Rule.Owns.split {earlier first rest : List Place} (owns : rule.Owns earlier (first ++ rest)) :
    rule.Owns earlier first ∧ rule.Owns (first ++ earlier) rest :=
  have ⟨firsts, others⟩ := List.append_subset.mp owns.2
  ⟨⟨owns.1, firsts⟩, List.append_subset.mpr ⟨firsts, owns.1⟩, others⟩

theorem Rule.Owns.inside {earlier rest : List Place} {first : Place}
    (owns : rule.Owns earlier (first :: rest)) :
    rule.Owns earlier rest := ⟨owns.1, (List.cons_subset.mp owns.2).2⟩

theorem Rule.Owns.place {earlier : List Place} {context : Context} {statement : Statement}
    (owns : rule.Owns earlier (statement.places {} earlier context)) : ⟨context, statement⟩ ∈ rule.places {} :=
  owns.2 (by cases statement <;> exact .head _)

def Placed (program : Program) (rule : Rule) (state : State) (scope : Scope) (statement : Statement) : Prop :=
  ∃ earlier context, rule.Owns earlier (statement.places {} earlier context) ∧
    context.Holds program state scope ∧ context.rows = []

mutual
theorem reached_placed {earlier : List Place} {context : Context} (holds : context.Holds program state scope)
    (rows : context.rows = []) : ∀ statement : Statement,
      rule.Owns earlier (statement.places {} earlier context) →
    ∀ reached ∈ statement.reached (Whip.holds {} program state scope), Placed program rule state scope reached
  | .act .., owns | .await .., owns => List.forall_mem_singleton.mpr ⟨_, _, owns, holds, rows⟩
  | .branch arms, owns => reachedInArms_placed holds rows arms owns.inside
theorem reachedInBody_placed {earlier : List Place} {context : Context}
    (holds : context.Holds program state scope) (rows : context.rows = []) :
    ∀ body, rule.Owns earlier (placesInBody {} earlier context body) →
    ∀ reached ∈ reachedInBody (Whip.holds {} program state scope) body, Placed program rule state scope reached
  | [], _ => nofun
  | first :: rest, owns => List.forall_mem_append.mpr
    ⟨reached_placed holds rows first (Rule.Owns.split owns).1,
      reachedInBody_placed holds rows rest (Rule.Owns.split owns).2⟩
theorem reachedInArms_placed {earlier : List Place} {context : Context}
    (holds : context.Holds program state scope) (rows : context.rows = []) :
    ∀ arms, rule.Owns earlier (placesInArms {} earlier context arms) →
    ∀ reached ∈ reachedInArms (Whip.holds {} program state scope) arms, Placed program rule state scope reached
  | [], _ => nofun
  | (guard, body) :: rest, owns => by
    rw [reachedInArms]
    split
    next held =>
      exact reachedInBody_placed (holds.assume (when_sound _ (isTrue_iff.mp held))) rows body
        (Rule.Owns.split owns).1
    next fails =>
      exact reachedInArms_placed (holds.assume (whenNot_sound (mt isTrue_iff.mpr fails))) rows rest
        (Rule.Owns.split owns).2
end

/-- What `Rule.isAccepted` tests. -/
structure Rule.IsAccepted (cert : Certificate) (rule : Rule) : Prop where
  sites : rule.requests.map (·.site) = List.range rule.requests.length
  blocks : (rule.awaits.map (·.1)).Nodup
  places : ∀ place ∈ rule.places {}, place.isAccepted {} cert rule

theorem Certificate.rule_accepted (accepted : cert.isAccepted {}) (listed : rule ∈ cert.program.rules) :
    rule.IsAccepted cert := by
  have accepted := List.all_eq_true.mp (Bool.and_eq_true_iff.mp accepted).2 rule listed
  simp only [Rule.isAccepted, Bool.and_eq_true, beq_iff_eq, decide_eq_true_eq] at accepted
  exact ⟨accepted.1.1.1, (List.nodup_cons.mp accepted.1.1.2).2, List.all_eq_true.mp accepted.2⟩

theorem Certificate.wellFormed (accepted : cert.isAccepted {}) : cert.program.IsWellFormed := by
  have distinct := (Bool.and_eq_true_iff.mp (Bool.and_eq_true_iff.mp accepted).1).1
  simp only [Program.isWellFormed, Option.isNone_iff_eq_none, Bool.and_eq_true, List.all_eq_true,
    decide_eq_true_eq] at distinct
  refine ⟨fun _ _ found => distinct.1.2 _ (mem_of_lookup found), fun name => ?_, fun name => ?_, distinct.1.1⟩
  all_goals
    unfold Program.variants
    cases found : cert.program.enums.lookup name
    · simp
  · exact fun variant listed _ tagged => by
      simpa [tagged] using (distinct.2 _ (mem_of_lookup found)).2 variant listed
  · exact (distinct.2 _ (mem_of_lookup found)).1

theorem Program.rule?_some {name : String} (found : program.rule? name = some rule) :
    rule ∈ program.rules ∧ rule.name = name :=
  ⟨List.mem_of_find?_eq_some found, by simpa using List.find?_some found⟩

theorem Rule.flatten_eq (rule : Rule) : flattenBody rule.body = (rule.places {}).map (·.statement) :=
  (placesInBody_statements ..).symm

namespace Rule.IsAccepted

variable (accepted : rule.IsAccepted cert) {place other : Place}
include accepted

theorem request {request : Request} (listed : place ∈ rule.places {})
    (requests : place.statement.request? = some request) :
    rule.requests[request.site]? = some request := by
  have listed : request ∈ rule.requests :=
    List.mem_filterMap.mpr ⟨_, rule.flatten_eq ▸ List.mem_map_of_mem listed, requests⟩
  have ⟨site, within, found⟩ := List.getElem_of_mem listed
  have numbered := congrArg (·[site]?) accepted.sites
  simp only [List.getElem?_map, List.getElem?_eq_getElem within, found, Option.map_some,
    List.getElem?_range within] at numbered
  rw [Option.some.inj numbered, List.getElem?_eq_getElem within, found]

theorem one_place {site : Nat} (first : place ∈ rule.places {}) (second : other ∈ rule.places {})
    (requests : place.statement.requests site) (again : other.statement.requests site) : place = other := by
  have distinct : (rule.requests.map (·.site)).Nodup := accepted.sites ▸ List.nodup_range
  rw [Rule.requests, rule.flatten_eq, List.filterMap_map, List.map_filterMap] at distinct
  exact eq_of_filterMap_distinct (key := site) distinct first second
    (by simpa [Statement.requests, Option.any_eq_true] using requests)
    (by simpa [Statement.requests, Option.any_eq_true] using again)

theorem await {context : Context} {block trigger body}
    (listed : ⟨context, .await block trigger body⟩ ∈ rule.places {}) :
    rule.awaits.lookup block = some (trigger, body) :=
  lookup_of_distinct accepted.blocks
    (List.mem_filterMap.mpr ⟨_, rule.flatten_eq ▸ List.mem_map_of_mem listed, rfl⟩)

theorem reads (listed : place ∈ rule.places {}) :
    place.statement.expressions.all (·.readsWithin place.context.readable) :=
  (Bool.and_eq_true_iff.mp (accepted.places _ listed)).1

end Rule.IsAccepted

section

variable (accepted : rule.IsAccepted cert)
include accepted

-- Only the case of a statement reads the hypothesis; the others pass it on.
set_option linter.unusedSectionVars false

mutual
theorem direct_reads {earlier : List Place} {context : Context} :
    ∀ statement : Statement, rule.Owns earlier (statement.places {} earlier context) →
    ∀ own ∈ statement.direct, own.expressions.all (·.readsWithin context.readable)
  | .act .., owns | .await .., owns => List.forall_mem_singleton.mpr (accepted.reads owns.place)
  | .branch arms,
    owns => List.forall_mem_cons.mpr ⟨accepted.reads owns.place, directInArms_reads arms owns.inside⟩
theorem directInBody_reads {earlier : List Place} {context : Context} :
    ∀ body, rule.Owns earlier (placesInBody {} earlier context body) →
    ∀ own ∈ directInBody body, own.expressions.all (·.readsWithin context.readable)
  | [], _ => nofun
  | first :: rest, owns =>
    List.forall_mem_append.mpr ⟨direct_reads first (Rule.Owns.split owns).1,
      directInBody_reads rest (Rule.Owns.split owns).2⟩
theorem directInArms_reads {earlier : List Place} {context : Context} :
    ∀ arms, rule.Owns earlier (placesInArms {} earlier context arms) →
    ∀ own ∈ directInArms arms, own.expressions.all (·.readsWithin context.readable)
  | [], _ => nofun
  | (guard, body) :: rest, owns => List.forall_mem_append.mpr
    ⟨directInBody_reads (context := context.assume (guard.when {})) body (Rule.Owns.split owns).1,
      directInArms_reads (context := context.assume (guard.whenNot {})) rest (Rule.Owns.split owns).2⟩
end

end

end Whip
