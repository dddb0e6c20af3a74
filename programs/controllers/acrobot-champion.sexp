; Found by `rgp evolve acrobot`.
; Swings the acrobot up with one test.

(in-world "acrobot")

(if (< (+ spin-2 (* 2.16 sin-1) (* 0.45 cos-2 spin-2)) 0.01)
    (torque-minus)
    (torque-plus))
