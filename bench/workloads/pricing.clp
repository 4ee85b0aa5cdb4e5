; n wide, nested orders meet 300 overlapping promotions on strings and float ranges; each keeps its
; best. total = 4 x the sum of best percents
(deftemplate Size (slot n))
(deftemplate Order (slot id) (slot name) (slot region) (slot tier) (slot category) (slot sku) (slot amount) (slot qty) (slot currency) (slot channel) (slot gift))
(deftemplate Offer (slot order) (slot promo) (slot percent))
(defglobal ?*sum* = 0.0)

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
    (bind ?category (integer (* ?w 20))) (bind ?qty (+ 1 (integer (* ?z 20))))
    (assert (Order (id (str-cat "order-" ?i)) (name (str-cat "customer-" ?i)) (region (str-cat "region" (integer (* ?x 8))))
                   (tier (str-cat "tier" (mod (integer (* ?x 32)) 4))) (category (str-cat "category" ?category))
                   (sku (str-cat "sku-" ?category "-" ?qty)) (amount (* ?y 1000)) (qty ?qty) (currency "EUR") (channel "web") (gift FALSE)))))

; The peer calls this as a part of loading. It builds a rule for each row of pricing.txt.
(deffunction slot-among (?slot ?numbers)
  (bind ?choices "")
  (foreach ?number ?numbers
    (if (neq ?number -) then (bind ?choices (str-cat ?choices "|\"" ?slot ?number "\""))))
  (if (eq ?choices "") then "" else (str-cat "(" ?slot " " (sub-string 2 (str-length ?choices) ?choices) ")")))
(deffunction prepare ()
  (open "pricing.txt" table) (readline table) (bind ?i 0)
  (while (neq (bind ?line (readline table)) EOF)
    (bind ?row (explode$ ?line))
    (build (str-cat "(defrule promo-" ?i " (declare (salience 10)) (Order (id ?id)"
      (slot-among category (subseq$ ?row 7 9)) (slot-among region (subseq$ ?row 5 5)) (slot-among tier (subseq$ ?row 6 6))
      "(amount ?amount&:(>= ?amount " (nth$ 2 ?row) ")&:(< ?amount " (nth$ 3 ?row) "))"
      (if (eq (nth$ 4 ?row) -) then "" else (str-cat "(qty ?qty&:(>= ?qty " (nth$ 4 ?row) "))"))
      ") => (assert (Offer (order ?id) (promo \"promo" ?i "\") (percent " (nth$ 1 ?row) "))))"))
    (bind ?i (+ ?i 1)))
  (close table))

(defrule apply-best
  (Offer (order ?id) (percent ?p)) (not (Offer (order ?id) (percent ?q&:(> ?q ?p)))) ?o <- (Order (id ?id))
  => (retract ?o) (bind ?*sum* (+ ?*sum* ?p)))

(defrule finish (declare (salience -1000)) (Size) => (printout t "total " (integer (* 4 ?*sum*)) crlf))
