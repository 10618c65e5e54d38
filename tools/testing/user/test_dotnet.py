# SPDX-License-Identifier: GPL-2.0
"""'record' names .NET's methods. Debian has no .NET, so no suite runs this.

Run it as root, with 'dotnet' of version 10 or later in PATH: tools/testing/user/run dotnet
"""

from pathlib import Path

from common import RUNTIME_PROGRAMS, expect, parse_folded, sh, share, stand_in_module, unwrapped


def test_a_started_program_is_named():
    stand_in_module()
    sh(f"""cp '{RUNTIME_PROGRAMS}/work.cs' .; mkdir no-packages
           DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 \\
               dotnet build work.cs -c Release -o built --source no-packages \\
               --disable-build-servers -p:PublishAot=false -p:UseAppHost=false""")
    text = sh("./lbr-callstack record -e cpu-clock -o out.folded -- dotnet built/work.dll 2")
    expect("DOTNET_PerfMapEnabled was given", unwrapped(text))
    assert share(parse_folded(Path("out.folded").read_text()), "heavy") > 0.5
