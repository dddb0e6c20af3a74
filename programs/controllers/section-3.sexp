; Downing, "Reinforced Genetic Programming" (2001)
; Section 3: four regions, each of which learns one of two moves.

(in-world "section-3-maze")

(if (between 0 x 5)
    (if (between 0 y 5)
        (choice (move-west) (move-north))
        (choice (move-east) (move-south)))
    (if (between 6 x 8)
        (choice (move-west) (move-east))
        (choice (move-north) (move-south))))
