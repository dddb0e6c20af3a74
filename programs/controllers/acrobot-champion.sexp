; Found by `rgp evolve acrobot --seed 2`.
; Swings the acrobot up with one test.

(in-world "acrobot")

(if (< (+ spin-2 (* 2.6 sin-1) (* 0.3 cos-1)) 0.3) (torque-minus) (torque-plus))
