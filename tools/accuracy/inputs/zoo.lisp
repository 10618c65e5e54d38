;; SPDX-License-Identifier: GPL-2.0
;; Feeds animals without end: generic functions, conditions and sequences.
(defclass animal () ((name :initarg :name :reader name) (food :initform 0 :accessor food)))
(defclass bird (animal) ())
(defclass herd (animal) ((members :initarg :members :reader members)))
(define-condition sated (error) ())

(defgeneric feed (animal amount))
(defmethod feed ((animal animal) amount)
  (when (> (incf (food animal) amount) 40) (error 'sated)))
(defmethod feed :around ((bird bird) amount) (call-next-method bird (isqrt amount)))
(defmethod feed ((herd herd) amount)
  (map nil (lambda (member) (handler-case (feed member amount) (sated () (setf (food member) 0))))
       (members herd)))

(defun breed (depth)
  (if (zerop depth)
      (make-instance (if (zerop (random 2)) 'bird 'animal) :name (write-to-string (random 999)))
      (make-instance 'herd :members (coerce (loop repeat 3 collect (breed (1- depth))) 'vector))))

(defun names (animal)
  (if (typep animal 'herd)
      (reduce #'append (members animal) :key #'names)
      (list (string-upcase (reverse (name animal))))))

(loop (let ((zoo (breed 4)))
        (dotimes (day 10) (feed zoo day))
        (remove-duplicates (stable-sort (names zoo) #'string<) :test #'string=)))
