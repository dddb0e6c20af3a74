(in-world "hard-maze")

(if (>= x 4) (pickmove) (mve))
