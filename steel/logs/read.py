"""`steel.read_log`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from steel.logs.log import Log, check_size
from steel.logs.naming import Naming


def read_log(
    source: Any,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str | float] | None = None,
    topic: str | None = None,
    target_topic: str | None = None,
) -> Log:
    """Read what a robot did, for `steel.fit` or to lay over an explorer.

    A log has ``time`` and, for each joint, ``JOINT.position``, perhaps ``JOINT.velocity``, and ``JOINT.effort`` or
    ``JOINT.target``. With one joint the prefix may go. ``torque`` and ``force`` mean effort. An effort or a target
    holds until the next row. The limit is 16 GB and 500 million numbers.

    Args:
        source: A CSV file; a ROS bag's folder or its ``.mcap``, ``.db3`` or ``.bag`` file; a DataFrame; or a dict of
            arrays.
        columns: The file's own name for a column, as in ``{"elbow.position": "q1"}`` or ``{"*.effort": "tau_*"}``.
        units: As in ``{"time": "ms", "position": "deg", "elbow.effort": -0.05}``, where a number is a factor. A
            heading may have its unit in brackets instead. A target and a velocity follow their position's unit.
        topic: A bag's topic of ``JointState``. By default its only one, or ``/joint_states``.
        target_topic: A second such topic, whose positions are the targets.

    Raises:
        ValueError: The file is not a log. The message names the row or the column.
    """
    if isinstance(source, Log):
        if columns or units or topic or target_topic:
            raise ValueError(f"{source.name} is read already: give its columns, units and topics to read_log")
        return source
    from steel.logs import bag, table  # which loads pandas

    naming = Naming(columns or {}, units or {})
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "keys"):
            raise TypeError(f"a log is a path, a DataFrame or a dict of arrays, not {type(source).__name__}")
        return table.read_columns("the log", source, naming)
    path = Path(source)
    if not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is not a file" if path.exists() else f"there is no log at {path}")
    if path.is_dir() or path.suffix.lower() in (".mcap", ".db3", ".bag"):
        return bag.read_bag(path, naming, topic, target_topic)
    check_size(path.name, size=path.stat().st_size)
    return table.read_csv(path, naming)
