import re
import runpy
from pathlib import Path

from toyblocks.dataset.report.summary import summarize

PAGE = (Path(__file__).parents[2] / "docs/dataset.md").read_text(encoding="utf-8")


def listed(heading):
    """The names in the first column of the table under this heading."""
    section = PAGE.partition(f"# {heading}\n")[2].partition("\n#")[0]
    return {
        name for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for name in re.findall("`(.*?)`", cell)
    }


def test_the_page_lists_exactly_what_is_stored(shop, dataset, tmp_path):
    fields = {key.replace("front", "<camera>") for key in shop.meta(dataset, "info")["features"]}
    assert listed("Recorded fields") == fields | {f"observation.images.<camera>_{kind}" for kind in ("depth", "mask")}
    assert listed("Facts per episode") == set(shop.facts(dataset)[0])
    assert listed("Summary and report") == set(summarize([], tmp_path / "summary.json")) - {"format_version"}


def test_the_replay_example_runs(dataset, capsys):
    (example,) = (code for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "replay" in code)
    path = dataset.with_name("example.py")
    path.write_text(example.replace("results/quickstart/dataset", str(dataset)))
    runpy.run_path(str(path))
    assert "(on " in capsys.readouterr().out
