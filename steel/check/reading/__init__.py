"""From a URDF or MJCF file to a Newton model, with errors that name the line."""
