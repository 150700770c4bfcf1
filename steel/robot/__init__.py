"""`load_robot`: from an MJCF, URDF or xacro file to a Newton model, and from new values back to the file."""
