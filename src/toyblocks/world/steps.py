"""A step of a plan."""

from dataclasses import dataclass

#: Stands in place of a skill's name in an episode's last segment, in which the robot holds still.
DONE = "done"

#: The option of a step that puts its block down on the table.
TABLE = "table"


@dataclass(frozen=True)
class Step:
    """A skill applied to blocks."""

    skill: str
    blocks: tuple[int, ...]  # slots; the first is the block that is acted on
    option: str = ""  # a direction, TABLE, the name of a region, or ''
    to_home: bool = False  # it puts the block where the goal wants it on the table, rather than anywhere free

    def text(self, names: tuple[str, ...]) -> str:
        """The step in PDDL, such as `(place a b)`, for block `names` in slot order."""
        words = [self.skill, *(names[slot] for slot in self.blocks), self.option]
        return f"({' '.join(words).strip()})"
