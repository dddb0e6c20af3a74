; Found by `rgp evolve pendulum --seed 1`.
; Swings the pendulum up and holds it, with two tests.

(in-world "pendulum")

(if (> (+ spin (* 4.6 sin-angle)) 0.04)
    (act (* -6.89 cos-angle))
    (if (> spin 2.07) (act (* 1.346 spin spin)) (act (* 5.05 cos-angle))))
