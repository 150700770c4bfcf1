"""URDF: `tree` validates the links and joints, `vocabulary` names what is not URDF, and `build` makes the robot."""
