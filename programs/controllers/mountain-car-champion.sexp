; Found by `rgp evolve mountain-car`.
; Rocks the car out of the valley with three tests.

(in-world "mountain-car")

(if (or (and (> (+ vel (* 1.75 pos vel) (* 0.0635 (abs pos))) 0.0298) (> vel -0.0041))
        (< (+ pos (* -3.4 vel)) -0.875))
    (push-right)
    (push-left))
