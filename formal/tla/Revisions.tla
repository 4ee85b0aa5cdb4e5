------------------------------ MODULE Revisions -----------------------------
(* "Revisions" of docs/implementer/semantics.md. `KeepVersion` and `Heir` are in State.  *)
(* A carry is a set of <<old name, new name>>.                               *)
EXTENDS State

ValidCarry(old, new, carry) ==
    RefuseIf(\E pair \in carry : \/ pair[1] \notin RuleNames(old) \ RuleNames(new)
                                 \/ pair[2] \notin RuleNames(new) \ RuleNames(old),
             "invalid_value")

\* Two of the six problems: root_workflow_changed and active_fact_schema_removed.
ReviseIncompatible(s, new) ==
    RefuseIf(/\ Has("revise-incompatible")
             /\ \/ new.name # Active(s).name
                \/ (s.facts \cap Active(s).classes) \ new.classes # {},
             "incompatible")

Inherited(s, revision) ==
    LET new == Programs[revision.version]
        passes(name) == /\ Has("inherit") /\ Heir(name, revision) # ""
                        /\ RuleNamed(new, Heir(name, revision)).when = RuleNamed(Active(s), name).when
    IN {Heir(name, revision) : name \in {old \in s.fired : passes(old)}}

ReviseCancel(s, policy) ==
    IF policy = "keep" \/ ~Has("revise-cancel") THEN s
    ELSE End(Amend(s, IF policy = "running" THEN Running(s) ELSE {},
                   LAMBDA e : [s.effects[e] EXCEPT !.cancel_requested = TRUE]),
             Waiting(s), "cancelled")

Revise(s, version, carry, policy) ==
    LET new == Programs[version]
        revision == [version |-> version, carry |-> carry]
    IN Answer(s, Final(s) ?? ValidCarry(Active(s), new, carry) ?? ReviseIncompatible(s, new),
              ReviseCancel([s EXCEPT !.epochs = Append(@, revision),
                                     !.fired = Inherited(s, revision)], policy))
=============================================================================
