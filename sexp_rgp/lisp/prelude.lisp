;;; The standard operators that Lisp says best.
;;; Each definition starts at the margin, has a documentation string and holds no blank line.
;;; A macro must put each of its arguments in its expansion once: a choice that appeared twice
;;; would get two qstates.

;;; Conditionals

(defmacro when (test &body forms)
  "Evaluate the forms unless TEST is nil."
  `(if ,test ,(%body forms)))

(defmacro unless (test &body forms)
  "Evaluate the forms if TEST is nil."
  `(if ,test nil ,(%body forms)))

(defun %body (forms)
  "One form that evaluates all of these."
  (if (cdr forms) (cons 'progn forms) (car forms)))

(defmacro cond (&rest clauses)
  "Evaluate the forms of the first clause (test form ...) whose test is not nil."
  (let ((waiting (reverse clauses)) (result nil))
    (%while waiting
            (let ((clause (%clause 'cond (car waiting))))
              (setq result
                    (if (null (cdr clause))
                        `(or ,(car clause) ,result)
                        (if (and (eq (car clause) t) (null result))
                            (cons 'progn (cdr clause))
                            `(if ,(car clause) ,(%body (cdr clause)) ,result)))
                    waiting (cdr waiting))))
    result))

(defun %clause (operator clause)
  "The clause, if it is a list."
  (if (consp clause)
      clause
      (error "each clause of `~a` must be a list, not ~s" operator clause)))

(defun %dispatch (operator value clauses test exhaustive)
  "A cond over the clauses, with TEST making the test of a variable against a clause's keys."
  (let ((key (make-symbol "KEY")))
    `(let ((,key ,value))
       (cond
        ,@(mapcar (lambda (clause)
                    (let ((keys (car (%clause operator clause))))
                      (cons (if (and (not exhaustive) (member keys '(t otherwise)))
                                (or (eq clause (car (last clauses)))
                                    (error "the `~a` clause of `~a` must be last" keys operator))
                                (funcall test key keys))
                            (or (cdr clause) (list nil)))))
                  clauses)
        ,@(when exhaustive
            `((t (error "no clause of `~a` matches ~s" ',operator ,key))))))))

(defun %key-test (key keys)
  "The test for a clause of case."
  (if (listp keys) `(member ,key ',keys) `(eql ,key ',keys)))

(defun %type-test (key type)
  "The test for a clause of typecase."
  `(typep ,key ',type))

(defmacro case (value &rest clauses)
  "Evaluate the clause (keys form ...) that lists VALUE, or else the one for t or otherwise."
  (%dispatch 'case value clauses #'%key-test nil))

(defmacro ecase (value &rest clauses)
  "As case, but it is an error if no clause matches."
  (%dispatch 'ecase value clauses #'%key-test t))

(defmacro typecase (value &rest clauses)
  "Evaluate the first clause (type form ...) whose type VALUE has."
  (%dispatch 'typecase value clauses #'%type-test nil))

(defmacro etypecase (value &rest clauses)
  "As typecase, but it is an error if no clause matches."
  (%dispatch 'etypecase value clauses #'%type-test t))

;;; Sequencing and iteration

(defmacro prog1 (first &body forms)
  "Evaluate all the forms; the first one's value."
  (let ((value (make-symbol "VALUE")))
    `(let ((,value ,first)) (progn ,@forms) ,value)))

(defmacro prog2 (first second &body forms)
  "Evaluate all the forms; the second one's value."
  `(progn ,first (prog1 ,second ,@forms)))

(defmacro locally (&body forms)
  "Evaluate the forms, which may begin with declarations."
  `(let () ,@forms))

(defmacro eval-when (situations &body forms)
  "Evaluate the forms, if :execute is among the situations."
  (when (intersection situations '(:execute eval)) `(progn ,@forms)))

(defmacro return (&optional value)
  "Leave the enclosing loop, or block named nil."
  `(return-from nil ,value))

(defmacro loop-finish ()
  "End the enclosing loop as if it had run its course."
  `(return-from %loop))

(defmacro dolist ((name list &optional result) &body forms)
  "Evaluate the forms with NAME bound to each element of the list; then RESULT."
  (let ((rest (make-symbol "REST")))
    `(block nil
       (let ((,rest ,list))
         (%while ,rest (let ((,name (%next ,rest))) ,@forms) (setq ,rest (cdr ,rest))))
       ,(when result `(let ((,name nil)) ,@(%declarations forms) ,result)))))

(defmacro dotimes ((name count &optional result) &body forms)
  "Evaluate the forms with NAME from 0 to below COUNT; then RESULT."
  (let ((end (make-symbol "END")))
    `(block nil
       (let ((,end ,count) (,name 0))
         ,@(%declarations forms)
         (%while (< ,name ,end) ,@(%statements forms) (setq ,name (1+ ,name)))
         ,result))))

(defun %statements (forms)
  "The forms after any declarations."
  (member-if-not (lambda (form) (and (consp form) (eq (car form) 'declare))) forms))

(defun %declarations (forms)
  "The declarations that the forms begin with."
  (ldiff forms (%statements forms)))

(defun %do (binder setter variables test results forms)
  "The expansion of do or do*."
  (let ((specs (mapcar (lambda (spec) (if (consp spec) spec (list spec))) variables)))
    `(block nil
       (,binder ,(mapcar (lambda (spec) (list (first spec) (second spec))) specs)
                ,@(%declarations forms)
                (%while (not ,test)
                        ,@(%statements forms)
                        (,setter ,@(mapcan (lambda (spec)
                                             (when (cddr spec) (list (first spec) (third spec))))
                                           specs)))
                ,@results))))

(defmacro do (variables (test &rest results) &body forms)
  "Step each variable (name first next), all at once, until TEST holds; then the results."
  (%do 'let 'psetf variables test results forms))

(defmacro do* (variables (test &rest results) &body forms)
  "As do, but the variables are bound and stepped one after another."
  (%do 'let* 'setq variables test results forms))

;;; Declarations

(defmacro defconstant (&whole source name value &optional documentation)
  "Define a name for a value that never changes."
  `(%defconstant ',name ,value ',source ,documentation))

(defmacro defstate (&whole source name value &optional documentation)
  "Define a variable that has this value again as each episode starts."
  `(%defstate ',name ,value ',source ,documentation))

(defmacro declaim (&rest declarations)
  "Accepted and ignored."
  nil)

;;; Multiple values

(defmacro multiple-value-bind (names form &body forms)
  "Bind the names to the values of FORM, around the forms."
  `(destructuring-bind (&optional ,@names &rest ,(make-symbol "MORE"))
       (multiple-value-list ,form)
     ,@forms))

(defmacro multiple-value-setq (names form)
  "Set the variables to the values of FORM."
  `(values (setf (values ,@names) ,form)))

(defmacro multiple-value-call (function &rest forms)
  "Call the function with all the values of all the forms."
  `(apply ,function (append ,@(mapcar (lambda (form) `(multiple-value-list ,form)) forms))))

(defmacro multiple-value-prog1 (first &body forms)
  "Evaluate all the forms; all the values of the first."
  `(values-list (prog1 (multiple-value-list ,first) ,@forms)))

(defmacro nth-value (index form)
  "One of the values of FORM, counting from 0."
  `(nth ,index (multiple-value-list ,form)))

;;; Errors and exits

(defmacro catch (tag &body forms)
  "Evaluate the forms, until a throw to TAG."
  `(%catch ,tag (lambda () ,@forms)))

(defmacro throw (tag result)
  "Leave the innermost catch for TAG, with this result."
  `(%throw ,tag (multiple-value-list ,result)))

(defmacro unwind-protect (form &body cleanup)
  "Evaluate FORM, and then the cleanup forms however it ends."
  `(%protect (lambda () ,form) (lambda () ,@cleanup)))

(defmacro handler-case (form &rest clauses)
  "Evaluate FORM; on an error, the first clause (type (name) form ...) that matches it."
  `(%handle (lambda () ,form)
            ,@(mapcan (lambda (clause)
                        (destructuring-bind (type (&optional name) &body forms) clause
                          (when (eq type :no-error) (error "a :no-error clause is not supported"))
                          `(',type (lambda (,(or name (make-symbol "CONDITION"))) ,@forms))))
                      clauses)))

(defmacro ignore-errors (&body forms)
  "Evaluate the forms; on an error, return nil and the condition."
  `(handler-case (progn ,@forms) (error (condition) (values nil condition))))

(defmacro assert (test &optional places control &rest arguments)
  "Signal an error if TEST is nil."
  `(unless ,test
     ,(if control `(error ,control ,@arguments) `(error "The assertion ~s failed." ',test))))

(defmacro check-type (place type &optional description)
  "Signal an error unless the value in the place is of the type."
  `(%check-type ,place ',place ',type))

(defun %check-type (value place type)
  "Signal an error unless the value is of the type."
  (unless (typep value type)
    (error "the value of ~s is ~s, which is not of type ~s" place value type)))

;;; Tools

(defmacro with-output-to-string ((name) &body forms)
  "The text that the forms print to the stream NAME."
  `(let ((,name (make-string-output-stream))) ,@forms (get-output-stream-string ,name)))

(defmacro trace (&rest names)
  "Print each call of these functions, and its result; the names now traced."
  `(%trace ',names))

(defmacro untrace (&rest names)
  "Stop tracing these functions, or all of them."
  `(%untrace ',names))

;;; Functions

(defun identity (value)
  "The value itself."
  value)

(defun constantly (value)
  "A function that returns this value, whatever it is given."
  (lambda (&rest arguments) value))

(defun complement (function)
  "A function that is true where this one is false."
  (lambda (&rest arguments) (not (apply function arguments))))

(defun notany (predicate sequence &rest sequences)
  "Whether the predicate holds for no element."
  (not (apply #'some predicate sequence sequences)))

(defun notevery (predicate sequence &rest sequences)
  "Whether the predicate fails for some element."
  (not (apply #'every predicate sequence sequences)))

(defun acons (key value alist)
  "The association list with a new pair in front."
  (cons (cons key value) alist))

(defun pairlis (keys values &optional alist)
  "The association list with a pair in front for each key and value."
  (if (= (length keys) (length values))
      (revappend (mapcar #'cons keys values) alist)
      (error "`pairlis` needs as many values as keys")))

(defun copy-alist (alist)
  "A copy of the association list and of its pairs."
  (mapcar (lambda (pair) (if (consp pair) (cons (car pair) (cdr pair)) pair)) alist))

(defun revappend (list tail)
  "The list reversed, followed by the tail."
  (append (reverse list) tail))

(defun nreconc (list tail)
  "As revappend."
  (revappend list tail))

(defun ldiff (list tail)
  "The elements of the list that come before its tail TAIL."
  (loop for rest on list until (eq rest tail) collect (car rest)))

(defun tailp (tail list)
  "Whether TAIL is one of the list's own tails."
  (do ((rest list (cdr rest))) ((or (eql rest tail) (atom rest)) (eql rest tail))))

(defun merge (type sequence1 sequence2 predicate &key key)
  "One sorted sequence from two."
  (stable-sort (concatenate type sequence1 sequence2) predicate :key key))

(defun nbutlast (list &optional (size 1))
  "As butlast, but by cutting the list short."
  (let ((kept (- (length list) size)))
    (when (plusp kept) (setf (cdr (nthcdr (1- kept) list)) nil) list)))

(defun make-sequence (type size &key initial-element)
  "A list, string or vector of this length."
  (coerce (make-list size :initial-element initial-element) type))

(defun map-into (target function sequence &rest sequences)
  "Store in the target the function's results on each element."
  (replace target (apply #'map 'list function sequence sequences)))

(defun character (name)
  "The character that a string or symbol of length one holds."
  (coerce (string name) 'character))

(defun logbitp (index integer)
  "Whether the bit at this index is set."
  (oddp (ash integer (- index))))

(defun %without-property (plist indicator)
  "A copy of the property list without the first value for the indicator."
  (let ((at (loop for rest on plist by #'cddr when (eq (car rest) indicator) return rest)))
    (append (ldiff plist at) (cddr at))))

(defun %step-size (size)
  "The size of a loop's step, if it is positive."
  (if (and (numberp size) (plusp size))
      size
      (error "in a loop, `by` needs a positive number, not ~s" size)))
