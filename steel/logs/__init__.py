"""A robot's recorded motion, from a CSV file or a ROS bag. `steel fit` and the explorer both read it here."""
