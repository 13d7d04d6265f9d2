"""A STAND-IN for cuRobo, for machines that can't run it. It plans nothing: its paths are arcs that ignore obstacles.

It has the shapes and the traps of the real batch planner, and notes each call so that it can be held against the real
signatures.
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

RAISE_ARM = np.array([0, -0.15, 0, 0.1, 0, 0, 0])  # rad at the top of the arc


class Tensor:
    """Like a tensor on a GPU, it gives up its numbers only after `cpu()`."""

    def __init__(self, values, on_gpu=True):
        self.values, self.on_gpu = np.asarray(values), on_gpu

    def __getitem__(self, index):
        return Tensor(self.values[index], self.on_gpu)

    def detach(self):
        return self

    def cpu(self):
        return Tensor(self.values, on_gpu=False)

    def numpy(self):
        assert not self.on_gpu
        return self.values


class CuroboStandIn:
    """`modules` go into sys.modules. `fails` and `arc` are given a row's world, and say what becomes of the row."""

    def __init__(self):
        self.fails, self.arc = lambda world: False, lambda world: RAISE_ARM
        self.calls, self.batches = [], []
        self.modules = {
            "curobo": SimpleNamespace(),
            "curobo.scene": SimpleNamespace(Scene=self._noting("Scene", create=self._scene)),
            "curobo.types": SimpleNamespace(JointState=self._noting("JointState", from_position=self._joint_state)),
            "curobo.batch_motion_planner": self._noting(
                "batch_motion_planner",
                MotionPlannerCfg=self._noting("MotionPlannerCfg", create=self._configure),
                BatchMotionPlanner=self._planner,
            ),
        }

    def _noting(self, owner, **members):
        def noted(name, function):
            def call(*arguments, **keywords):
                self.calls.append((owner, name, arguments, keywords))
                return function(*arguments, **keywords)

            return call if callable(function) else function

        return SimpleNamespace(**{name: noted(name, member) for name, member in members.items()})

    @staticmethod
    def _scene(data_dict):
        for cuboid in data_dict["cuboid"].values():
            assert {key: len(values) for key, values in cuboid.items()} == {"dims": 3, "pose": 7}
        return SimpleNamespace(cuboid=data_dict["cuboid"])

    def _joint_state(self, position, joint_names):
        assert position.on_gpu and position.values.dtype == np.float32 and joint_names == self._config.joints
        return SimpleNamespace(position=position)

    @staticmethod
    def _configure(
        robot, scene_model=None, collision_cache=None, max_batch_size=1, multi_env=False, num_trajopt_seeds=4
    ):
        kinematics = robot["robot_cfg"]["kinematics"]
        assert Path(kinematics["urdf_path"]).is_file()
        return SimpleNamespace(
            worlds=len(scene_model) if isinstance(scene_model, list) and multi_env else 1,
            joints=kinematics["cspace"]["joint_names"],
            batch=max_batch_size,
            room=collision_cache["cuboid"],
            trajopt_solver_config=SimpleNamespace(num_seeds=num_trajopt_seeds, interpolation_buffer_size=5000),
        )

    def _planner(self, config):
        """It has no `attachment_manager` of its own, as the real one's is broken."""
        self._config, self._worlds, self._spheres = config, [{}] * config.worlds, [None] * config.batch
        attachments = self._noting("AttachmentManager", update=self._attach, detach=self._detach)
        return self._noting(
            "BatchMotionPlanner",
            device_cfg=self._noting("DeviceCfg", to_device=lambda values: Tensor(np.float32(values))),
            scene_collision_checker=self._noting("SceneCollision", load_collision_model=self._load),
            trajopt_solver=SimpleNamespace(core=SimpleNamespace(attachment_manager=attachments)),
            update_world=self._load,
            plan_cspace=self._plan,
        )

    def _load(self, scene_model, env_idx=0):
        assert len(scene_model.cuboid) <= self._config.room
        self._worlds[env_idx] = scene_model.cuboid

    def _attach(self, sphere_tensor, joint_states, link_name):
        assert link_name == "attached_object" and sphere_tensor.on_gpu
        assert sphere_tensor.values.shape[1:] == (4,) and len(sphere_tensor.values) <= 1
        for row in range(len(joint_states.position.values)):
            self._spheres[row] = sphere_tensor.values

    def _detach(self, link_name):
        assert link_name == "attached_object"
        self._spheres = [None] * self._config.batch

    def _plan(self, goal_states, current_state):
        goals, starts, batch = goal_states.position.values, current_state.position.values, self._config.batch
        joints = self._config.joints
        assert goals.shape == starts.shape == (batch, len(joints)), "batches must be padded"
        worlds = [self._worlds[row % len(self._worlds)] for row in range(batch)]
        self.batches.append(SimpleNamespace(worlds=worlds, starts=starts, spheres=self._spheres[0]))
        # What lies past a row's end means nothing, and a row that failed looks like any other.
        solver = self._config.trajopt_solver_config
        self.checked_poses = batch * solver.num_seeds * solver.interpolation_buffer_size
        position = np.full((batch, 1, solver.interpolation_buffer_size, len(joints)), 9.0, np.float32)
        lengths = 30 + 7 * (np.arange(batch) % 5)
        for row, length in enumerate(lengths):
            share = (1 - np.cos(np.linspace(0, np.pi, length)))[:, None] / 2
            arc = np.sin(np.pi * share) * np.broadcast_to(self.arc(worlds[row]), 7)[: len(joints)]
            position[row, 0, :length] = starts[row] + share * (goals[row] - starts[row]) + arc
        return SimpleNamespace(
            success=Tensor([[not self.fails(world)] for world in worlds]),
            interpolated_last_tstep=Tensor(lengths[:, None]),
            interpolated_trajectory=SimpleNamespace(position=Tensor(position), joint_names=joints),
        )
