;;; What a world has beside Lisp. (%draw) is the next number of its stream, from 0 to below 1.
;;; The parameters' names are such that no global of the world's can have one.

(defun uniform (%low %high)
  "A random number from low to below high."
  (+ %low (* (- %high %low) (%draw))))

;; The Box-Muller transform.
(defun normal (%mean %deviation)
  "A random number from the normal distribution."
  (+ %mean (* %deviation (sqrt (* -2.0 (log (- 1.0 (%draw))))) (cos (* 2.0 pi (%draw))))))

(defmacro one-of (option &rest %others)
  "Evaluate one of the options, each as likely as any other."
  (let ((%place (gensym))
        (%options (cons option %others))
        (%count 0))
    `(let ((,%place (* ,(length %options) (%draw))))
       (cond ,@(mapcar (lambda (%form) `((< ,%place ,(incf %count)) ,%form)) (butlast %options))
             (t ,(car (last %options)))))))

(defun between (%low %value %high)
  "True when low <= value <= high."
  (<= %low %value %high))
