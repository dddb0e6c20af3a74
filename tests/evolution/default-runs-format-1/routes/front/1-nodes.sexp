(in-world "hard-maze")

(mve)
