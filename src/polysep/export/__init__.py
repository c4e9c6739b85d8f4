"""A model as C, ONNX or SQL that takes the raw columns and answers as `model.predict` does."""

from polysep.export.c import to_c
from polysep.export.float32 import float32_changes
from polysep.export.onnx import to_onnx
from polysep.export.sql import to_sql

__all__ = ["float32_changes", "to_c", "to_onnx", "to_sql"]
