; Downing, "Reinforced Genetic Programming" (2001)
; Figure 8: the same controller as simplified by the author.

(in-world "small-maze")

(if (in-region 1 3 3 4)
    (if (in-region 3 3 0 3) (mvn) (mvw))
    (if (in-region 0 2 1 2)
        (if (not (in-region 0 2 2 4)) (mve) (pickmove))
        (if (in-region 0 2 1 4) (mvs) (mvn))))
