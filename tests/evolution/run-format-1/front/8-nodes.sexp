(in-world "door-maze")

(if (in-region 0 2 0 3) (pickmove) (pickmove))
