; n card payments, about 50 to a card: velocity by a count in a time window, two countries close in
; time, and a large one with no history. total = alerts
(deftemplate Size (slot n))
(deftemplate Payment (slot id) (slot card) (slot at) (slot amount) (slot country) (slot shop) (slot currency) (slot online))
(deftemplate Recent (slot payment) (slot other))
(deftemplate Tally (slot payment) (slot count))
(deftemplate Alert (slot payment) (slot reason))

(deffunction how-many (?name) (bind ?k 0) (do-for-all-facts ((?f ?name)) TRUE (bind ?k (+ ?k 1))) ?k)

; Four Lehmer generators give each row four draws between 0 and 1.
(defrule generate (declare (salience 1000)) (Size (n ?n))
  =>
  (bind ?sw 123456789) (bind ?sx 987654321) (bind ?sy 192837465) (bind ?sz 564738291)
  (loop-for-count (?i 0 (- ?n 1))
    (bind ?w (/ ?sw 2147483647)) (bind ?x (/ ?sx 2147483647)) (bind ?y (/ ?sy 2147483647)) (bind ?z (/ ?sz 2147483647))
    (bind ?sw (mod (* ?sw 48271) 2147483647))
    (bind ?sx (mod (* ?sx 16807) 2147483647))
    (bind ?sy (mod (* ?sy 69621) 2147483647))
    (bind ?sz (mod (* ?sz 39373) 2147483647))
    (assert (Payment (id (str-cat "pay-" ?i)) (card (str-cat "card-" (integer (/ (* ?w ?n) 50)))) (at (/ (* ?i 36000.0) ?n))
                     (amount (* ?x ?x 2000)) (country (str-cat "country" (integer (* ?y ?y ?y 3))))
                     (shop (str-cat "shop" (integer (* ?z 500)))) (currency "EUR") (online TRUE)))))

(defrule open-tally (declare (salience 30)) (Payment (id ?p)) => (assert (Tally (payment ?p) (count 0))))
(defrule fold (declare (salience 20)) ?r <- (Recent (payment ?p)) ?t <- (Tally (payment ?p) (count ?k))
  => (retract ?r) (modify ?t (count (+ ?k 1))))
(defrule recent (declare (salience 10))
  (Payment (id ?p) (card ?c) (at ?t)) (Payment (id ?q) (card ?c) (at ?u&:(< ?u ?t)&:(>= ?u (- ?t 1800.0))))
  => (assert (Recent (payment ?p) (other ?q))))
(defrule velocity (declare (salience 25)) (Tally (payment ?p) (count 5)) => (assert (Alert (payment ?p) (reason "velocity"))))
(defrule travel
  (Payment (id ?p) (card ?c) (at ?t) (country ?k))
  (Payment (card ?c) (at ?u&:(< ?u ?t)&:(>= ?u (- ?t 300.0))) (country ~?k))
  => (assert (Alert (payment ?p) (reason "travel"))))
(defrule unusual
  (Payment (id ?p) (card ?c) (at ?t) (amount ?a&:(> ?a 1500.0)))
  (not (Payment (card ?c) (at ?u&:(< ?u ?t)) (amount ?b&:(> ?b (/ ?a 2)))))
  => (assert (Alert (payment ?p) (reason "unusual"))))

(defrule finish (declare (salience -1000)) (Size) => (printout t "total " (how-many Alert) crlf))
