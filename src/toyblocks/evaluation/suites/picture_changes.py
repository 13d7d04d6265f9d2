"""The suites that change what the cameras see. Values lie outside those of the built-in looks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from toyblocks.config.settings import Settings
from toyblocks.evaluation.suites.cases import Case, Patch
from toyblocks.evaluation.suites.changes import Change, Nominal, draw_from, framed
from toyblocks.render.cameras import orbited
from toyblocks.render.look.schema import Look
from toyblocks.world.formulas import blocks_in

LIGHT_FACTORS = ((0.2, 0.35), (1.8, 2.4))
LIGHT_KELVIN = ((2400, 3000), (11000, 15000))
LIGHT_ELEVATION = (15, 30)  # degrees, for long shadows
CAMERA_TURNS = ((-40, -25), (25, 40))  # degrees
PATCH_SIDE = 0.25  # of the picture's shorter side
PIXEL_NOISE = 0.08  # of full scale
NOISE_FACTOR = 2  # by which a look that is noisy already gets noisier
MOST_NOISE = 0.2  # that a look allows
JOINT_NOISE = 0.005  # rad


def _with[Section: Settings](section: Section, **changes: Any) -> Section:
    return section.model_copy(update=changes)


def fixed_cameras(look: Look) -> list[str]:
    return [name for name, camera in look.cameras.items() if camera.mount != "wrist"]


class Lighting(Change):
    name = "lighting"

    def unseen_by(self, cameras: Sequence[str], look: Look) -> str:
        return "" if cameras else "no camera is looked through"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        rng = self.rng(case.key)
        factor = draw_from(LIGHT_FACTORS, rng)
        kelvin = draw_from(LIGHT_KELVIN, rng)
        drawn = case.look
        key_lights = tuple(
            _with(light, strength=light.strength * factor, temperature=kelvin, elevation=rng.uniform(*LIGHT_ELEVATION))
            for light in drawn.key_lights
        )
        fill_lights = tuple(
            _with(light, strength=light.strength * factor, temperature=kelvin) for light in drawn.fill_lights
        )
        environment = _with(drawn.environment, strength=drawn.environment.strength * factor)
        return replace(case, look=_with(drawn, key_lights=key_lights, fill_lights=fill_lights, environment=environment))


class _OfFixedCameras(Change):
    """It changes every fixed camera of the look, so that it reaches whichever of them a policy looks through."""

    def unseen_by(self, cameras: Sequence[str], look: Look) -> str:
        if set(cameras) & set(fixed_cameras(look)):
            return ""
        return f"it changes fixed cameras, and those looked through are: {', '.join(cameras) or 'none'}"


class CameraPose(_OfFixedCameras):
    name = "camera_pose"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        rng = self.rng(case.key)
        cameras = dict(case.look.cameras)
        for name in fixed_cameras(case.look):
            drawn = cameras[name]
            turn = draw_from(CAMERA_TURNS, rng)
            if drawn.calibrated:
                cameras[name] = orbited(case.scene, drawn, case.size, turn)
                continue
            # Measured from the middle of the look's range, so that the camera leaves that range.
            azimuths = look.cameras[name].azimuth
            usual = float(np.mean(azimuths)) if isinstance(azimuths, list | tuple) else drawn.azimuth
            cameras[name] = _with(drawn, azimuth=(usual + turn + 180) % 360 - 180, keep_in_view=True)
        moved = _with(case.look, cameras=cameras)
        return replace(case, look=framed(moved, case.key, case.scene, case.goal, case.size))


class Occlusion(_OfFixedCameras):
    name = "occlusion"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        rng = self.rng(case.key)
        scene = case.scene
        block = scene.poses[scene.slot(str(rng.choice(blocks_in(case.goal)))), :3]
        half_side = PATCH_SIDE * min(case.size) / 2
        patches = []
        for name in fixed_cameras(case.look):
            centre = case.cameras[name].project(block, scene.arm) + rng.uniform(-half_side, half_side, 2) / 2
            # Where the block is out of this picture, the patch lies at the border that is nearest to it.
            centre = centre.clip(0, case.size)
            corners = np.clip([centre - half_side, centre + half_side], 0, case.size)
            patches.append(Patch(name, *corners.astype(int).ravel().tolist()))
        return replace(case, patches=tuple(patches))


class SensorNoise(Change):
    name = "sensor_noise"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        sensor = case.look.sensor
        noisy = _with(sensor, noise=min(max(PIXEL_NOISE, NOISE_FACTOR * sensor.noise), MOST_NOISE))
        return replace(case, look=_with(case.look, sensor=noisy), joint_noise=JOINT_NOISE)
