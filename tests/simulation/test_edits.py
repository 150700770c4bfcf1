"""Whatever is edited in a model between two rollouts reaches the second, although the first one's set-up is kept."""

import gc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import newton
import numpy as np
import pytest
import warp as wp
from newton import BodyFlags, GeoType, JointType, ShapeFrictionMode

import steel
from steel.simulation import reuse
from steel.solver.model import attributes, memo
from tests.solver.convex import CUBE, mesh_of
from tests.solver.support import at

LINK, TIP, BALL, DRUM, BLOCK = range(5)  # the bodies, and their shapes
GROUND = 5


def scene():
    """A driven arm of two links, and three solids that slide on the ground."""
    builder = newton.ModelBuilder()
    steel.SolverSteel.register_custom_attributes(builder)
    link, tip = builder.add_link(), builder.add_link()
    for body in (link, tip):
        builder.add_shape_sphere(body, xform=at(0.3), radius=0.05)
    drive = {"axis": (0, 1, 0), "target_ke": 1.0, "target_kd": 0.0}
    joints = [
        builder.add_joint_revolute(-1, link, parent_xform=at(z=2), **drive),
        builder.add_joint_revolute(link, tip, parent_xform=at(0.5), **drive),
    ]
    builder.add_articulation(joints)
    attributes.add_actuator(builder, dof=0, bias=(1.0, 0.0, 0.0))
    builder.add_shape_sphere(builder.add_body(xform=at(1, z=0.1)), radius=0.1)
    builder.add_shape_cylinder(builder.add_body(xform=at(2, z=0.1)), radius=0.1, half_height=0.1)
    builder.add_shape_convex_hull(builder.add_body(xform=at(3, z=0.1)), mesh=mesh_of(0.1 * CUBE))
    builder.add_ground_plane()
    builder.joint_qd[2:] = [1.0, 0.0, 0.0, 0.0, 0.0, 3.0] * 3
    return builder.finalize(device="cpu")


def outcome(model, **options):
    """A run's bits and its warnings, or its error."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            run = steel.rollout(model, seconds=0.2, **options)
        except (ValueError, NotImplementedError) as error:
            return repr(error)
    return [array.tobytes() for array in vars(run).values()], [str(warning.message) for warning in said]


def first_outcome(model, **options):
    memo.clear()
    reuse.clear()
    return outcome(model, **options)


def write(name, index, value):
    def edit(model):
        getattr(model.steel if hasattr(model.steel, name) else model, name).numpy()[index] = value

    return edit


def slide(model):
    model.joint_type.numpy()[TIP], model.joint_dof_dim.numpy()[TIP] = JointType.PRISMATIC, (1, 0)


def unpair(model):
    pairs = model.shape_contact_pairs.numpy()
    pairs[(np.sort(pairs) == (BALL, GROUND)).all(axis=1)] = LINK, GROUND


def reshape_mesh(model):
    model.shape_source[BLOCK].vertices[:, 2] *= 0.5


def replace_mesh(model):
    model.shape_source[BLOCK] = mesh_of(0.05 * CUBE)


def spoil_mesh(model):
    model.shape_source[BLOCK].vertices[0] = np.nan


EDITS = {
    "parent": write("joint_parent", TIP, -1),
    "joint type": slide,
    "kinematic flag": write("body_flags", BALL, BodyFlags.KINEMATIC),
    "mimic": write("joint_mimic_joint", TIP, LINK),
    "shape type": write("shape_type", DRUM, GeoType.CONE),
    "shape body": write("shape_body", BALL, -1),
    "shape size": write("shape_scale", (BALL, 0), 0.05),
    "barrel": write("shape_scale", (DRUM, 2), 0.12),
    "friction mode": write("shape_material_friction_mode", DRUM, ShapeFrictionMode.SLIDING_TORSIONAL),
    "pairs": unpair,
    "replaced array": lambda model: setattr(model, "shape_contact_pairs", wp.clone(model.shape_contact_pairs[:1])),
    "vertices": reshape_mesh,
    "mesh": replace_mesh,
    "actuator": write("actuator_dof", 0, 1),
    "property": write("rigid_body_max_linear_velocity", BALL, 0.1),
    "mass": write("body_mass", TIP, 3.0),
    "armature": write("joint_armature", 0, 0.5),
    "gain": write("joint_target_ke", 0, 20.0),
    "start": write("joint_q", 0, 0.5),
    "gravity": write("gravity", slice(None), (0, 0, -1)),
    "ignored friction": write("joint_friction", 0, 0.1),
    "ignored limit": write("joint_limit_upper", 0, 1.0),
    "ignored attribute": lambda model: setattr(model.steel, "colour", wp.zeros(1, device="cpu")),
    "refused value": write("body_mass", TIP, np.nan),
    "refused joint": write("joint_enabled", TIP, False),
    "refused loop": write("joint_parent", LINK, TIP),
    "refused mesh": spoil_mesh,
}


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_in_place_reaches_the_next_rollout_and_every_later_one(edit, runs):
    model = scene()
    (before,) = {repr(outcome(model)) for _ in range(runs)}
    EDITS[edit](model)
    after, again = outcome(model), outcome(model)
    assert repr(outcome(scene())) == before != repr(after)
    assert after == again == first_outcome(model)


def test_any_number_of_any_array_reaches_a_rollout_that_runs_in_the_last_ones_memory():
    model = scene()
    arrays = [array for owner in (model, model.steel) for array in vars(owner).values() if isinstance(array, wp.array)]
    changed = 0
    for values in (array.numpy() for array in arrays if array.size):
        if values.dtype == np.float32:
            outcome(model)
            before, kept = outcome(model), values.copy()
            values[...] = np.where(np.abs(kept) < 1e5, kept, 0.0) * 1.01 + 0.01
            after = outcome(model)
            assert after == first_outcome(model)
            changed += after != before
            values[...] = kept
    assert changed > 30


def test_a_rollout_leaves_nothing_behind_for_the_next():
    """Neither its inputs, nor what it has broken, dropped or warned of. Nor does the next one change its result."""
    model = scene()
    plain, first = first_outcome(model), steel.rollout(model, seconds=0.2)
    batch = reuse._kept[model].batch
    for inputs in (
        {("joint_f", 0): 5.0, ("body_f", BALL, 2): 100.0},
        {"joint_f": np.linspace(0, 5, 48 * model.joint_dof_count).reshape(48, -1)},
        {("joint_target_q", 0): steel.signals.t},
        {("joint_f", 0): -steel.signals.qd(0)},
        {("joint_f", 0): lambda state: 1.0},
        {("joint_f", 0): 1e30},
        {("joint_target_q", 0): 1.0, "ctrl": 1.0, "reset": 1.0},
    ):
        found = outcome(model, inputs=inputs)
        assert outcome(model) == plain != found == outcome(model, inputs=inputs)
        assert reuse._kept[model].batch is batch
    assert [array.tobytes() for array in vars(first).values()] == plain[0]


def test_a_controller_may_edit_the_model_or_start_a_rollout_of_it():
    model = scene()
    plain, inner = outcome(model), []

    def law(state):
        if not inner:
            inner.append(outcome(model))
            EDITS["mass"](model)
        return 0.0

    assert outcome(model, inputs={("joint_f", 0): law})[0][1] == plain[0][1] and inner == [plain]
    assert plain != outcome(model) == first_outcome(model)


@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 1},
        {"collide": False},
        {"dt": 0.01},
        {"sensors": True},
        {"enable_joint_friction": True},
        {"enable_joint_friction": False},
        {"contact_regularization": 0.1},
        {"free_body_constraint_max": 3, "articulation_constraint_max": 0},
    ],
    ids=str,
)
def test_so_does_an_option(options):
    model = scene()
    model.joint_friction.fill_(0.1)
    before, after = outcome(model), outcome(model, **options)
    assert before != after == first_outcome(model, **options)


def test_a_warning_names_a_joint_as_it_is_now_called():
    model = scene()
    model.joint_friction.fill_(0.1)
    for label in ("hip", "hip", "knee"):
        model.joint_label[0] = label
        with pytest.warns(steel.SteelWarning, match=f"friction of joints '{label}'"):
            steel.Simulation(model)
        with pytest.warns(steel.SteelWarning, match=f"friction of joints '{label}'"):
            steel.rollout(model, seconds=0.01)


def test_models_that_differ_in_values_share_their_structure_and_do_not_disturb_it():
    model, other = scene(), scene()
    before = outcome(model)
    for edit in ("mass", "gain", "start", "gravity", "shape size"):
        EDITS[edit](other)
    sim = steel.Simulation(other, 0.01, iterations=3, warn_energy_gain=False)
    assert sim._batch.compiled.tree is steel.Simulation(model)._batch.compiled.tree
    sim.set({"mass": 2.0, ("shape_scale", BALL, 0): 0.2})
    sim.step(20)
    assert outcome(model) == before


def test_no_model_is_kept_alive():
    memo.clear()
    model = scene()
    assert outcome(model) == outcome(model)
    kept = [weakref.ref(part) for part in (model, model.joint_parent, model.shape_source[BLOCK])]
    del model
    gc.collect()
    assert [part() for part in kept] == [None] * 3


def test_threads_with_different_structures_each_get_their_own():
    def run(model):
        return steel.rollout(model, seconds=0.1).joint_q.tobytes()

    models = [scene() for _ in range(4)]
    for model, edit in zip(models, ("parent", "pairs", "vertices", "mass"), strict=True):
        EDITS[edit](model)
    alone = list(map(run, models))
    memo.clear()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, models * 20)) == alone * 20
