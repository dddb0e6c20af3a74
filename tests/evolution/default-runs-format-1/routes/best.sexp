(in-world "hard-maze")

(if (>= x 4)
    (if (= y 2) (pickmove) (mvn))
    (mve))
