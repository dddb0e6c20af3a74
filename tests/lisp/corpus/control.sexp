;;; Conditionals, blocks and other ways of choosing what runs.

(if 0 'yes 'no) ; => yes
(if "" 'yes) ; => yes
(if '() 'yes) ; => nil
(if) ; => error
(if 1 2 3 4) ; => error
(cond) ; => nil
(cond (nil 1) (2)) ; => 2
(cond ((= 1 2) 'a) ((= 1 1) 'b 'c) (t 'd)) ; => c
(cond (t)) ; => t
(cond 5) ; => error
(case 2 (1 'a) ((2 3) 'b) (t 'c)) ; => b
(case 'z (a 1) (otherwise 2)) ; => 2
(case nil (nil 1) ((nil) 2)) ; => 2
(case "a" ("a" 1) (t 2)) ; => 2
(case 1 (1)) ; => nil
(case 1.0 (1 'int) (1.0 'float)) ; => float
(case 't ((t) 1) (t 2)) ; => 1
(ecase 3 (1 'a)) ; => error
(typecase 1.5 (integer 'i) (float 'f)) ; => f
(typecase nil (cons 1) (null 2)) ; => 2
(typecase "s" ((or symbol string) 1) (t 2)) ; => 1
(etypecase 1 (string 1)) ; => error
(when t 1 2) ; => 2
(when nil 1) ; => nil
(unless nil 1 2) ; => 2
(unless t) ; => nil
(and) ; => t
(and 1 nil 2) ; => nil
(and 1 2) ; => 2
(or) ; => nil
(or nil 2 (error "no")) ; => 2
(progn) ; => nil
(prog1 1 2) ; => 1
(prog2 1 2 3) ; => 2
(block a (return-from a 1) 2) ; => 1
(block nil (return) 2) ; => nil
(block a (block b (return-from a 1)) 2) ; => 1
(block a (mapcar (lambda (x) (return-from a x)) '(7 8))) ; => 7
(return-from nowhere 1) ; => error
(funcall (block a (lambda () (return-from a 1)))) ; => error
(defun early (x) (when x (return-from early 'early)) 'late) ; => early
(list (early t) (early nil)) ; => (early late)
(dolist (x '(1 2 3)) (when (= x 2) (return x))) ; => 2
(let ((s 0)) (dolist (x '(1 2 3) s) (incf s x))) ; => 6
(dolist (x '(1) x)) ; => nil
(dolist (x 5)) ; => error
(dotimes (i 3 i)) ; => 3
(dotimes (i -1 'none)) ; => none
(let (r) (dotimes (i 3 r) (push i r))) ; => (2 1 0)
(let (fs) (dolist (x '(1 2)) (push (lambda () x) fs)) (mapcar #'funcall fs)) ; => (2 1)
(let (fs) (dotimes (i 2) (push (lambda () i) fs)) (mapcar #'funcall fs)) ; => (2 2)
(do ((i 0 (1+ i)) (r nil (cons i r))) ((= i 3) r)) ; => (2 1 0)
(do* ((i 0 (1+ i)) (j i i)) ((= i 3) j)) ; => 3
(catch 'a (throw 'a 1) 2) ; => 1
(catch 'a (catch 'b (throw 'a 1)) 2) ; => 1
(throw 'none 1) ; => error
(let (r) (block a (unwind-protect (return-from a) (push 1 r))) r) ; => (1)
(handler-case (error "x ~a" 1) (error (c) (format nil "~a" c))) ; => "x 1"
(handler-case (/ 1 0) (type-error () 'type) (division-by-zero () 'zero)) ; => zero
(handler-case (car 1) (type-error () 'type)) ; => type
(values (ignore-errors (error "x"))) ; => nil
(ignore-errors 1 2) ; => 2
(assert (= 1 1)) ; => nil
(assert nil) ; => error
(error "stop") ; => error
