"""`toyblocks preview`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    look: Annotated[str, typer.Argument(help="plain, randomized, or a look's YAML file.")],
    out: Annotated[Path, typer.Option(help="The picture to write: .png, .jpg or .webp.")] = Path("preview.png"),
    draws: Annotated[int, typer.Option(min=1, max=64, help="How many times to draw the look.")] = 12,
    size: Annotated[tuple[int, int], typer.Option(min=16, max=2048, help="Frames' width and height.")] = (224, 224),
    seed: Annotated[int, typer.Option(help="Which draws.")] = 0,
) -> None:
    """Write a contact sheet of a look: several draws, each through all of its cameras."""
    from toyblocks.errors import InputError
    from toyblocks.render.assets.pictures import check_pictures
    from toyblocks.render.look.schema import load_look
    from toyblocks.storage.files import atomic_file

    if out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp") or out.is_dir():
        raise InputError(f"--out {out}: name a .png, .jpg or .webp file.")
    loaded = load_look(look)
    check_pictures(loaded.hdri_files(), loaded.table_files())
    from toyblocks.render.preview import contact_sheet

    sheet = contact_sheet(loaded, list(loaded.cameras), size, draws, seed)
    try:
        with atomic_file(out) as partial:
            sheet.save(partial, quality=88)
    except OSError as error:
        raise InputError(f"--out {out} can't be written: {error.strerror or error}.") from error
    print(f"Wrote {out}: {draws} draw{'s' * (draws > 1)} through {', '.join(loaded.cameras)}.")
