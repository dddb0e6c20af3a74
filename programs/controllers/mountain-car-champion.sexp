; Found by `rgp evolve mountain-car --seed 3`.
; Rocks the car out of the valley with four tests.

(in-world "mountain-car")

(if (< vel -0.0048)
    (if (< pos -0.916) (push-right) (push-left))
    (if (and (> (+ pos (* -5.8 vel)) -0.474) (<= pos -0.245)) (push-left) (push-right)))
