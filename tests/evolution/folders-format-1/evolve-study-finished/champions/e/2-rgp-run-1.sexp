(in-world "cartpole" :max-steps 20)

(if (< angle 0.00404) (push-left) (push-right))
