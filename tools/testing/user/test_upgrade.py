# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: DKMS builds the module for a new kernel, which is not running."""

import os
import re
from pathlib import Path

from common import CHECKOUT, expect, sh


def test_new_kernel_gets_the_module():
    release = Path(os.environ["KERNELDIR"]).parent.name
    assert release != os.uname().release
    # The root is shared, so whatever DKMS writes goes to directories of this test.
    sh(f"""here=$PWD
           mount -t tmpfs none /var/lib/dkms
           cd '{CHECKOUT}'
           . tools/packaging/common.sh
           source=$here/sources/lbr_callstack-$(module_version)
           install_module_source "$source"
           mkdir -p "$here/modules/{release}"
           trees="--sourcetree $here/sources --installtree $here/modules"
           dkms add $trees "lbr_callstack/$(module_version)"
           dkms autoinstall $trees --no-depmod -k {release} --kernelsourcedir "$KERNELDIR"
           """)
    expect(f"^{re.escape(release)} ",
           sh(f"modinfo -F vermagic modules/{release}/updates/dkms/lbr_callstack.ko*"))
