; Found by `rgp evolve lunar-lander`.
; Lands between the flags, with three tests.

(in-world "lunar-lander")

(if (> vel-y -0.06)
    (coast)
    (if (< (+ vel-y (* 0.217 pos-y) (* -0.1 right-leg)) -0.244)
        (fire-main)
        (if (< (+ spin
                  (* -0.52 vel-x)
                  (* 0.54 angle)
                  (* -0.34 pos-x)
                  (* 0.15 right-leg)
                  (* 0.29 vel-y)
                  (* -0.07 left-leg)
                  (* 0.028 pos-y))
               -0.092)
            (fire-left)
            (fire-right))))
