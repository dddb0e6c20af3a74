(in-world "cartpole" :max-steps 60)

(defparameter *lead* 0.3)

(defun lean ()
  (+ angle (* *lead* spin)))

(if (> (lean) -0.012) (push-right) (push-left))
