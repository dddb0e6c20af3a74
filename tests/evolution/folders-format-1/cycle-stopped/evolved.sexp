(in-world "turn.track" :alpha 1.0 :gamma 1.0 :lambda 0.0 :free-trials 0 :map "
#.....F
......F
...####
...####
...####
SSS####")

(if (<= y 1)
    (if (<= x 0)
        (if (<= y 0) (brake) (steer-north))
        (if (in-region 0 1 1 5) (speed-up) (steer-north)))
    (if (= vy 1)
        (if (in-region 0 0 3 5) (steer-east) (brake-north))
        (if (>= x 2)
            (steer-east)
            (if (<= x 0) (speed-north) (speed-east)))))
