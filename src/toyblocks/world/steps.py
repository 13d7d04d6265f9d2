"""A step of a plan."""

from dataclasses import dataclass

#: Stands in place of a skill's name in an episode's last segment, in which the robot holds still.
DONE = "done"

#: The option of a step that puts its block down on the table.
TABLE = "table"


@dataclass(frozen=True)
class Step:
    """A skill applied to block slots, the first of which it acts on. `option` is `table`, a direction or ''."""

    skill: str
    blocks: tuple[int, ...]
    option: str = ""

    def text(self, names: tuple[str, ...]) -> str:
        """The step in PDDL, such as `(place a b)`, for block `names` in slot order."""
        return f"({' '.join([self.skill, *(names[slot] for slot in self.blocks), self.option]).strip()})"

    @property  # TRANSITION: use skills.registry.command_of
    def action(self) -> str:
        """The text that a policy is given: `place`, `flip left`."""
        return self.skill if self.option in ("", "table") else f"{self.skill} {self.option}"
