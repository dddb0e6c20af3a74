;;; Checks the corpus against SBCL:  sbcl --script tests/lisp/corpus/verify.lisp FILE...
;;; Each form is followed by "; => " and its values, or by "; => error".
;;; With --write before the files, SBCL's results replace the expected ones.

(setf *read-default-float-format* 'double-float
      *print-case* :downcase
      *print-right-margin* most-positive-fixnum)

;; Code prints on one line, as any other list does.
(setf *print-pprint-dispatch* (copy-pprint-dispatch))
(set-pprint-dispatch '(cons (member if let let* progn lambda block setq)) #'pprint-linear)

(defparameter +marker+ "; =>")

(defun result-of (text)
  (handler-case
      (let ((results (let ((*error-output* (make-broadcast-stream))
                           (*standard-output* (make-broadcast-stream)))
                       (multiple-value-list (eval (read-from-string text))))))
        (format nil "~{~s~^, ~}" results))
    (error () "error")))

(defun one-line (text)
  (with-output-to-string (out)
    (loop for character across text
          do (if (char= character #\Newline) (write-string "\\n" out) (write-char character out)))))

(defun verified-lines (path)
  "The file's lines with SBCL's results in them, and how many of those differ from its own."
  (let ((*package* (make-package (gensym) :use '(:common-lisp))) (pending "") (differences 0))
    (with-open-file (in path :external-format :utf-8)
      (values
       (loop for line = (read-line in nil)
             while line
             collect (let ((at (search +marker+ line :from-end t)))
                       (setf pending (format nil "~a~%~a" pending (subseq line 0 at)))
                       (if at
                           (let* ((result (one-line (result-of (shiftf pending ""))))
                                  (new (string-right-trim " " (format nil "~a~a ~a" (subseq line 0 at) +marker+ result))))
                             (unless (string= new line)
                               (incf differences)
                               (format t "~a: SBCL gives ~a~%" path new))
                             new)
                           line)))
       differences))))

(let* ((arguments (rest sb-ext:*posix-argv*))
       (writing (equal (first arguments) "--write"))
       (total 0))
  (dolist (path (if writing (rest arguments) arguments))
    (multiple-value-bind (lines differences) (verified-lines path)
      (if writing
          (with-open-file (out path :direction :output :if-exists :supersede :external-format :utf-8)
            (format out "~{~a~%~}" lines))
          (incf total differences))))
  (sb-ext:exit :code (min total 1)))
