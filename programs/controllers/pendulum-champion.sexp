; Found by `rgp evolve gym:Pendulum-v1`.
; Swings the pendulum up and holds it, with one test.

(in-world "pendulum")

(if (> cos-angle -0.101)
    (act (+ (* -4.4 spin) (* -20.9 sin-angle)))
    (act (+ (* 2.084 spin) (* 3.46 sin-angle))))
