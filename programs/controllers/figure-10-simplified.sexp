; Downing, "Reinforced Genetic Programming" (2001)
; Figure 10: the same controller as simplified by the author.

(in-world "large-maze")

(if (in-region 1 3 0 4)
    (if (in-region 1 1 5 5)
        (if (not (in-region 1 8 1 2))
            (if (in-region 5 9 8 8) (pickmove) (mve))
            (mvw))
        (if (in-region 2 3 0 1) (mvw) (mvn)))
    (if (in-region 6 6 7 8)
        (if (in-region 0 2 9 9) (mve) (mvw))
        (if (or (in-region 4 8 2 2) (in-region 1 5 0 6))
            (mve)
            (if (in-region 1 7 2 8) (mvs) (mvn)))))
