(in-world "door-maze")

(pickmove)
