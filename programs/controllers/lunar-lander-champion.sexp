; Found by `rgp evolve lunar-lander --seed 1`.
; Lands between the flags, with three tests.

(in-world "lunar-lander")

(if (< (+ angle
          (* -0.463 vel-x)
          (* -0.68 pos-x)
          (* 0.54 spin)
          (* -0.09 right-leg)
          (* 0.029 vel-y))
       0.04)
    (if (> (+ left-leg
              (* 1.99 angle)
              (* -1.3 vel-y)
              (* -1.25 vel-x)
              (* -0.86 pos-x)
              (* 0.02 right-leg)
              (* -0.07 spin)
              (* 0.01 pos-y))
           0.186)
        (if (> (+ vel-y
                  (* 0.192 pos-y)
                  (* 0.55 angle)
                  (* -0.32 pos-x)
                  (* 0.07 spin)
                  (* -0.02 vel-x)
                  (* -0.002 left-leg))
               -0.216)
            (coast)
            (fire-main))
        (fire-left))
    (fire-right))
