(in-world "cartpole" :max-steps 20)

(if (or (and (or (>= vel 0.0328) (and (< pos -0.805) (< angle -0.0126))) (< vel 2.06))
        (< spin -0.012))
    (push-left)
    (push-right))
