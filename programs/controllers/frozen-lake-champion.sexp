; Found by `rgp evolve gym:FrozenLake-v1`.
; Crosses the slippery 4x4 lake about three times in four.

(in-world "gym:FrozenLake-v1")

(if (<= obs-0 8)
    (if (= obs-0 6)
        (act-2)
        (if (or (<= obs-0 0) (= obs-0 4)) (act-0) (act-3)))
    (if (= obs-0 10)
        (act-0)
        (if (= obs-0 13) (act-2) (act-1))))
