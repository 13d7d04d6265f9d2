"""How each fact is said in English. Task text is written from this table, and sentences are read by it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Phrase:
    """Templates in which {0} and {1} are blocks, {up} and {front} are faces, and {orientation} is such as o2."""

    statement: str  # with " is " or " has ", where its denial goes
    command: str
    undo: str = ""  # the command that makes the fact false, if there is a natural one
    also: tuple[str, ...] = ()  # more ways in which people type it


PHRASES = {
    "on": Phrase("{0} is on {1}", "put {0} on {1}", "take {0} off {1}", also=("{1} is under {0}",)),
    "on_table": Phrase("{0} is on the table", "put {0} on the table", "take {0} off the table"),
    "clear": Phrase("{0} is clear", "clear the top of {0}", "put something on {0}", also=("nothing is on {0}",)),
    "next_to": Phrase("{0} is next to {1}", "put {0} next to {1}", "move {0} away from {1}"),
    "readable": Phrase("{0} is readable", "make {0} readable"),
    "face_up": Phrase("{0} has {up} up", "turn {0} so that {up} points up", also=("{up} of {0} is up",)),
    "face_front": Phrase(
        "{0} has {front} to the front",
        "turn {0} so that {front} points to the front",
        also=("{front} of {0} is to the front",),
    ),
    "ori_of": Phrase(
        "{0} has {up} up and {front} to the front",
        "turn {0} so that {up} points up and {front} to the front",
        also=("{0} is in {orientation}",),
    ),
}

ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth"),
)
