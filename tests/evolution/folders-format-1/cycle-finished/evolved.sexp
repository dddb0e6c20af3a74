(in-world "turn.track" :alpha 1.0 :gamma 1.0 :lambda 0.0 :free-trials 0 :map "
#.....F
......F
...####
...####
...####
SSS####")

(if (<= y 2)
    (if (<= y 0)
        (if (<= x 0) (brake) (steer-north))
        (if (<= x 1) (speed-up) (steer-north)))
    (if (>= vy 2)
        (steer-east)
        (if (<= vy 0) (speed-east) (brake-north))))
