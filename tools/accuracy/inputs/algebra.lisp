;; SPDX-License-Identifier: GPL-2.0
;; Derives, simplifies and ranks terms without end.
(defun term (depth)
  (if (zerop depth)
      (if (zerop (random 2)) 'x (random 5))
      (list (if (zerop (random 2)) '+ '*) (term (1- depth)) (term (random depth)))))

(defun derive (term)
  (cond ((atom term) (if (eq term 'x) 1 0))
        ((eq (first term) '+) (cons '+ (mapcar #'derive (rest term))))
        (t (destructuring-bind (a b) (rest term)
             `(+ (* ,(derive a) ,b) (* ,a ,(derive b)))))))

(defun value (term x)
  (cond ((eq term 'x) (values x 1))
        ((atom term) (values term 1))
        (t (multiple-value-bind (a m) (value (second term) x)
             (multiple-value-bind (b n) (value (third term) x)
               (values (funcall (first term) a b) (+ m n)))))))

(loop (let ((seen (make-hash-table :test #'equal)))
        (dotimes (i 30)
          (let ((term (derive (term 6))))
            (setf (gethash term seen) (catch 'large
                                        (let ((value (value term 3/2)))
                                          (if (> value 1000) (throw 'large 0) value))))))
        (format nil "~{~a ~}" (sort (loop for v being the hash-values of seen collect v) #'<))))
