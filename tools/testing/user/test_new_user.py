# SPDX-License-Identifier: GPL-2.0
"""In a guest without the module: a new user gets the repository, and does as it says."""

import readme
from common import sh


def test_every_step_of_the_readme():
    home = readme.create_user()
    sh(f"cp -r /mnt/repository.git /srv; chown -R {readme.USER} /srv/repository.git")
    readme.type_in(home, "git clone -q file:///srv/repository.git lbr_callstack")
    readme.follow(home / "lbr_callstack", install=True)
