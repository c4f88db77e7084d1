"""Gives each networkData in in.json to its readers, and writes what they make of it to out.json.

cloud-init runs only as its offline converter, and libnetplan only parses.
"""

import ctypes
import json
import os
import pathlib
import sys
import tempfile

import yaml

# With netplan's own module at hand, cloud-init would write to /etc and not to the folder given.
sys.modules["netplan"] = None

from cloudinit.cmd.devel import net_convert
from cloudinit.net.network_state import NetworkStateInterpreter

# A dump for the debug log, which takes most of the time and which nothing reads.
NetworkStateInterpreter.dump_network_state = lambda self: ""

RENDERERS = {
    "netplan": "ubuntu",
    "eni": "debian",
    "sysconfig": "rhel",
    "network-manager": "rhel",
}
NETPLAN = ctypes.CDLL(os.environ["FERRULE_NETPLAN"])
NETPLAN.netplan_parser_new.restype = NETPLAN.netplan_state_new.restype = ctypes.c_void_p


def netplan_error(path):
    parser = ctypes.c_void_p(NETPLAN.netplan_parser_new())
    state = ctypes.c_void_p(NETPLAN.netplan_state_new())
    error = ctypes.c_void_p()
    if NETPLAN.netplan_parser_load_yaml(
        parser, bytes(path), ctypes.byref(error)
    ) and NETPLAN.netplan_state_import_parser_results(state, parser, ctypes.byref(error)):
        return None
    message = ctypes.create_string_buffer(2048)
    NETPLAN.netplan_error_message(error, message, ctypes.c_size_t(len(message)))
    return message.value.decode()


def read(case, folder):
    # The baremetal operator turns the Secret's YAML into the config drive's JSON.
    source = folder / "network_data.json"
    source.write_text(json.dumps(yaml.safe_load(case["yaml"])))
    result = {"errors": {}}
    for renderer, distro in RENDERERS.items():
        out = folder / renderer
        args = ["-k", "network_data.json", "-p", source, "-D", distro, "-O", renderer, "-d", out]
        args += [arg for nic in case["nics"] for arg in ("-m", nic)]
        try:
            net_convert.handle_args("", net_convert.get_parser().parse_args(map(str, args)))
        except Exception as error:
            result["errors"][renderer] = repr(error)
            continue
        files = sorted(path for path in out.rglob("*") if path.is_file())
        result[renderer] = "".join(path.read_text() for path in files)
        if renderer == "netplan":
            result[renderer] = yaml.safe_load(result[renderer])["network"]
            if error := netplan_error(files[0]):
                result["errors"]["libnetplan"] = error
    return result


# Making and removing the folders on a disk takes longer than the conversions.
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
results = []
for case in json.loads(pathlib.Path("in.json").read_text()):
    with tempfile.TemporaryDirectory(dir=MEMORY) as folder:
        results.append(read(case, pathlib.Path(folder)))
pathlib.Path("out.json").write_text(json.dumps(results))
