(in-world "mountain-car")

(if (or (> vel -0.001) (< (+ pos (* -2.9 vel)) -0.847)) (push-right) (push-left))
