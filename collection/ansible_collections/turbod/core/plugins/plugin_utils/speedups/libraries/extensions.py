"""The compiled extensions that tasks may share. No hook sees what any other does as it loads.

The worker has the same lists, with the reasons, in recorder/extensions.py.
"""

_TRACED = """
    81d243bd2c585b0f4821__mypyc _cffi_backend _ruamel_yaml aiohttp._http_parser
    aiohttp._http_writer aiohttp._websocket.mask aiohttp._websocket.reader_c bcrypt._bcrypt
    charset_normalizer.cd charset_normalizer.md charset_normalizer.md__mypyc
    cryptography.hazmat.bindings._rust frozenlist._frozenlist lxml._elementpath lxml.etree
    markupsafe._speedups msgpack._cmsgpack multidict._multidict propcache._helpers_c
    psutil._psutil_linux psycopg_binary._psycopg psycopg_binary.pq pydantic_core._pydantic_core
    rpds.rpds simplejson._speedups wrapt._wrappers yaml._yaml yarl._quoting_c
    """.split()
_READ_VARIABLES = ("cryptography.hazmat.bindings._rust", "lxml.etree", "psutil._psutil_linux")


def is_traced(name: str) -> bool:
    return name in _TRACED


def reads_variables(name: str) -> bool:
    return name in _READ_VARIABLES
