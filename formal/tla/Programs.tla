------------------------------ MODULE Programs ------------------------------
(* The files of programs/, as data. Each class has one possible fact, so a   *)
(* fact is its class's name and a rule has one tuple. There is one agent.    *)
(* Sites and `after` blocks count from 1 in source order. Time is in         *)
(* seconds, and a delay or timeout of 0 is none.                             *)

Records(class) == [is |-> "record", class |-> class]
Consumes == [is |-> "done"]
Requests(site, turn, bound, delay, timeout) ==
    [is |-> "request", site |-> site, turn |-> turn, bound |-> bound,
     delay |-> delay, timeout |-> timeout]
Tells(site, timeout) == Requests(site, TRUE, TRUE, 0, timeout)
TellsUnbound(site) == Requests(site, TRUE, FALSE, 0, 0)
Waits(site, delay, timeout) == Requests(site, FALSE, TRUE, delay, timeout)
Cancels(site) == [is |-> "cancel", site |-> site]
Completes == [is |-> "complete"]
Faults == [is |-> "fault"]

After(site, status, body) == [site |-> site, status |-> status, body |-> body]
Rule(name, when, body, afters) == [name |-> name, when |-> when, body |-> body, afters |-> afters]
Workflow(name, service, capacity, classes, rules) ==
    [name |-> name, service |-> service, capacity |-> capacity, classes |-> classes,
     rules |-> rules]

Programs == [
    ask |-> Workflow("Ask", FALSE, 1, {"Failed"}, <<
        Rule("ask", "started", <<Tells(1, 0)>>, <<
            After(1, "completed", <<Completes>>),
            After(1, "failed", <<Records("Failed")>>)>>)>>),

    crowd |-> Workflow("Crowd", TRUE, 2, {}, <<
        Rule("ask", "started", <<TellsUnbound(1), TellsUnbound(2), TellsUnbound(3)>>, <<>>)>>),

    race |-> Workflow("Race", FALSE, 1, {}, <<
        Rule("race", "started", <<Tells(1, 1), Waits(2, 2, 1)>>, <<
            After(2, "completed", <<Cancels(1), Completes>>)>>)>>),

    job |-> Workflow("Work", FALSE, 2, {"Job", "Half", "Taken", "Won"}, <<
        Rule("seed", "started", <<Records("Job")>>, <<>>),
        Rule("broken", "Job", <<Records("Half"), Faults>>, <<>>),
        Rule("take", "Job", <<Consumes, Records("Taken"), Tells(1, 0), Tells(2, 0)>>, <<
            After(1, "completed", <<Records("Won"), Cancels(2), Completes>>),
            After(2, "completed", <<Cancels(1)>>)>>)>>),

    review |-> Workflow("Review", TRUE, 1, {"Old", "Dropped"}, <<
        Rule("ask", "started", <<Tells(1, 0)>>, <<
            After(1, "completed", <<Records("Old"), TellsUnbound(2)>>),
            After(1, "cancelled", <<Records("Dropped")>>)>>)>>),

    review_edited |-> Workflow("Review", TRUE, 1, {"New", "Dropped"}, <<
        Rule("ask", "started", <<Tells(1, 0)>>, <<
            After(1, "completed", <<Records("New")>>),
            After(1, "cancelled", <<Records("Dropped")>>)>>)>>),

    review_renamed |-> Workflow("Review", TRUE, 2, {"Old", "New"}, <<
        Rule("query", "started", <<Tells(1, 0)>>, <<
            After(1, "completed", <<Records("New"), TellsUnbound(2)>>)>>)>>)]
=============================================================================
