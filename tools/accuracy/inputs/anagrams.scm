;; SPDX-License-Identifier: GPL-2.0
;; Recursion, strings, sorting with a callback, and a hash table.
(define (key word) (list->string (sort (string->list word) char<?)))
(define (word n) (if (< n 5) "" (string-append (word (quotient n 5))
                                               (string (integer->char (+ 97 (modulo n 11)))))))
(let loop ((n 0) (seen (make-hash-table)))
  (let ((next (word (* n 7919))))
    (hash-set! seen (key next) (cons next (hash-ref seen (key next) '())))
    (loop (+ n 1) (if (zero? (modulo n 500)) (make-hash-table) seen))))
