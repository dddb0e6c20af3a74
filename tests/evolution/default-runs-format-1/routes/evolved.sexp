(in-world "hard-maze")

(if (in-region 4 4 0 4)
    (if (in-region 0 4 2 2) (pickmove) (mvn))
    (mve))
