; Manufacturing: explode a six-level bill of materials, netting stock and rounding up to lots.
(deftemplate Size (slot n))
(deffunction next-random (?r) (mod (* ?r 48271) 2147483647))
(deftemplate Part (slot code) (slot level) (slot stock) (slot lot) (slot cost))
(deftemplate Uses (slot parent) (slot child) (slot qty))
(deftemplate Gross (slot part) (slot qty))
(deftemplate Plan (slot part) (slot qty) (slot cost))
(defrule load (declare (salience 100)) (Size (n ?n)) =>
  (bind ?r 999)
  (loop-for-count (?i 0 (- (* ?n 6) 1))
    (bind ?level (div ?i ?n)) (bind ?base (* (+ ?level 1) ?n)) (bind ?p (str-cat "PN-" ?i))
    (assert (Part (code ?p) (level ?level) (stock (mod ?r 97)) (lot (+ 5 (* (mod ?r 4) 5))) (cost (+ 0.5 (* (mod ?r 41) 0.25)))))
    (assert (Gross (part ?p) (qty (if (= ?level 0) then (+ 20 (mod ?r 131)) else 0))))
    (if (< ?level 5) then
      (assert (Uses (parent ?p) (child (str-cat "PN-" (+ ?base (mod ?r ?n)))) (qty 1))
              (Uses (parent ?p) (child (str-cat "PN-" (+ ?base (mod (div ?r 101) ?n)))) (qty 2))
              (Uses (parent ?p) (child (str-cat "PN-" (+ ?base (mod (div ?r 10007) ?n)))) (qty 3))))
    (bind ?r (next-random ?r))))
(defrule explode (declare (salience 10))
  (Plan (part ?p) (qty ?q)) ?u <- (Uses (parent ?p) (child ?c) (qty ?k)) ?g <- (Gross (part ?c) (qty ?x))
  => (modify ?g (qty (+ ?x (* ?q ?k)))) (retract ?u))
(defrule net
  (Part (code ?p) (stock ?s) (lot ?l) (cost ?c)) (not (Uses (child ?p))) (Gross (part ?p) (qty ?q))
  => (assert (Plan (part ?p) (cost ?c) (qty (if (> ?q ?s) then (* (div (+ (- ?q ?s) ?l -1) ?l) ?l) else 0)))))
(defrule finish (declare (salience -100)) (Size) =>
  (bind ?t 0.0)
  (do-for-all-facts ((?p Plan)) (> ?p:qty 0) (bind ?t (+ ?t 1 (* ?p:qty ?p:cost))))
  (printout t "total " (integer ?t) crlf))
