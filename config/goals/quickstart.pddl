; A tower of three, with a letter on top that faces the camera. The start is left open, so each episode draws its own.
(define (problem quickstart)
  (:domain blocks)
  (:objects a red green blue 7 - block)
  (:init)
  (:goal (and (on a red) (on red green) (readable a))))
