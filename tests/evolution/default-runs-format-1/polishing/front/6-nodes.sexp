(in-world "mountain-car")

(if (> vel -0.0012) (push-right) (push-left))
