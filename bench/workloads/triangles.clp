; Triangles in a skewed graph of about n edges on n/10 string nodes; each edge points to the busier
; end. total = triangles
(deftemplate Size (slot n))
(deftemplate Edge (slot src) (slot dst))
(deftemplate Triangle (slot a) (slot b) (slot c))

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
    (bind ?a (integer (/ (* ?w ?w ?w ?n) 10))) (bind ?b (integer (/ (* ?x ?x ?x ?n) 10)))
    (if (<> ?a ?b) then (assert (Edge (src (str-cat "user" (max ?a ?b))) (dst (str-cat "user" (min ?a ?b))))))))

(defrule triangle (Edge (src ?a) (dst ?b)) (Edge (src ?b) (dst ?c)) (Edge (src ?a) (dst ?c))
  => (assert (Triangle (a ?a) (b ?b) (c ?c))))

(defrule finish (declare (salience -1000)) (Size) => (printout t "total " (how-many Triangle) crlf))
