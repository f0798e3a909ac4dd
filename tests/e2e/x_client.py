"""An X client that stores a large property on the root window, reads it back, and prints "same" if it is.

It does so for each line of its input, on one connection.
"""

import ctypes
import os
import sys

SIZE = 3 << 20
CUT_BUFFER, STRING = 9, 31

x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(x.XOpenDisplay(None))
assert display, "cannot open the display"
root = ctypes.c_ulong(x.XDefaultRootWindow(display))
for _ in sys.stdin:
    sent = os.urandom(SIZE)
    atom, kind = ctypes.c_ulong(CUT_BUFFER), ctypes.c_ulong(STRING)
    x.XChangeProperty(display, root, atom, kind, 8, 0, sent, SIZE)
    results = [ctypes.c_ulong() for _ in range(5)]
    start, length = ctypes.c_long(0), ctypes.c_long(SIZE)
    x.XGetWindowProperty(display, root, atom, start, length, 1, kind, *map(ctypes.byref, results))
    print("same" if ctypes.string_at(results[4].value, results[2].value) == sent else "changed", flush=True)
