"""The path under which the first release's reference page names `Trajectory`."""

from steel.simulation.trajectory import Trajectory as Trajectory
