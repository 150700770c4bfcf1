"""`steel fit`: the values with which a simulation repeats what the real robot did.

`pipeline.py` runs the stages in order: `plant`, `windows`, `search`, `uncertainty`, `validation` and `report`.
"""

import importlib
import sys
from types import ModuleType
from typing import Any


class _Package(ModuleType):
    """Once this package is imported, `steel.fit` names it and no longer the function. So it stands in for that."""

    @property
    def __wrapped__(self) -> Any:
        return importlib.import_module("steel.fit.pipeline").fit

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return self.__wrapped__.__doc__

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*args, **keywords)


sys.modules[__name__].__class__ = _Package
