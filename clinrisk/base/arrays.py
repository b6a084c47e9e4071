"""The array type that signatures use. Docstrings give the shapes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
