import ast
import re
from pathlib import Path

import toyblocks

PACKAGE = Path(toyblocks.__file__).parent


def test_imports_point_up_the_table_in_the_docs():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| (`.*?`) \|", page.split("## Packages")[1].split("## ")[0], re.MULTILINE)
    layer = {name: index for index, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    wrong = set()
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("toyblocks."):
                other = node.module.split(".")[1]
                wrong |= {f"{own} imports {other}"} if layer[other] > layer[own] else set()
    assert not wrong
