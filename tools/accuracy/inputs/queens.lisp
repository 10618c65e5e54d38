;; SPDX-License-Identifier: GPL-2.0
;; Places queens and tallies the boards without end: closures, several values, tables and big numbers.
(defstruct board (queens nil) (score 0))

(defun safe (column queens)
  (loop for other in queens for distance from 1
        never (member (abs (- other column)) (list 0 distance))))

(defun place (size queens found)
  (if (= (length queens) size)
      (funcall found queens)
      (dotimes (column size)
        (when (safe column queens) (place size (cons column queens) found)))))

(defun score (queens)
  (multiple-value-bind (whole rest) (floor (reduce (lambda (a b) (+ (* a 1000003) b)) queens) 97)
    (values (gcd whole (expt 7 30)) rest)))

(defun first-board (size)
  (block search (place size nil (lambda (queens) (return-from search queens)))))

(loop (let ((boards (make-hash-table :test #'equal)))
        (place 7 nil (lambda (queens)
                       (setf (gethash (format nil "~{~D~^ ~}" queens) boards)
                             (make-board :queens queens :score (nth-value 1 (score queens))))))
        (unwind-protect (first-board 8)
          (sort (loop for board being the hash-values of boards collect board)
                #'< :key #'board-score))))
