"""ROS 2 bags and MCAP files, written here with rosbags."""

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

import steel

STORE, KIND = get_typestore(Stores.LATEST), "sensor_msgs/msg/JointState"
TIME = np.arange(50) / 100


def write_bag(path, storage, messages):
    """Each message is recorded 3 ms after its stamp."""
    with Writer(path, version=9, storage_plugin=storage) as writer:
        topics = {topic: writer.add_connection(topic, KIND, typestore=STORE) for topic in {m[1] for m in messages}}
        for time, topic, names, *values in sorted(messages, key=lambda message: message[0]):
            stamp = 1_700_000_000 * 10**9 + round(time * 1e9)
            clock = STORE.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = STORE.types["std_msgs/msg/Header"](clock, "")
            message = STORE.types[KIND](header, names, *(np.array(x, float) for x in values))
            writer.write(topics[topic], stamp + 3_000_000, STORE.serialize_cdr(message, KIND))
    return path


def states(topic="/joint_states"):
    """The order of the joints changes from message to message, and the knee has no effort sensor."""
    rows = [(t, ["hip", "knee"], [t, -t], [1, -1], [2 * t, np.nan]) for t in TIME]
    return [(t, topic, *(x[:: 1 if i % 2 else -1] for x in rest)) for i, (t, *rest) in enumerate(rows)]


@pytest.mark.parametrize("form", ["folder", "*.db3", "*.mcap"])
def test_a_bag_gives_each_joint_its_columns(tmp_path, form):
    storage = StoragePlugin.MCAP if form == "*.mcap" else StoragePlugin.SQLITE3
    bag = write_bag(tmp_path / "bag", storage, states())
    log = steel.read_log(bag if form == "folder" else next(bag.glob(form)))
    wanted = {("hip", "position"): TIME, ("knee", "position"): -TIME, ("hip", "effort"): 2 * TIME}
    wanted |= {("hip", "velocity"): 1, ("knee", "velocity"): -1}
    assert log.columns.keys() == wanted.keys()
    np.testing.assert_allclose(log.time, TIME, atol=1e-9)
    for key, values in wanted.items():
        np.testing.assert_allclose(log.columns[key], values)


def test_targets_come_from_a_second_topic_and_keep_their_timing(tmp_path):
    commands = [(t, "/commands", ["hip"], [x], [], []) for t, x in ((0, 0.0), (0.2025, 1.0))]
    bag = write_bag(tmp_path / "bag", StoragePlugin.MCAP, states("/arm/state") + commands)
    target = steel.read_log(bag, target_topic="commands").columns["hip", "target"]
    np.testing.assert_allclose(target[19:22], [0, 0.75, 1], atol=1e-6)
    with pytest.raises(ValueError, match="Choose one with --topic: /arm/state, /commands"):
        steel.read_log(bag)


@pytest.mark.parametrize("name", ["cut.mcap", "cut.db3", "cut.bag", "folder"])
def test_what_is_no_bag_is_refused(tmp_path, name):
    path = tmp_path / name
    path.mkdir() if name == "folder" else path.write_bytes(b"\x89MCAP0\r\n" + bytes(range(200)))
    with pytest.raises(ValueError, match=f"{name} cannot be read as a ROS bag"):
        steel.read_log(path)
