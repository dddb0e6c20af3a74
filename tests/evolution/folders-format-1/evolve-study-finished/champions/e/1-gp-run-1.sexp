(in-world "cartpole" :max-steps 20)

(if (or (< spin 0.209) (>= vel 0.015)) (push-left) (push-right))
