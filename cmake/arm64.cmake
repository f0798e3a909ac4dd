# A toolchain file for Debian's cross compiler. CMAKE_SYSROOT names a tree with the arm64 libraries, which
# scripts/test-arm64 makes.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
# A cross compiler does not find mold by -fuse-ld, only as the `ld` of its own folder.
set(MOLD OFF)
set(CMAKE_EXE_LINKER_FLAGS_INIT -B/usr/libexec/mold)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
