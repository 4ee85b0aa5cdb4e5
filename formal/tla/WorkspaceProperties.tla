------------------------ MODULE WorkspaceProperties -------------------------
(* The workspace's promises, and the module that TLC is given for its models.*)
(* Each must be checked by a model, and have a bite in bites.txt.            *)
EXTENDS Workspace

OneLiveClaim == \A one, other \in shown.claims : one.issue = other.issue => one = other

FinishedOnce == \A n \in 1..Issues : history.finishes[n] <= 1

SlotsHold == Cardinality(shown.holds) <= Slots

\* Nor does it get anything back, but by claiming or acquiring anew.
GoneHoldsNothing == [][
    LET holders(rows) == {row.holder : row \in rows} IN
    /\ \A row \in shown'.claims \cup shown'.holds :
        row.holder \notin workspace'.ended /\ (row.expires = Never \/ now' < row.expires)
    /\ last'.command.do # "claim" => holders(shown'.claims) \subseteq holders(shown.claims)
    /\ last'.command.do # "acquire" => holders(shown'.holds) \subseteq holders(shown.holds)]_vars

CapHolds == \A period \in DOMAIN history.granted : history.granted[period] <= Cap

RepeatChangesNothing == [][last'.command \in lost =>
    /\ workspace' = workspace
    /\ history.first = {[refusal |-> last'.refusal, value |-> last'.value]}]_vars
=============================================================================
