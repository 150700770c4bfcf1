"""The contacts of two convex shapes, against closed forms and MuJoCo."""

import itertools
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from newton import GeoType
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from steel.solver.model.hulls import hull_tables
from tests.solver.convex import CUBE, Shape, contacts, pebble, prism

HULLS = {
    "cube": CUBE,
    "pebble": pebble(0, 20),
    "far and fine": pebble(1, 2000) + np.array([30, 0, 5]),
    "prism": prism(48),
}
PRIMITIVES = (GeoType.SPHERE, GeoType.CAPSULE, GeoType.ELLIPSOID, GeoType.CYLINDER, GeoType.BOX, GeoType.CONE)
RIGHT_ANGLES = Rotation.create_group("O")
ON_SIDE = Rotation.from_euler("y", 90, degrees=True)
GROUND = Shape(GeoType.PLANE, (0, 0, 0))


def hull(vertices, size=(1, 1, 1), at=(0, 0, 0), turn=GROUND.turn):
    return Shape(GeoType.CONVEX_MESH, size, at, turn, np.asarray(vertices, np.float32))


SLAB = hull(CUBE, (1, 1, 0.1), (0, 0, -0.1))


def random_shape(rng, kind, aligned=False):
    """About the origin. Aligned ones have equal sizes and right angles, so that their faces and edges coincide."""
    size = np.full(3, 0.125) if aligned else rng.uniform(0.03, 0.2, 3)
    turn = RIGHT_ANGLES[rng.integers(24)] if aligned else Rotation.random(rng=rng)
    if kind in HULLS:
        shape = hull(HULLS[kind], size * rng.choice([-1, 1], 3), turn=turn)
        return shape._replace(at=-shape.bounds()[0])
    return Shape(kind, size * [1, 1, kind in (GeoType.BOX, GeoType.ELLIPSOID)], np.zeros(3), turn)


def random_pairs(seed, kinds, each, aligned=False):
    rng, pairs = np.random.default_rng(seed), []
    for pair in list(itertools.combinations_with_replacement(kinds, 2)) * each:
        a, b = (random_shape(rng, kind, aligned) for kind in pair)
        step = 0.125 * rng.integers(-2, 3, 3) * (rng.random(3) < 0.6) if aligned else rng.normal(0, 0.15, 3)
        pairs.append((a, b._replace(at=b.at + step)))
    return pairs


def at_distance(pairs, distance):
    moves = [normal * (distance - distances.min()) for distances, _, normal in contacts(pairs)]
    return [(a, b._replace(at=b.at + move)) for (a, b), move in zip(pairs, moves, strict=True)]


@pytest.mark.parametrize("distance", [None, 1e-3, 0.0, -1e-6, -3e-3])
@pytest.mark.parametrize("aligned", [False, True])
def test_the_normal_is_the_best_separating_axis_and_contacts_lie_on_both_shapes(aligned, distance):
    pairs, ways = random_pairs(0, [*PRIMITIVES, *HULLS], 3, aligned), pebble(5, 120)
    pairs = pairs if distance is None else at_distance(pairs, distance)
    for (a, b), (distances, points, normal) in zip(pairs, contacts(pairs), strict=True):
        axes = np.vstack([normal, normal + 0.02 * ways[:20], normal + 0.3 * ways[20:40], ways[40:]])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        of_a, of_b, least = a.extent(axes), b.extent(-axes), distances.min()
        assert -(of_a + of_b)[0] == pytest.approx(least, abs=1e-5)
        assert -(of_a + of_b).min() < least + (1e-6 if least > -0.01 else 0.01 * -least)
        half = normal * distances[:, None] / 2
        assert ((points - half) @ axes.T - of_a).max() < 3e-4
        assert (-(points + half) @ axes.T - of_b).max() < 3e-4


def test_the_depth_of_two_hulls_is_that_of_their_minkowski_difference():
    pairs = random_pairs(1, ["cube", "pebble"], 40)
    pairs = [(a, b._replace(at=0.3 * b.at)) for a, b in pairs]
    overlapping = 0
    for pair, (distances, _, _) in zip(pairs, contacts(pairs), strict=True):
        a, b = (shape.turn.apply(shape.vertices * shape.size) + shape.at for shape in pair)
        right = ConvexHull((a[:, None] - b).reshape(-1, 3)).equations[:, 3].max()
        if right < 0:
            overlapping += 1
            assert distances.min() == pytest.approx(right, abs=1e-6)
    assert overlapping > 100


@pytest.mark.parametrize("distance", [None, 0.02, 0.0, -1e-3, -0.02])
@pytest.mark.parametrize(("side", "order"), [(0, 1), (1, -1)], ids=["box first", "box second"])
def test_a_box_is_as_far_from_any_shape_as_a_hull_of_its_corners_is(side, order, distance):
    """A box has a closed form over its faces. These shapes lie there, near its edges, and deep in a thin one."""
    rng, pairs = np.random.default_rng(6), []
    for kind in [GeoType.ELLIPSOID, GeoType.CYLINDER, GeoType.CONE, "cube", "pebble", "prism"] * 60:
        size, turn = np.array([0.4, 0.3, rng.choice([0.005, 0.2])]), Rotation.random(rng=rng)
        place = turn.apply(size * rng.uniform(-1.2, 1.2, 3) + [0, 0, rng.uniform(-0.2, 0.2)])
        pairs.append((hull(CUBE, size, -place, turn), random_shape(rng, kind))[::order])
    pairs = pairs if distance is None else at_distance(pairs, distance)
    boxed = [list(pair) for pair in pairs]
    for pair in boxed:
        pair[side] = pair[side]._replace(kind=GeoType.BOX, vertices=None)
    for (a, b), (distances, points, normal), right in zip(boxed, contacts(boxed), contacts(pairs), strict=True):
        least, half = distances.min(), normal * distances[:, None] / 2
        assert least == pytest.approx(right[0].min(), abs=1e-5 if least > -0.01 else 0.01 * -least)
        assert -(a.extent(normal) + b.extent(-normal))[0] == pytest.approx(least, abs=1e-5)
        box, on_box = (a, b)[side], points - order * half
        assert (np.abs(box.turn.inv().apply(on_box - box.at)) < box.size + 3e-4).all()


def mujoco_distance(pair):
    spec = mujoco.MjSpec()
    spec.option.ccd_tolerance, spec.option.ccd_iterations = 1e-9, 200
    for i, shape in enumerate(pair):
        place = {"pos": shape.at, "quat": shape.turn.as_quat(scalar_first=True)}
        if shape.vertices is None:
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.name}")
            spec.worldbody.add_geom(type=kind, size=shape.size, **place)
        else:
            spec.add_mesh(name=str(i), uservert=(shape.vertices * shape.size).ravel())
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(i), **place)
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return mujoco.mj_geomDistance(model, data, 0, 1, 1.0, None)


@pytest.mark.parametrize("distance", [0.03, -0.002])
def test_distances_are_mujocos(distance):
    pairs = at_distance(random_pairs(2, [*PRIMITIVES[:5], "pebble", "prism"], 3), distance)
    pairs = [(a, b) for a, b in pairs if {a.kind, b.kind} - {GeoType.SPHERE, GeoType.CAPSULE, GeoType.BOX}]
    assert_allclose([found[0].min() for found in contacts(pairs)], list(map(mujoco_distance, pairs)), atol=2e-5)


def test_the_ground_meets_the_lowest_point_of_every_shape():
    rng = np.random.default_rng(3)
    ground = GROUND._replace(at=(0.1, 0.2, -0.1), turn=Rotation.random(rng=rng))
    shapes, up = [random_shape(rng, kind) for kind in [*PRIMITIVES, *HULLS] * 20], ground.turn.apply([0, 0, 1])
    for shape, (distances, _, normal) in zip(shapes, contacts([(ground, shape) for shape in shapes]), strict=True):
        assert distances.min() == pytest.approx(-shape.extent(-up)[0] - up @ ground.at, abs=5e-6)
        assert_allclose(normal, up, atol=1e-6)


def assert_same_points(points, expected, atol):
    assert len(points) == len(expected)
    assert np.linalg.norm(points[:, None] - expected, axis=2).min(axis=0).max() < atol


SQUARE = [[0.1, 0.1], [0.1, -0.1], [-0.1, 0.1], [-0.1, -0.1]]
BLOCK = hull(CUBE, (0.1, 0.1, 0.1), (0, 0, -0.1))
ROD = Shape(GeoType.CYLINDER, (0.1, 0.3, 0), (0, 0, 0.1), ON_SIDE)
OCTAGON = [[0.1 * x, 0.1 * y][::k] for x in (-1, 1) for y in (1 - 2**0.5, 2**0.5 - 1) for k in (1, -1)]
PATCHES = {
    "block on the ground": (GROUND, BLOCK._replace(at=(0, 0, 0.1)), SQUARE),
    "flush blocks": (BLOCK, BLOCK._replace(at=(0, 0, 0.1)), SQUARE),
    "turned blocks": (BLOCK, hull(CUBE, (0.1,) * 3, (0, 0, 0.1), Rotation.from_euler("z", np.pi / 4)), OCTAGON),
    "slab on a block": (BLOCK, SLAB._replace(at=(0.3, 0, 0.1)), SQUARE),
    "block on a huge slab": (SLAB._replace(size=(50, 50, 0.1)), BLOCK._replace(at=(0, 0, 0.1)), SQUARE),
    "block on a sheet": (hull(CUBE * [1, 1, 0]), BLOCK._replace(at=(0, 0, 0.1)), SQUARE),
    "dented block": (SLAB, hull([*CUBE, [0, 0, -0.5]], (0.1,) * 3, (0, 0, 0.1)), SQUARE),
    "rod on a slab": (SLAB, ROD, [[0.3, 0], [-0.3, 0]]),
    "rod across a block": (BLOCK, ROD, [[0.1, 0], [-0.1, 0]]),
    "capsule across a block": (ROD._replace(kind=GeoType.CAPSULE), BLOCK, [[0.1, 0], [-0.1, 0]]),
    "parallel rods": (ROD._replace(at=(0.2, 0, -0.1)), ROD, [[0.3, 0], [-0.1, 0]]),
    "crossed rods": (ROD._replace(at=(0.05, 0, -0.1), turn=Rotation.from_euler("x", np.pi / 2)), ROD, [[0.05, 0]]),
    "cone on its apex": (SLAB, Shape(GeoType.CONE, (0.1, 0.1, 0), (0, 0, 0.1), ON_SIDE * ON_SIDE), [[0, 0]]),
}


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_has_its_corners_however_the_shapes_tremble(name):
    a, b, corners = PATCHES[name]
    rng = np.random.default_rng(4)
    sizes = np.repeat([0, 1e-8, 1e-7, 1e-6, 1e-5], 20)
    shaken = [
        (a, b._replace(at=b.at + rng.normal(0, size, 3), turn=Rotation.from_rotvec(rng.normal(0, size, 3)) * b.turn))
        for size in sizes
    ]
    for distances, points, normal in contacts(shaken, reach=0.11):
        assert np.abs(distances).max() < 1e-4
        assert np.abs(normal[:2]).max() < 3e-4
        assert_same_points(points[:, :2], corners, 5e-4)


@pytest.mark.parametrize("upper", [Shape(GeoType.CYLINDER, (0.1, 0.1, 0)), hull(prism(64), (0.1,) * 3)])
def test_a_round_cap_keeps_its_contacts(upper):
    rng = np.random.default_rng(5)
    shaken = [upper._replace(at=(0, 0, 0.1), turn=Rotation.from_rotvec(rng.normal(0, 2e-6, 3))) for _ in range(50)]
    first, *others = (points for _, points, _ in contacts([(SLAB, shape) for shape in shaken]))
    assert ConvexHull(first[:, :2]).volume > 0.88 * np.pi * 0.1**2
    for points in others:
        assert_same_points(points, first, 1e-5)


def test_a_tilted_face_has_each_corners_own_distance_as_far_as_the_reach():
    tilted = hull(CUBE, (0.1,) * 3, (0, 0, 0.13), Rotation.from_euler("xy", [0.05, 0.1]))
    heights = np.sort(tilted.turn.apply(0.1 * CUBE)[:, 2] + 0.13)
    for reach, count in ((0.01, 0), (0.03, 2), (0.1, 4)):
        for distances, _, _ in contacts([(GROUND, tilted), (SLAB, tilted), (tilted, SLAB)], reach):
            assert_allclose(np.sort(distances), heights[:count], atol=1e-6)


@pytest.mark.parametrize("vertices", [[[0, 0, 0]], [[1, 1, 1]] * 3, [[0, 0, 0], [1, 2, 3]], np.eye(3)])
def test_a_point_a_line_and_a_triangle_have_hulls(vertices):
    shape = hull(vertices, at=(0, 0, 0.5))
    (distances, _, _), (to_ball, _, _) = contacts([(GROUND, shape), (Shape(GeoType.SPHERE, (0.1, 0, 0)), shape)])
    assert distances.min() == pytest.approx(0.5 + np.min(vertices, axis=0)[2], abs=1e-5)
    assert 0.39 < to_ball.min() <= np.linalg.norm(shape.vertices + shape.at, axis=1).min() - 0.1 + 1e-5


@pytest.mark.parametrize("vertices", [np.zeros((0, 3)), [*CUBE, [np.nan, 0, 0]]])
def test_a_mesh_without_finite_vertices_is_refused_by_name(vertices):
    shapes = {"shape_type": [GeoType.CONVEX_MESH], "shape_source": [hull(vertices)], "shape_label": ["palm"]}
    with pytest.raises(ValueError, match=r"palm.*finite"):
        hull_tables(SimpleNamespace(shape_count=1, **shapes), np.arange(1))
