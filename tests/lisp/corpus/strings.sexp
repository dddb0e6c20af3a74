;;; Strings and characters.

(string 'abc) ; => "ABC"
(string #\a) ; => "a"
(string 1) ; => error
(string-upcase "aB1") ; => "AB1"
(string-downcase 'Abc) ; => "abc"
(string-upcase "abc" :start 1) ; => "aBC"
(string-capitalize "hello wORLD 2nd don't") ; => "Hello World 2nd Don'T"
(string-trim " x" " xax ") ; => "a"
(string-left-trim '(#\a) "aab") ; => "b"
(string= "a" "a") ; => t
(string= 'a "A") ; => t
(string= "abc" "xbc" :start1 1 :start2 1) ; => t
(string-equal "a" "A") ; => t
(string< "abc" "abd") ; => 2
(string< "b" "a") ; => nil
(string> "ab" "a") ; => 1
(string<= "a" "a") ; => 1
(string/= "ab" "ac") ; => 1
(string-lessp "a" "B") ; => 0
(make-string 2 :initial-element #\x) ; => "xx"
(char "abc" 0) ; => #\a
(char-code #\A) ; => 65
(code-char 97) ; => #\a
(char< #\a #\b #\c) ; => t
(char-equal #\a #\A) ; => t
(digit-char-p #\7) ; => 7
(digit-char-p #\a) ; => nil
(digit-char 11 16) ; => #\B
(alpha-char-p #\1) ; => nil
(parse-integer " -12 ") ; => -12, 5
(parse-integer "12x") ; => error
(parse-integer "12 x" :junk-allowed t) ; => 12, 2
(parse-integer "x" :junk-allowed t) ; => nil, 0
(parse-integer "ff" :radix 16) ; => 255, 2
(princ-to-string '(a "b" #\c :d 1.5)) ; => "(a b c d 1.5)"
(prin1-to-string '(a "b" #\c :d)) ; => "(a \"b\" #\\c :d)"
(write-to-string 1/2) ; => "1/2"
(with-output-to-string (s) (princ 1 s) (terpri s) (fresh-line s) (print 'a s)) ; => "1\n\na "
(with-output-to-string (*standard-output*) (write-line "a") (format t "b~&c")) ; => "a\nb\nc"
