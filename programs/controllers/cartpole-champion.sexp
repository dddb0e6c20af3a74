; Found by `rgp evolve cartpole --seed 3`.
; Balances the pole with one test.

(in-world "cartpole")

(if (< (+ spin (* 3.6 angle)) 0) (push-left) (push-right))
