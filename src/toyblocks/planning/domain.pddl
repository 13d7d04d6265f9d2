; The task level of ToyBlocks. An action called `skill` or `skill-something` is carried out by that skill.
; Geometry is not in here: a step that turns out not to fit adds a precondition, and the search runs again.
(define (domain toyblocks)
  (:requirements :strips :typing)
  (:types block surface way orientation)
  (:predicates
    (on ?a - block ?b - block)
    (on_table ?a - block)
    (clear ?a - block)
    (holding ?a - block)
    (handempty)
    (ori_of ?a - block ?o - orientation)

    ; Goals are strict and start scenes are not. The robot centres each block that it puts down, and
    ; squares it too, unless it is stacked on a block that stands askew and the goal doesn't mind.
    (centred ?a - block)   ; within a quarter of an edge of the middle of its support
    (square ?a - block)    ; within 15 degrees of its orientation

    ; A relation between two blocks on the table. It ends when either of them is moved.
    (next_to ?a - block ?b - block)

    ; Where each quarter turn leads; these never change.
    (flips ?way - way ?from - orientation ?to - orientation)
    (rotates ?way - way ?from - orientation ?to - orientation))

  (:action pick-from-table
    :parameters (?a - block)
    :precondition (and (handempty) (clear ?a) (on_table ?a))
    :effect (and (holding ?a) (not (handempty)) (not (clear ?a)) (not (on_table ?a))))

  (:action pick-from-block
    :parameters (?a - block ?b - block)
    :precondition (and (handempty) (clear ?a) (on ?a ?b))
    :effect (and (holding ?a) (clear ?b) (not (handempty)) (not (clear ?a)) (not (on ?a ?b))))

  (:action place-on-table
    :parameters (?a - block ?table - surface)
    :precondition (holding ?a)
    :effect (and (on_table ?a) (clear ?a) (centred ?a) (square ?a) (handempty) (not (holding ?a))))

  (:action place-on-block
    :parameters (?a - block ?b - block)
    :precondition (and (holding ?a) (clear ?b))
    :effect (and (on ?a ?b) (clear ?a) (centred ?a) (square ?a) (handempty) (not (holding ?a)) (not (clear ?b))))

  (:action rotate
    :parameters (?a - block ?way - way ?from - orientation ?to - orientation)
    :precondition (and (handempty) (clear ?a) (ori_of ?a ?from) (rotates ?way ?from ?to))
    :effect (and (ori_of ?a ?to) (not (ori_of ?a ?from)) (centred ?a) (square ?a)))

  (:action flip
    :parameters (?a - block ?way - way ?from - orientation ?to - orientation)
    :precondition (and (handempty) (clear ?a) (ori_of ?a ?from) (flips ?way ?from ?to))
    :effect (and (ori_of ?a ?to) (not (ori_of ?a ?from)) (centred ?a) (square ?a)))

  (:action push
    :parameters (?a - block ?b - block)
    :precondition (and (handempty) (clear ?a) (on_table ?a) (on_table ?b))
    :effect (and (next_to ?a ?b) (next_to ?b ?a)))
)
