;; SPDX-License-Identifier: GPL-2.0
;; Plans journeys without end: structures, a heap, special variables, strings and ratios.
(defstruct stop name (lines nil) (time nil))
(defvar *budget*)

(defun meld (a b)
  (cond ((null a) b)
        ((null b) a)
        ((<= (caar a) (caar b)) (list (first a) (meld (third a) b) (second a)))
        (t (meld b a))))

(defun network (size)
  (let ((stops (coerce (loop for n below size collect (make-stop :name (format nil "~R" n))) 'vector)))
    (loop for stop across stops
          do (dotimes (n 3) (push (cons (/ (1+ (random 20)) 3) (aref stops (random size)))
                                  (stop-lines stop))))
    stops))

(defun travel (heap &key (reached nil))
  (if (or (null heap) (minusp (decf *budget*)))
      reached
      (destructuring-bind ((time . stop) left right) heap
        (let ((rest (meld left right)))
          (unless (stop-time stop)
            (setf (stop-time stop) time)
            (push (string-capitalize (stop-name stop)) reached)
            (loop for (minutes . to) in (stop-lines stop)
                  do (setf rest (meld rest (list (cons (+ time minutes) to) nil nil)))))
          (travel rest :reached reached)))))

(loop (let ((*budget* 400))
        (apply #'concatenate 'string (travel (list (cons 0 (aref (network 120) 0)) nil nil)))))
