"""Opens ROC-TX at run time, by the name given, and passes it messages that are hard to store."""

import ctypes
import sys

roctx = ctypes.CDLL(sys.argv[1])
for message in [b"plain", None, b"", b"bad \xff\xfe bytes", b'quote" \\ \n \x1b[31m \x1f', b"x" * 5_000_000]:
    roctx.roctxRangePushA(message)
    roctx.roctxRangePop()

reused = ctypes.create_string_buffer(b"before")
roctx.roctxRangePushA(reused)
reused.value = b"after"
roctx.roctxRangePop()
