; Found by `rgp evolve gym:CliffWalking-v1`.
; Takes the shortest way along the cliff, with two tests.

(in-world "gym:CliffWalking-v1")

(if (between 24 obs-0 34)
    (act-1)
    (if (>= obs-0 36) (act-0) (act-2)))
