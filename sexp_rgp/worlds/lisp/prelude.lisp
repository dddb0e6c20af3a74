;;; What a world has beside Lisp. (%draw) is the next number of the world's stream, from 0 to below 1.

(defun uniform (low high)
  (+ low (* (- high low) (%draw))))

;; The Box-Muller transform.
(defun normal (mean deviation)
  (+ mean (* deviation (sqrt (* -2.0 (log (- 1.0 (%draw))))) (cos (* 2.0 pi (%draw))))))

(defmacro one-of (option &rest others)
  (let ((place (gensym))
        (count 0))
    `(let ((,place (* ,(1+ (length others)) (%draw))))
       (cond ,@(mapcar (lambda (form) `((< ,place ,(incf count)) ,form))
                       (butlast (cons option others)))
             (t ,(car (last (cons option others))))))))

(defun between (low value high)
  (<= low value high))
