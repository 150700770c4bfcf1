"""MJCF: `files` vets the XML, and `compiler` hands it to MuJoCo. `from_mujoco` makes a robot of the result."""
