; n jobs wait under a negation whose one blocker is replaced n times. total = n
(deftemplate Size (slot n))
(deftemplate Next (slot i))
(deftemplate Job (slot level))
(deftemplate Lock (slot level) (slot left))
(deftemplate Finished (slot level))

(defrule begin (declare (salience 100)) (Size (n ?n)) => (assert (Next (i 0))) (assert (Lock (level ?n) (left ?n))))
(defrule make-job (declare (salience 99)) (Size (n ?n)) ?c <- (Next (i ?i&:(< ?i ?n)))
  => (retract ?c) (assert (Next (i (+ ?i 1)))) (assert (Job (level ?i))))
(defrule perform (declare (salience 50)) ?j <- (Job (level ?job)) (not (Lock (level ?lock&:(> ?lock ?job))))
  => (retract ?j) (assert (Finished (level ?job))))
; The new lock comes first, so that no job is activated in between.
(defrule renew (declare (salience 40)) ?l <- (Lock (level ?level) (left ?left&:(> ?left 0)))
  => (assert (Lock (level (+ ?level 1)) (left (- ?left 1)))) (retract ?l))
(defrule unlock (declare (salience 30)) ?l <- (Lock) => (retract ?l))
(defrule finish (declare (salience -1000)) (Size)
  => (bind ?total 0) (do-for-all-facts ((?f Finished)) TRUE (bind ?total (+ ?total 1)))
     (printout t "total " ?total crlf))
