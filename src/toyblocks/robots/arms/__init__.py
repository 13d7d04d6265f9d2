"""Our robots: one file for each arm, with the gripper and the workspace that go with it."""
