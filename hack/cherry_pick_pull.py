#!/usr/bin/env python3
"""`tidegate-release pick` with the arguments, variables and PR titles of Kubernetes' cherry_pick_pull.sh.

hack/cherry_pick_pull.py REMOTE/BRANCH PR...
hack/cherry_pick_pull.py continue | skip | abort | status
"""

import sys

from tidegate_release.__main__ import main

if __name__ == "__main__":
    program, *args = sys.argv
    command = args[0].removeprefix("--") if args else ""
    if command in {"continue", "skip", "abort", "status"}:
        main([command, *args[1:]], program)
    else:
        if args[:1] == ["pick"]:
            del args[0]
        main(["pick", "--title-style=automated", *args], program)
