"""The part of DuckDB's C API that we call, through ctypes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_bool, c_char_p, c_int, c_uint64, c_void_p, cast
from typing import Any

VERSION = "v1.5.6"  # of the table of functions, which later releases of DuckDB keep

_P, _TEXT, _COUNT = c_void_p, c_char_p, c_uint64


class Result(Structure):
    _fields_ = (("opaque", c_uint64 * 6),)


class Access(Structure):
    """What DuckDB hands to an extension as it loads."""

    _fields_ = (
        ("set_error", _P),
        ("get_database", CFUNCTYPE(POINTER(_P), _P)),
        ("get_api", CFUNCTYPE(_P, _P, _TEXT)),
    )


class CtrlC(Structure):
    """What the loader offers, so that Ctrl-C reaches a connection of ours. `pressed` is set until Python clears it."""

    _fields_ = (("watch", CFUNCTYPE(c_bool, _P, _P)), ("unwatch", CFUNCTYPE(None)), ("pressed", POINTER(c_int)))


# Each function's place in the table, its result, and its parameters.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "connect": (3, c_int, _P, _P),
    "interrupt": (4, None, _P),
    "disconnect": (6, None, _P),
    "query": (13, c_int, _P, _TEXT, _P),
    "destroy_result": (14, None, _P),
    "column_name": (15, _TEXT, _P, _COUNT),
    "column_logical_type": (18, _P, _P, _COUNT),
    "column_count": (19, _COUNT, _P),
    "result_error": (21, _TEXT, _P),
    "string_t_data": (29, _P, _P),
    "create_logical_type": (156, _P, c_int),
    "destroy_logical_type": (184, None, _P),
    "destroy_data_chunk": (187, None, _P),
    "data_chunk_get_vector": (190, _P, _P, _COUNT),
    "data_chunk_get_size": (191, _COUNT, _P),
    "vector_get_data": (194, _P, _P),
    "vector_get_validity": (195, POINTER(c_uint64), _P),
    "vector_assign_string_element_len": (198, None, _P, _COUNT, _TEXT, _COUNT),
    "create_scalar_function": (209, _P),
    "destroy_scalar_function": (210, None, _P),
    "scalar_function_set_name": (211, None, _P, _TEXT),
    "scalar_function_set_volatile": (214, None, _P),
    "scalar_function_add_parameter": (215, None, _P, _P),
    "scalar_function_set_return_type": (216, None, _P, _P),
    "scalar_function_set_function": (218, None, _P, _P),
    "register_scalar_function": (219, c_int, _P, _P),
    "scalar_function_set_error": (221, None, _P, _TEXT),
    "fetch_chunk": (306, _P, Result),
    "to_arrow_schema": (411, _P, _P, _P, _P, _COUNT, _P),
    "data_chunk_to_arrow": (412, _P, _P, _P, _P),
    "destroy_error_data": (469, None, _P),
    "error_data_message": (471, _TEXT, _P),
    "destroy_arrow_options": (505, None, _P),
    "result_get_arrow_options": (510, _P, _P),
    "scalar_function_set_bind": (511, None, _P, _P),
    "scalar_function_set_bind_data": (514, None, _P, _P, _P),
    "scalar_function_set_bind_data_copy": (519, None, _P, _P),
}


class Api:
    """Each function is an attribute, without its `duckdb_`. They release the GIL while they run."""

    def __init__(self, table: int, ctrl_c: CtrlC) -> None:
        self.ctrl_c = ctrl_c
        # The table lasts only while the extension loads, so its entries are copied now.
        addresses = cast(table, POINTER(_P))
        for function, (slot, *signature) in _FUNCTIONS.items():
            setattr(self, function, CFUNCTYPE(*signature)(addresses[slot]))

    def __getattr__(self, function: str) -> Any:
        raise AttributeError(function)


@contextmanager
def owned(handle: int | None, destroy: Callable[[Any], None]) -> Iterator[c_void_p]:
    pointer = c_void_p(handle)
    try:
        yield pointer
    finally:
        destroy(byref(pointer))
