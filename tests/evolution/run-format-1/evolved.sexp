(in-world "door-maze")

(if (in-region 4 4 3 0)
    (mve)
    (if (in-region 1 0 3 1)
        (mve)
        (if (in-region 0 2 0 3) (pickmove) (pickmove))))
