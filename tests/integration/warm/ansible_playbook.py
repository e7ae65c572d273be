"""ansible-playbook, but it keeps the payloads that it builds in the directory that is its first argument."""

import gc
import os
import sys
from pathlib import Path

from ansible.cli.playbook import main
from ansible.constants import DEFAULT_LOCAL_TMP
from ansible.utils.collection_loader import _collection_finder
from sitecustomize import compile_once

os.symlink(sys.argv.pop(1), Path(DEFAULT_LOCAL_TMP, "ansiballz_cache"))
# The loader of collections keeps no bytecode.
_collection_finder.compile = lambda source, filename, **_: compile_once(os.fsencode(source), filename)
gc.freeze()  # Or each worker copies the pages that its collector visits.
sys.argv[0] = "ansible-playbook"
main()
