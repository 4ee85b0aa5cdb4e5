; Link n accounts that share an email or a phone or a device: a disjunctive join. total = linked
; pairs
(deftemplate Size (slot n))
(deftemplate Account (slot no) (slot name) (slot email) (slot phone) (slot device) (slot score))
(deftemplate Linked (slot a) (slot b))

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
    (assert (Account (no ?i) (name (str-cat "account-" ?i)) (email (str-cat "user" (integer (/ (* ?w ?n) 10)) "@example.com"))
                     (phone (str-cat "+1-555-" (integer (/ (* ?x ?n) 10)))) (device (str-cat "device-" (integer (/ (* ?y ?n) 20)))) (score (* ?i 0.5))))))

(defrule link
  (Account (no ?i) (name ?a) (email ?e) (phone ?p) (device ?d))
  (or (Account (no ?j&:(> ?j ?i)) (name ?b) (email ?e))
      (Account (no ?j&:(> ?j ?i)) (name ?b) (phone ?p))
      (Account (no ?j&:(> ?j ?i)) (name ?b) (device ?d)))
  => (assert (Linked (a ?a) (b ?b))))

(defrule finish (declare (salience -1000)) (Size) => (printout t "total " (how-many Linked) crlf))
