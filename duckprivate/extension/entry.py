"""What the loader calls inside the shell. Nothing heavy is imported until one of our functions is used."""

from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_uint32, c_void_p, string_at
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from duckprivate.extension.api import VERSION, Access, Api, CtrlC, owned

if TYPE_CHECKING:
    from duckprivate.embedded import Embedded

BIND, EXECUTE, LEDGER, ANCHOR = (f"duckprivate_{each}" for each in ("bind", "execute", "use_ledger", "anchor"))

_CONNECTIONS = 3  # one to register on, which then serves a statement, and those of the statement's cursors
_VARCHAR = 17
_STRING_BYTES = 16

# DuckDB holds only their addresses.
_callbacks: list[object] = []


def load(info: int, access: int, ctrl_c: int) -> None:
    granted = Access.from_address(access)
    if not (table := granted.get_api(info, VERSION.encode())):
        raise RuntimeError(f"this DuckDB has no C API {VERSION}.")
    Extension(Api(table, CtrlC.from_address(ctrl_c)), granted.get_database(info)[0])


class Extension:
    """Our functions in one database."""

    def __init__(self, api: Api, database: int) -> None:
        self._api = api
        self._ledger: str | None = None
        self._anchors = 0
        self._idle = [c_void_p() for _ in range(_CONNECTIONS)]
        if any(api.connect(database, byref(connection)) for connection in self._idle):
            raise RuntimeError("the database takes no more connections.")
        self._register(BIND, lambda request: self._embedded.bind(request), volatile=False)
        self._register(EXECUTE, lambda message: self._embedded.execute(message))
        self._register(LEDGER, self._use_ledger)
        self._register(ANCHOR, str, on_bind=self._anchor())

    @cached_property
    def _embedded(self) -> "Embedded":
        from contextlib import closing

        from duckprivate.embedded import Embedded
        from duckprivate.engines.c_api import CApiEngine
        from duckprivate.home import Home

        with closing(CApiEngine(self._api, self._idle)) as engine:
            return Embedded(
                partial(CApiEngine, self._api, self._idle, stops_on_ctrl_c=True), Home(engine, self._ledger), EXECUTE
            )

    def _use_ledger(self, path: str) -> str:
        self._ledger = path or None
        vars(self).pop("_embedded", None)
        return path

    def _anchor(self) -> Any:
        """Tie our connections to the shell's own, or they would keep the database open after it.

        The init file prepares a call, and DuckDB frees that call's data when the shell's connection closes.
        """

        def hold(_: int) -> int:
            self._anchors += 1
            return 1

        def release(_: int) -> None:
            self._anchors -= 1
            while self._idle and not self._anchors:
                self._api.disconnect(byref(self._idle.pop()))

        copy, destroy = _callback(hold, c_void_p, c_void_p), _callback(release, None, c_void_p)

        def bind(info: int) -> None:
            self._api.scalar_function_set_bind_data(info, hold(info), destroy)
            self._api.scalar_function_set_bind_data_copy(info, copy)

        return _callback(bind, None, c_void_p)

    def _register(self, name: str, function: Callable[[str], str], volatile: bool = True, on_bind: Any = None) -> None:
        api = self._api
        with (
            owned(api.create_scalar_function(), api.destroy_scalar_function) as scalar,
            owned(api.create_logical_type(_VARCHAR), api.destroy_logical_type) as varchar,
        ):
            api.scalar_function_set_name(scalar, name.encode())
            api.scalar_function_add_parameter(scalar, varchar)
            api.scalar_function_set_return_type(scalar, varchar)
            api.scalar_function_set_function(scalar, _over_chunks(api, function))
            if volatile:
                api.scalar_function_set_volatile(scalar)
            if on_bind:
                api.scalar_function_set_bind(scalar, on_bind)
            if api.register_scalar_function(self._idle[0], scalar):
                raise RuntimeError(f"{name} cannot be registered.")


def _over_chunks(api: Api, function: Callable[[str], str]) -> Any:
    def run(info: int, chunk: int, output: int) -> None:
        try:
            vector = api.data_chunk_get_vector(chunk, 0)
            for row in range(api.data_chunk_get_size(chunk)):
                answer = function(_text_at(api, vector, row)).encode()
                api.vector_assign_string_element_len(output, row, answer, len(answer))
        except BaseException as error:
            message = f"duckprivate failed with {type(error).__name__}: {error}"
            api.scalar_function_set_error(info, message.encode(errors="replace"))

    return _callback(run, None, c_void_p, c_void_p, c_void_p)


def _text_at(api: Api, vector: int, row: int) -> str:
    validity = api.vector_get_validity(vector)
    if validity and not validity[row // 64] >> row % 64 & 1:
        raise ValueError("the argument is NULL.")
    string = api.vector_get_data(vector) + row * _STRING_BYTES
    return string_at(api.string_t_data(string), c_uint32.from_address(string).value).decode()


def _callback(function: Callable[..., Any], *signature: Any) -> Any:
    _callbacks.append(CFUNCTYPE(*signature)(function))
    return _callbacks[-1]
