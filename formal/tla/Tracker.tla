------------------------------- MODULE Tracker ------------------------------
(* Issues and their claims.                                                  *)
EXTENDS Rows

IsOpen(w, n) == w.issues[n].status = "open"
ClaimsOn(w, n) == {claim \in w.claims : claim.issue = n}
IsClaimed(w, n, now) == Live(ClaimsOn(w, n), now) # {}
Unclaimed(w, n) == [w EXCEPT !.claims = @ \ ClaimsOn(w, n)]
Blockers(w, n) == {m \in w.issues[n].needs : IsOpen(w, m)}
IsReady(w, n, now) == IsOpen(w, n) /\ ~IsClaimed(w, n, now) /\ Blockers(w, n) = {}

Granted(w, instance, n, expires, replaced) ==
    Gives(expires, [w EXCEPT !.claims =
        (@ \ replaced) \cup {[issue |-> n, holder |-> instance, expires |-> expires]}])

ClaimIssue(w, instance, n, ttl, now) ==
    IF ~IsOpen(w, n) THEN Refuses("not_open", w)
    ELSE IF Has("claim-once") /\ IsClaimed(w, n, now) THEN Refuses("claimed", w)
    ELSE Granted(w, instance, n, Expiry(ttl, now), ClaimsOn(w, n) \ Live(w.claims, now))

RenewClaim(w, instance, n, ttl, now) ==
    LET own == Renewable(ClaimsOn(w, n), instance, now)
    IN IF own # {} THEN Granted(w, instance, n, Expiry(ttl, now), own)
       ELSE Refuses(IF IsClaimed(w, n, now) THEN "claimed" ELSE "unclaimed", w)

\* Anyone may release an issue, and it never fails.
ReleaseIssue(w, n, now) ==
    Gives(0,
        IF IsClaimed(w, n, now) THEN [Unclaimed(w, n) EXCEPT !.issues[n].releases = @ + 1] ELSE w)

FinishIssue(w, n) ==
    IF Has("finish-open") /\ ~IsOpen(w, n) THEN Refuses("not_open", w)
    ELSE Gives(0, [Unclaimed(w, n) EXCEPT !.issues[n].status = "closed"])
=============================================================================
