"""Whether a timed run did the work. Every engine's last poses go through the same checks."""

from typing import Any

import newton
import numpy as np

from . import scenes

# Where a robot's base belongs at the end [m]. Two stand on their drives; the humanoid has no balance, and may fall.
HEIGHTS = {"ant": (0.3, 0.7), "quadruped": (0.4, 0.75), "humanoid": (0.03, 1.4)}
HEIGHTS |= {f"fallen-{robot}": (0.03, 0.7) for robot in HEIGHTS}
_SAG_MAX = scenes.BOX_HALF


def _world_points(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    axis, w = poses[:, 3:6], poses[:, 6:]
    return poses[:, :3] + points + 2 * np.cross(axis, np.cross(axis, points) + w * points)


class Inspector:
    """Judges poses with Newton's collision pipeline on a model of one world."""

    def __init__(self, scene: str, links: int, device: str) -> None:
        self.scene = scene
        self.model = scenes.model.__wrapped__(scene, 1, links, False, device)  # not shared with an engine
        self.state, self.start = self.model.state(), self.model.body_q.numpy()
        if scenes.collides(scene):
            self.pipeline = newton.CollisionPipeline(self.model)
            self.contacts = self.pipeline.contacts()
            self.pipeline.collide(self.state, self.contacts)

    def penetration(self, poses: np.ndarray) -> float:
        """The largest penetration depth of two shapes in one world [m]."""
        self.state.body_q.assign(poses.astype(np.float32))
        self.pipeline.collide(self.state, self.contacts)
        count = int(self.contacts.rigid_contact_count.numpy()[0])

        def read(name: str) -> np.ndarray:
            return np.asarray(getattr(self.contacts, f"rigid_contact_{name}").numpy()[:count])

        frames = np.vstack([poses, [0, 0, 0, 0, 0, 0, 1]])[self.model.shape_body.numpy()]  # body -1 is the world
        first, second = (_world_points(frames[read(f"shape{side}")], read(f"point{side}")) for side in (0, 1))
        gaps = ((second - first) * read("normal")).sum(axis=1) - read("margin0") - read("margin1")
        return float((-gaps).max(initial=0.0))

    def verdict(self, body_q: np.ndarray, dropped: bool) -> dict[str, Any]:
        """`faults` in words, with the penetration, and the base's height or the stack's sag, all in metres."""
        faults = ["dropped rows or contacts"] if dropped else []
        if not np.isfinite(body_q).all():
            return {"faults": [*faults, "not finite"]}
        poses = body_q.reshape(-1, self.model.body_count, 7)
        found: dict[str, Any] = {}
        if scenes.collides(self.scene):
            sampled = np.unique(np.linspace(0, len(poses) - 1, 8).astype(int))
            found["penetration"] = max(self.penetration(poses[world]) for world in sampled)
        if self.scene in HEIGHTS:
            (low, high), heights = HEIGHTS[self.scene], poses[:, 0, 2]
            found["height"] = float(np.median(heights))
            if heights.min() < low or heights.max() > high:
                faults.append(f"base at {heights.min():.2f} to {heights.max():.2f} m, not within {low} to {high} m")
        if self.scene == "stack":
            sags = (2 * scenes.BOXES - 1) * scenes.BOX_HALF - poses[:, -1, 2]
            found["sag"] = float(sags.max())
            if np.abs(sags).max() > _SAG_MAX:
                faults.append("the stack fell")
        if self.scene in ("boxes", "columns") and np.abs(poses - self.start)[:, :, :3].max() > _SAG_MAX:
            faults.append("a box has left its place")
        if self.scene in ("rope", "pile") and not -_SAG_MAX < poses[:, :, 2].min() <= poses[:, :, 2].max() < 3.0:
            faults.append("a body is under the ground, or has flown off")
        if self.scene == "hand" and np.abs(poses[:, -1, 2] - scenes.HAND_HEIGHT).max() > _SAG_MAX:
            faults.append("the cube was dropped")
        return found | {"faults": faults}
