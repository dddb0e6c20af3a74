;;; The loop macro.

(let ((i 0)) (loop (when (> (incf i) 3) (return i)))) ; => 4
(loop for i from 1 to 3 collect i) ; => (1 2 3)
(loop for i below 3 collect i) ; => (0 1 2)
(loop for i from 10 downto 1 by 4 collect i) ; => (10 6 2)
(loop for i downfrom 3 above 0 collect i) ; => (3 2 1)
(loop for i from 0 to 1 by 0.5 collect i) ; => (0 0.5 1.0)
(loop for i from 3 to 1 collect i) ; => nil
(loop for i from 1 to 3 finally (return i)) ; => 4
(loop for i below 3 finally (return i)) ; => 3
(loop for i from 1 to 3 by 0 collect i) ; => error
(loop for x in '(a b) for i from 1 collect (cons i x)) ; => ((1 . a) (2 . b))
(loop for x on '(1 2 3) collect x) ; => ((1 2 3) (2 3) (3))
(loop for (a b) on '(1 2 3) by #'cddr collect (list a b)) ; => ((1 2) (3 nil))
(loop for (a . b) in '((1 . 2)) collect (+ a b)) ; => (3)
(loop for (nil b) in '((1 2)) collect b) ; => (2)
(loop for c across "ab" collect c) ; => (#\a #\b)
(loop for x in '(1 2) finally (return x)) ; => 2
(loop for x in 5 collect x) ; => error
(loop repeat 3 collect 'a) ; => (a a a)
(loop repeat 0 collect 'a) ; => nil
(loop repeat 2.5 count t) ; => 3
(loop repeat 4 for x = 1 then (* 2 x) collect x) ; => (1 2 4 8)
(loop for i below 3 for s = (* i i) collect s) ; => (0 1 4)
(loop repeat 6 for a = 0 then b and b = 1 then (+ a b) collect a) ; => (0 1 1 2 3 5)
(loop for x in '(1 2 3) and p = nil then x collect (list p x)) ; => ((nil 1) (1 2) (2 3))
(loop with a = 1 with b = (1+ a) repeat 1 collect b) ; => (2)
(let ((a 5)) (loop with a = 1 and b = a return b)) ; => 5
(loop with (a b) = '(1 2) return (+ a b)) ; => 3
(loop for i from 1 while (< i 4) sum i) ; => 6
(loop for i from 1 collect i until (= i 2)) ; => (1 2)
(loop for x in '(3 1 2) maximize x) ; => 3
(loop for x in '(3 1 2) minimizing x) ; => 1
(loop for x in '(-3 -1) maximize x) ; => -1
(loop for x in '(1 nil 2) count x) ; => 2
(loop for x in '((1) nil (2 3)) append x) ; => (1 2 3)
(loop for i below 2 nconc (list i i)) ; => (0 0 1 1)
(loop for i below 2 collect i append '(a)) ; => (0 a 1 a)
(loop for i below 2 collect i sum i) ; => error
(loop for x in nil sum x) ; => 0
(loop for i below 5 if (evenp i) collect i into e else collect i into o finally (return (values e o))) ; => (0 2 4), (1 3)
(loop for i below 4 when (oddp i) collect i and collect '- end collect '!) ; => (! 1 - ! ! 3 - !)
(loop for i below 4 unless (oddp i) sum i) ; => 2
(loop for x in '(a b) when (member x '(b c)) return it) ; => (b c)
(loop for i below 6 when (evenp i) when (> i 2) collect i else collect 'low) ; => (low low 4)
(loop for x in '(2 4) always (evenp x)) ; => t
(loop for x in '(2 3) never (oddp x)) ; => nil
(loop for x in '(1 2) thereis (and (evenp x) x)) ; => 2
(loop named outer for i below 3 do (loop for j below 3 when (= j 1) do (return-from outer (list i j)))) ; => (0 1)
(let (r) (loop initially (push 'i r) for x in '(1) do (push x r) (push x r) finally (push 'f r)) r) ; => (f 1 1 i)
(loop :for i :from 1 :to 2 :collect i) ; => (1 2)
(loop for i of-type fixnum below 2 collect i) ; => (0 1)
(loop for i frmo 1) ; => error
(let ((x '(1 2))) (loop for x in x collect x)) ; => (1 2)
(let ((h (make-hash-table))) (setf (gethash 'a h) 1 (gethash 'b h) 2) (loop for k being the hash-keys of h using (hash-value v) collect (cons k v))) ; => ((a . 1) (b . 2))
(let ((it 'outer)) (loop for x in '(1 2) when x collect it and collect it)) ; => (1 outer 2 outer)
(let ((it 'outer)) (loop for x in '(1 nil) when x collect it else collect it)) ; => (1 outer)
(let ((it 'outer)) (loop for x in '(1 nil) when x collect it else collect it and collect it)) ; => (1 outer outer)
(let ((it 'outer)) (loop for x in '(1 nil) unless x collect it)) ; => (nil)
(let ((it 'outer)) (loop for x in '(1 nil) unless x collect 0 else collect it)) ; => (outer 0)
(let ((it 'outer)) (loop for x in '(1 2) when x do (list x) and collect it)) ; => (outer outer)
(let ((it 'outer)) (loop for x in '(1 2) when x when (* x 10) collect it end and collect it)) ; => (10 outer 20 outer)
(let ((it 'outer)) (loop for x in '(1 2) when x collect it and when (* x 10) collect it)) ; => (1 10 2 20)
(let ((it 'outer)) (loop for x in '(1 2) when x collect it collect it)) ; => (1 outer 2 outer)
(let ((it 'outer)) (loop for x in '(1 2) when x collect 0 and return it)) ; => outer
