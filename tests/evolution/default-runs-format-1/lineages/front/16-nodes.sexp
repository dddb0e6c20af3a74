(in-world "mountain-car")

(if (> vel 0)
    (push-right)
    (if (> (+ vel (* 0.024 pos pos)) 8.0e-4) (coast) (push-left)))
