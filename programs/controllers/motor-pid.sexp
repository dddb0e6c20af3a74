;;; A PID controller for the motor, with gains picked by hand. `rgp tune motor-pid` improves them.
;;; Time is in steps, so the gains take in the step's length.

(in-world "motor")

(defparameter *kp* 0.3)
(defparameter *ki* 0.03)
(defparameter *kd* 0.1)
(defparameter *windup* 400.0) ; the most that the summed error may reach
(defparameter *filter* 0.5)   ; the rate at which the smoothed speed follows the tachometer

(let ((err (- setpoint tacho)))
  (act (+ (* *kp* err)
          (* *ki* (integral err *windup*))
          ;; Of the speed and not the error, so that a jump in the set-point gives no kick.
          (* -1 *kd* (delta (smooth *filter* tacho))))))
