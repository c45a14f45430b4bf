#!/usr/bin/env bash
# Runs bgcli's main jobs on a Linux ARM Python under qemu, and compares them with this machine's.
# Needs micromamba, Debian's qemu-user, libc6-arm64-cross and libstdc++6-arm64-cross, and bgcli's
# dependencies in $PYTHON.
name=arm
. "$(dirname "$0")/common.sh"

site=lib/python$version/site-packages
CONDA_OVERRIDE_GLIBC=2.36 CONDA_OVERRIDE_LINUX=6.1 install_python linux-aarch64 "$site" \
    --platform={manylinux_2_{28,27,26,17},manylinux2014}_aarch64

# bgcli starts ffmpeg, and a batch starts Python, so each gets a script that starts it under qemu.
emulate() {
    printf '#!/usr/bin/env bash\nexec qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -0 "$0" %q "$@"\n' \
        "$2" > "$work/python/bin/$1"
    chmod +x "$work/python/bin/$1"
}
emulate emulated-python "$work/python/bin/python$version"
emulate emulated-ffmpeg "$work/python/$site"/imageio_ffmpeg/binaries/ffmpeg-*
check env IMAGEIO_FFMPEG_EXE="$work/python/bin/emulated-ffmpeg" "$work/python/bin/emulated-python"
