"""`steel fit`: the values with which a simulation repeats what the real robot did.

`pipeline.py` runs the stages in order: `plant`, `windows`, `search`, `uncertainty`, `validation` and `report`.
"""

import sys
from types import ModuleType
from typing import Any


class _Package(ModuleType):
    """Once this package is imported, `steel.fit` names it and no longer the function. So it can be called too."""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        from steel.fit.pipeline import fit

        return fit(*args, **keywords)


sys.modules[__name__].__class__ = _Package
