--------------------------- MODULE RunsProperties ---------------------------
(* The promises of the log and the leases, and the module that TLC is given. *)
EXTENDS RunsModel

\* System lets only the first idle worker claim, since idle workers are alike.
LOCAL OneStep == L!OneOf(L!Offered \cup [do : {"claim"}, effect : Ordinals, worker : L!Idle])
LOCAL ClaimThenSettle ==
    \E e \in Ordinals, status \in Reports : \E claim \in {Claim(log.state, e, 0)} :
        /\ claim.refusal = "" /\ UNCHANGED runs
        /\ log'.state = Settle(claim.state, CurrentRun(claim.state, e), status).state

\* Each step is none, one or two steps of the lifecycle model, from the same start.
RefinesLifecycle == [][OneStep \/ ClaimThenSettle]_(L!world)

StartedOnce == past.repeated \cap past.started = {}

ClaimedFirst == past.started \subseteq past.claimed

LiveWorkerKeepsRun ==
    \A p \in P : health[p] = "prompt" => \A r \in InHand(p) : r.run \notin past.lost

\* No outage takes a result from memory while the log still waits for it.
NoResultIsDropped == [][\A p \in P : \A r \in runs[p] :
    r.phase = "ended" /\ r \notin runs'[p] /\ health'[p] = "prompt" => ~IsCurrent(log'.state, r.run)]_protocol

WrittenOnce == past.repeated \cap past.written = {}

WrittenFirst ==
    \A e \in Having(log.state, Reports) : KeyOf(log.state, e) \in past.written

NoRunStalls ==
    \A e \in Ordinals : e \in Pending(log.state) ~> (e \notin Pending(log.state) \/ Finished(log.state))

LOCAL IsReady(s) == ~Finished(s) /\ (s.fired = {} \/ \E f \in DOMAIN s.firings : ReadyBlocks(s, f) # {})
NoBlockStarves == IsReady(log.state) ~> ~IsReady(log.state)
=============================================================================
