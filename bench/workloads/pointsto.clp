; Andersen's points-to analysis of n statements, 100 to a function, with string names. total =
; points-to pairs
(deftemplate Size (slot n))
(deftemplate Addr (slot var) (slot obj))
(deftemplate Assign (slot dst) (slot src))
(deftemplate Load (slot dst) (slot ptr))
(deftemplate Store (slot ptr) (slot src))
(deftemplate PointsTo (slot var) (slot obj))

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
    (bind ?a (str-cat "fn" (div ?i 100) "::v" (integer (* ?x 60))))
    (bind ?b (str-cat "fn" (div ?i 100) "::v" (integer (* ?y 60))))
    (if (< ?w 0.25) then (assert (Addr (var ?a) (obj ?b)))
     else (if (< ?w 0.7) then (assert (Assign (dst ?a) (src ?b)))
     else (if (< ?w 0.85) then (assert (Load (dst ?a) (ptr ?b)))
     else (assert (Store (ptr ?a) (src ?b))))))))

(defrule address (Addr (var ?v) (obj ?o)) => (assert (PointsTo (var ?v) (obj ?o))))
(defrule copy (Assign (dst ?d) (src ?s)) (PointsTo (var ?s) (obj ?o)) => (assert (PointsTo (var ?d) (obj ?o))))
(defrule load (Load (dst ?d) (ptr ?p)) (PointsTo (var ?p) (obj ?q)) (PointsTo (var ?q) (obj ?o))
  => (assert (PointsTo (var ?d) (obj ?o))))
(defrule store (Store (ptr ?p) (src ?s)) (PointsTo (var ?p) (obj ?q)) (PointsTo (var ?s) (obj ?o))
  => (assert (PointsTo (var ?q) (obj ?o))))

(defrule finish (declare (salience -1000)) (Size) => (printout t "total " (how-many PointsTo) crlf))
