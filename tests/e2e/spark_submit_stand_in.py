"""Stands in for spark-submit on YARN and Kubernetes, and for `yarn`. It records every call.

As Kubernetes does, it keeps `--files` on shared storage. It prints what the provider's hook reads.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

folder, behaviour = Path(os.environ["STAND_IN_FOLDER"]), os.environ["STAND_IN_DOES"]
with (folder / "calls").open("a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
program, *arguments = sys.argv[1:]
if program == "yarn":
    sys.exit()

flags = {}
while arguments[0].startswith("--"):
    flags[arguments[0]], arguments = arguments[1], arguments[2:]
shutil.copy(flags["--files"], folder / "shared")
print("Submitted application application_1_7\n pod name: ftops-7a-driver", flush=True)
if behaviour == "hang":
    time.sleep(300)
code = int(behaviour == "fail")
if behaviour == "run":
    driver = [os.environ["STAND_IN_PYTHON"], *arguments]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": flags["--py-files"]}
    environment |= {"SPARK_HOME": os.environ["STAND_IN_SPARK"], "SPARK_LOCAL_IP": "127.0.0.1"}
    code = subprocess.run(driver, cwd=folder / "shared", env=environment).returncode
print(f"exit code: {code}")
sys.exit(code if "yarn" in flags["--master"] else 0)
