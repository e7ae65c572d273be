"""A bytecode cache for Ansible's payloads, which Python otherwise compiles twice at every module call.

Python imports a file of this name when it starts. Entries are found by their source, so none can be stale.
"""

import _imp
import gc
import marshal
import os
import zipimport
from importlib.util import source_hash
from types import CodeType

# The lab's cache is the one place that the controller and every node can write to.
DIRECTORY = "/var/cache/clusterdns-lab/bytecode"


def compile_once(source: bytes, filename: str) -> CodeType:
    path = f"{DIRECTORY}/{source_hash(source).hex()}"  # The hash differs between versions of Python.
    try:
        with open(path, "rb") as saved:
            code: CodeType = marshal.loads(saved.read())
    except FileNotFoundError:
        code = compile(source, filename, "exec", dont_inherit=True)
        os.makedirs(DIRECTORY, exist_ok=True)
        with open(f"{path}.{os.urandom(8).hex()}", "wb") as draft:
            marshal.dump(code, draft)
        os.replace(draft.name, path)
    _imp._fix_co_filename(code, filename)
    return code


zipimport._compile_source = lambda filename, source: compile_once(source, filename)  # type: ignore[attr-defined]
# These processes are short-lived, and most of what they allocate is imported code.
gc.set_threshold(200_000)
