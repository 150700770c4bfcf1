"""The robot that `steel.load_robot` gives, as the check looks at it."""
