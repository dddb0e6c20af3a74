(in-world "mountain-car")

(if (or (> vel -0.0013) (< pos -0.853)) (push-right) (push-left))
