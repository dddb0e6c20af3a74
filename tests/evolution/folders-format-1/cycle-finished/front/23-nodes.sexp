(in-world "turn.track" :alpha 1.0 :gamma 1.0 :lambda 0.0 :free-trials 0 :map "
#.....F
......F
...####
...####
...####
SSS####")

(if (or (>= x 4) (>= vy 2))
    (steer-east)
    (if (in-region 0 1 1 2)
        (speed-up)
        (if (between 1 x 2) (steer-north) (brake-north))))
