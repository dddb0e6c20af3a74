; Found by `rgp evolve cartpole`.
; Balances the pole with one test.

(in-world "cartpole")

(if (> (+ spin (* 4.3 angle)) 0.003) (push-right) (push-left))
