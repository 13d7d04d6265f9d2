"""`toyblocks preview`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toyblocks.errors import InputError, suggest

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

    from toyblocks.render.look.schema import Look
    from toyblocks.robots import Robot

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
QUALITY = 88
PHOTO_SIDES = (16, 1280)  # pixels: a photo's least side, and the most that it is shown at
ASPECT_TOLERANCE = 0.02
JOINT_TOLERANCE = 0.05  # rad by which a real arm's reading may pass a limit
OPENING_TOLERANCE = 0.005  # m
MOST_TABLE_HEIGHT = 0.7  # m above or below the robot's base


def _state(robot: "Robot", joints: str | None) -> "np.ndarray":
    """The arm's joint angles, then the opening."""
    import numpy as np

    count = robot.joint_count
    if joints is None:
        return np.append(robot.arm.home, robot.gripper.max_opening)
    form = f"the {count} joint angles of '{robot.name}' in radians, then if you like the gripper's opening in metres"
    try:
        state = np.array([float(word) for word in joints.strip("[]() ").replace(",", " ").split()])
    except ValueError:
        raise InputError(f"--joints: expected numbers, {form}.") from None
    if len(state) == count:
        state = np.append(state, robot.gripper.max_opening)
    if len(state) != robot.action_size:
        raise InputError(f"--joints: expected {form}, but found {len(state)} numbers.")
    for name, angle, lower, upper in zip(robot.arm.joint_names, state, robot.arm.lower, robot.arm.upper, strict=False):
        if not lower - JOINT_TOLERANCE <= angle <= upper + JOINT_TOLERANCE:
            raise InputError(f"--joints: {name} goes from {lower:.3g} to {upper:.3g} radians, and not to {angle:g}.")
    if not -OPENING_TOLERANCE <= state[-1] <= robot.gripper.max_opening + OPENING_TOLERANCE:
        raise InputError(f"--joints: the gripper opens up to {robot.gripper.max_opening:g} m, and not {state[-1]:g}.")
    return state


def _camera_of_photo(look: "Look", cameras: list[str]) -> str:
    """The one that is named, or else the look's only calibrated camera."""
    names = cameras or [name for name, camera in look.cameras.items() if camera.calibrated]
    if len(names) != 1:
        raise InputError(
            f"--photo: say which one camera took it, with --camera. Choose from: {', '.join(look.cameras)}."
        )
    return names[0]


def _read_photo(path: Path, look: "Look", camera: str) -> "Image.Image":
    from toyblocks.render.assets.pictures import read_picture

    photo = read_picture(path)
    width, height = photo.size
    resolution = look.cameras[camera].resolution or photo.size
    if abs(width / height / (resolution[0] / resolution[1]) - 1) > ASPECT_TOLERANCE:
        raise InputError(
            f"{path} is {width}x{height}, but the camera '{camera}' was calibrated at {resolution[0]}x{resolution[1]}, "
            "which is another shape. Take the photo in the mode that was calibrated, and don't crop it."
        )
    least, most = PHOTO_SIDES
    photo.thumbnail((most, most))
    if min(photo.size) < least:
        raise InputError(f"{path} is {width}x{height}, which is too small or too narrow.")
    return photo


def _save(picture: "Image.Image", out: Path) -> None:
    from toyblocks.storage.files import atomic_file

    try:
        with atomic_file(out) as partial:
            picture.save(partial, quality=QUALITY)
    except OSError as error:
        raise InputError(f"--out {out} can't be written: {error.strerror or error}.") from error


def command(
    look: Annotated[str, typer.Argument(help="plain, randomized, or a look's YAML file.")],
    out: Annotated[Path, typer.Option(help="The picture to write: .png, .jpg or .webp.")] = Path("preview.png"),
    draws: Annotated[int, typer.Option(min=1, max=64, help="How many times to draw the look.")] = 12,
    size: Annotated[tuple[int, int], typer.Option(min=16, max=2048, help="Frames' width and height.")] = (224, 224),
    seed: Annotated[int, typer.Option(help="Which draws.")] = 0,
    robot: Annotated[str | None, typer.Option(help="A robot's name, or a robot file.")] = None,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to show; may be repeated. By default all.")] = None,
    photo: Annotated[Path | None, typer.Option(help="A photo from the real camera, to lay the render over.")] = None,
    joints: Annotated[
        str | None, typer.Option(help="The arm in the photo: its angles in radians, then the opening in metres.")
    ] = None,
    table_height: Annotated[
        float | None, typer.Option(help="The table's top, in metres above the robot's base.")
    ] = None,
) -> None:
    """Write a contact sheet of a look, or lay one of its cameras over a photo to check a calibration."""
    import numpy as np

    from toyblocks.render.look.checks import check_cameras, check_files
    from toyblocks.render.look.schema import load_look
    from toyblocks.robots import DEFAULT_ROBOT, load_robot

    if out.suffix.lower() not in SUFFIXES or out.is_dir():
        raise InputError(f"--out {out}: name a .png, .jpg or .webp file.")
    if photo and out.exists() and photo.exists() and out.samefile(photo):
        raise InputError(f"--out {out} is the photo itself: name another file.")
    if joints is not None and not photo:
        raise InputError("--joints says how the arm stands in a photo, so it needs --photo.")
    if table_height is not None and not abs(table_height) <= MOST_TABLE_HEIGHT:
        raise InputError(f"--table-height is in metres above the robot's base, and can't be {table_height:g}.")
    loaded = load_look(look)
    check_files(loaded)
    for name in camera or ():
        if name not in loaded.cameras:
            raise InputError(f"--camera: {look} has no camera '{name}'. {suggest(name, loaded.cameras)}")
    rig = load_robot(robot or DEFAULT_ROBOT)
    if table_height is None:
        table_height = float(np.mean(rig.workspace.table_height))
    cameras = [_camera_of_photo(loaded, camera or [])] if photo else list(dict.fromkeys(camera or loaded.cameras))
    try:
        check_cameras(loaded, cameras, rig, table_height)
    except InputError as error:
        raise InputError(f"{look}: {error}") from error

    if photo:
        state = _state(rig, joints)
        real = _read_photo(photo, loaded, cameras[0])
        from toyblocks.render.preview import bare_scene, over_photo

        _save(over_photo(loaded, cameras[0], bare_scene(rig, state, table_height), real), out)
        pose = "as given" if joints else "at home (--joints says how it really stood)"
        print(f"Wrote {out}: the photo, the render, their blend and the outline of '{rig.name}' {pose}.")
    else:
        from toyblocks.render.preview import contact_sheet

        _save(contact_sheet(loaded, rig, cameras, size, draws, seed, table_height), out)
        print(f"Wrote {out}: {draws} draw{'s' * (draws > 1)} through {', '.join(cameras)}.")
