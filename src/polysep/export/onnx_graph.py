"""A builder of ONNX nodes."""

from typing import Any

import numpy as np

from polysep.export.plan import unused


class Graph:
    """Collects nodes. An operand is the name of a tensor, or a constant as an array or a number."""

    def __init__(self, taken: set[str]) -> None:
        try:
            import onnx
        except ModuleNotFoundError:
            raise ValueError("ONNX export needs the onnx extra: pip install onnx.") from None
        self.onnx, self.helper, self.taken = onnx, onnx.helper, taken
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        inputs = [o if isinstance(o, str) else self._constant(o) for o in operands]
        name = name or unused(f"{operator}{len(self.nodes)}", self.taken)
        self.nodes.append(self.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = unused(f"constant{len(self.constants)}", self.taken)
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def double(self, tensor: str) -> str:
        return self("Cast", tensor, to=self.onnx.TensorProto.DOUBLE)

    def whole(self, tensor: str) -> str:
        return self("Cast", tensor, to=self.onnx.TensorProto.INT64)

    def filled(self, cells: str, filler: float = 0.0) -> str:
        return self("Where", self("IsNaN", cells), filler, cells)

    def port(self, name: str, dtype: Any, *shape: int, note: str = "") -> Any:
        kind = self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.helper.make_tensor_value_info(name, kind, ["rows", *shape], note)
