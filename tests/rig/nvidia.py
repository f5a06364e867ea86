"""A simulated NVIDIA Container Toolkit: the engine's GPU request is real, but the GPUs are not.

Run as a program, this is the prestart hook that Docker calls for `--gpus`.
"""

import json
import os
import sys


def smi_script(count, driver, cuda, capability, name, prefix="GPU-0"):
    return f"""#!/bin/sh
visible=${{NVIDIA_VISIBLE_DEVICES:-${{CUDA_VISIBLE_DEVICES:-all}}}}
for index in $(seq 0 {count - 1}); do
  uuid={prefix}-$index
  case ,$visible, in ,all, | *,$uuid,*) ;; *) continue ;; esac
  case $1 in
    -L) echo "GPU $index: {name} (UUID: $uuid)" ;;
    --query-gpu=*) echo "{capability}, $index, $uuid, {driver}, 16384, 16000, {name}" ;;
  esac
done
case $1 in -L | --query-gpu=*) ;; *) echo "CUDA Version: {cuda}" ;; esac
"""


def hook(setting):
    with open(setting) as file:
        script = file.read()
    if not script.startswith("#!"):
        sys.exit(script)
    with open(os.path.join(json.load(sys.stdin)["bundle"], "config.json")) as file:
        path = json.load(file)["root"]["path"] + "/usr/bin/nvidia-smi"
    with open(path, "w") as file:
        file.write(script)
    os.chmod(path, 0o755)


if __name__ == "__main__":
    hook(sys.argv[1])
