"""A log from the `sensor_msgs/JointState` messages of a ROS bag or an MCAP file."""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from steel.logs.formulas import held_means
from steel.logs.log import TIME, Key, Log, assemble, check_size, label
from steel.logs.naming import Naming

_JOINT_STATE = "sensor_msgs/msg/JointState"
Series = tuple[np.ndarray, np.ndarray]  # stamps [ns] and values


def read_bag(path: Path, naming: Naming, topic: str | None, target_topic: str | None) -> Log:
    try:
        from rosbags.highlevel import AnyReader, AnyReaderError
        from rosbags.rosbag1 import ReaderError as Ros1Error
        from rosbags.rosbag2 import ReaderError as Ros2Error
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise ImportError(f"reading {path.name} needs rosbags: pip install 'steel[ros]'") from None
    name = path.resolve().name
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader:
            topics = sorted({c.topic for c in reader.connections if c.msgtype == _JOINT_STATE})
            topic = _chosen(name, topics, topic, target_topic)
            series = _series(name, reader, topic)
            if target_topic:
                commands = _series(name, reader, _chosen(name, topics, target_topic, None))
                series |= {(joint, "target"): found for (joint, what), found in commands.items() if what == "position"}
    except (AnyReaderError, Ros1Error, Ros2Error, FileNotFoundError, UnicodeError) as error:
        raise ValueError(f"{name} cannot be read as a ROS bag: {error}") from None
    if not any(quantity == "position" for _, quantity in series):
        raise ValueError(f"{name}: no message on {topic} has a position")
    keys = list(series)
    places = naming.places(name, ["time", *map(label, keys)])
    series = {key: series[keys[i - 1]] for key, i in places.items() if key != TIME}
    stamps = max((found[0] for key, found in series.items() if key[1] == "position"), key=len)
    columns = {key: _at(stamps, *found, held=key[1] in ("target", "effort")) for key, found in series.items()}
    columns[TIME] = (stamps - stamps[0]) * 1e-9
    sizes = naming.sizes(name, dict.fromkeys(series, ""))
    for key, (_, size) in sizes.items():
        columns[key] = columns[key] * size
    units = {key: unit for key, (unit, _) in sizes.items()} | {TIME: "s"}
    return assemble(name, columns, units, lambda row: f"message {row + 1} of {topic}")


def _chosen(name: str, topics: list[str], topic: str | None, other: str | None) -> str:
    if not topics:
        raise ValueError(f"{name} has no topic of {_JOINT_STATE}")
    free = [found for found in topics if found.lstrip("/") != (other or "").lstrip("/")]
    wanted = topic or (free[0] if len(free) == 1 else "/joint_states")
    for found in topics:
        if found.lstrip("/") == wanted.lstrip("/"):
            return found
    raise ValueError(f"{name} has no JointState topic {wanted}. Choose one with --topic: {', '.join(topics)}.")


def _series(name: str, reader: Any, topic: str) -> dict[Key, Series]:
    """By the stamp in each message's header, or by when it was recorded if it has none."""
    groups: dict[tuple[tuple[str, ...], str], tuple[array, array]] = defaultdict(lambda: (array("q"), array("d")))
    count = 0
    for connection, recorded, data in reader.messages([c for c in reader.connections if c.topic == topic]):
        message = reader.deserialize(data, connection.msgtype)
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec or recorded
        for quantity in ("position", "velocity", "effort"):
            if len(values := getattr(message, quantity)):
                if len(values) != len(message.name):
                    raise ValueError(
                        f"{name}: a message on {topic} has {len(message.name)} names and {len(values)} of {quantity}"
                    )
                stamps, numbers = groups[tuple(message.name), quantity]
                stamps.append(stamp)
                numbers.frombytes(np.asarray(values, float).tobytes())
                check_size(name, numbers=(count := count + len(values)))
    parts: dict[Key, list[Series]] = defaultdict(list)
    for (joints, quantity), (stamps, numbers) in groups.items():
        for joint, column in zip(joints, np.frombuffer(numbers).reshape(len(stamps), -1).T, strict=True):
            if not np.isnan(column).all():  # which is how ros2_control says that a joint has no such sensor
                parts[joint, quantity].append((np.frombuffer(stamps, np.int64), column))
    return {key: _merged(found) for key, found in parts.items()}


def _merged(parts: list[Series]) -> Series:
    stamps, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(stamps, kind="stable")
    return stamps[order], values[order]


def _at(stamps: np.ndarray, own: np.ndarray, values: np.ndarray, *, held: bool) -> np.ndarray:
    """A series at other stamps. One that is `held` gives its mean until the next, which keeps its timing."""
    if np.array_equal(stamps, own):
        return values
    known = np.isfinite(values)
    time, own, values = (stamps - stamps[0]) * 1e-9, (own[known] - stamps[0]) * 1e-9, values[known]
    if not held:
        return np.interp(time, own, values)
    distinct, row = np.unique(time, return_inverse=True)
    return np.where(time >= own[0], held_means(own, values, np.append(distinct, time[-1] + 1e-3))[row], np.nan)
