# SPDX-License-Identifier: GPL-2.0
"""Show /src and /mnt to the guest: by 9p, or by virtiofs to a kernel without that."""

from .kernels import Kernel

# The daemons end with QEMU's PID namespace, which is their sandbox.
START_DAEMONS = """
    serve() {
        tag=$1
        shift
        /usr/libexec/virtiofsd --socket-path="$tag.socket" --shared-dir="/$tag" \
            --sandbox=none --cache=always --log-level=error "$@" &
        until [ -S "$tag.socket" ]; do kill -0 $!; sleep 0.05; done
    }
    serve src --readonly
    serve mnt
    exec "$@"
"""


def modules(kernel: Kernel) -> str:
    return "9pnet_virtio 9p" if kernel.has_module("9p") else "virtiofs"


def _by_9p(qemu: list[str]) -> list[str]:
    for tag, access in (("src", ",readonly=on"), ("mnt", "")):
        qemu = [*qemu, "-virtfs", f"local,path=/{tag},mount_tag={tag},"
                f"security_model=none,multidevs=remap{access}"]
    return qemu


def _by_virtiofs(qemu: list[str], memory: str | None) -> list[str]:
    command = ["sh", "-ec", START_DAEMONS, "sh", *qemu]
    if memory:
        command += ["-machine", "memory-backend=ram",
                    "-object", f"memory-backend-memfd,id=ram,size={memory},share=on"]
    for tag in ("src", "mnt"):
        command += ["-chardev", f"socket,id={tag},path={tag}.socket",
                    "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]
    return command


def add_to(qemu: list[str], kernel: Kernel, memory: str | None) -> list[str]:
    """The command @qemu with both directories shared. virtiofsd must be able to map the guest's
    @memory, which is None if the command provides for that already."""
    return _by_9p(qemu) if kernel.has_module("9p") else _by_virtiofs(qemu, memory)
