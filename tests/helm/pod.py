"""Plays the kubelet: starts a rendered pod's own commands and environment as local processes.

Only what a container's isolation provides is changed: mount paths move into a folder, ports move to free ones on
loopback, and the images' programs are the local ones.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import requests

from tests.helm.chart import pod_spec
from tests.support.programs import program
from tests.support.service import free_port, wait_until


class Pod:
    def __init__(self, objects, folder, stores):
        """`stores` holds the files of the Secrets, ConfigMaps and claims that the chart expects, by their name."""
        self._spec = pod_spec(objects)
        self._folder = folder
        self._stores = dict(stores)
        if own := objects.get("ConfigMap"):
            self._stores[own["metadata"]["name"]] = own["data"]
        [self.sidecar], [self.service] = self._spec["initContainers"], self._spec["containers"]
        self._mounts = {mount["name"]: mount["mountPath"] for mount in self.service["volumeMounts"]}
        self._ports = {"8080": str(free_port()), "8181": str(free_port())}
        self._processes = {}
        self._revision = 0
        self.url = f"http://127.0.0.1:{self._ports['8080']}"

    def __enter__(self):
        self.mount({})
        try:
            self.start(self.sidecar)
            self.start(self.service)
            wait_until(lambda: self.passes(self.service, "readinessProbe"), "readiness")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for container in (self.service, self.sidecar):
            if container["name"] in self._processes:
                self.stop(container)

    def mount(self, stores):
        """As the kubelet writes a ConfigMap: links through `..data`, which is swapped in one step."""
        self._stores |= stores
        self._revision += 1
        for volume in self._spec["volumes"]:
            root = Path(self._local(self._mounts[volume["name"]]))
            root.mkdir(parents=True, exist_ok=True)
            if files := self._files(volume):
                (root / f"..{self._revision}").mkdir()
                for name, text in files.items():
                    (root / f"..{self._revision}" / name).write_text(self._local(text))
                    if not (root / name).is_symlink():
                        (root / name).symlink_to(f"..data/{name}")
                (root / "..next").symlink_to(f"..{self._revision}")
                (root / "..next").replace(root / "..data")

    def start(self, container):
        with (self._folder / "log").open("a") as log:
            command = self._command(container["command"] + container["args"])
            process = subprocess.Popen(command, env=self._environment(container), cwd="/", stdout=log, stderr=log)
        self._processes[container["name"]] = process

        def has_started():
            assert process.poll() is None, self.log
            return self.passes(container, "startupProbe")

        wait_until(has_started, f"{container['name']} to start")

    def stop(self, container):
        process = self._processes.pop(container["name"])
        process.terminate()
        try:
            return process.wait(self._spec["terminationGracePeriodSeconds"])
        finally:
            process.kill()

    def crash(self, container):
        process = self._processes.pop(container["name"])
        process.kill()
        process.wait()

    def passes(self, container, probe):
        if "exec" in container[probe]:
            command = self._command(container[probe]["exec"]["command"])
            return subprocess.run(command, env=self._environment(container), capture_output=True).returncode == 0
        try:
            return self.get(container[probe]["httpGet"]["path"]).ok
        except requests.RequestException:
            return False

    def get(self, path, **options):
        return requests.get(self.url + path, proxies={"http": ""}, timeout=30, **options)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def _files(self, volume):
        [source] = (value for key, value in volume.items() if key != "name")
        name = source.get("name") or source.get("secretName") or source.get("claimName")
        files = self._stores[name] if name else {}
        return {item["path"]: files[item["key"]] for item in source["items"]} if "items" in source else files

    def _command(self, words):
        programs = {"/opa": program("opa"), "policysvc": Path(sys.executable).with_name("policysvc")}
        return [programs[words[0]], *map(self._local, words[1:])]

    def _environment(self, container):
        path = os.pathsep.join([str(program("opa").parent), os.defpath])
        environment = {"PATH": path, "HOME": "/", "TMPDIR": self._local("/tmp")}
        for variable in container.get("env", []):
            if "value" in variable:
                environment[variable["name"]] = self._local(variable["value"])
                continue
            reference = variable["valueFrom"]["secretKeyRef"]
            secret = self._stores[reference["name"]]
            if reference["key"] in secret or not reference.get("optional"):
                environment[variable["name"]] = secret[reference["key"]]
        return environment

    def _local(self, text):
        text = re.sub("|".join(map(re.escape, self._mounts.values())), lambda path: f"{self._folder}{path[0]}", text)
        return re.sub(r"\b(8080|8181)\b", lambda port: self._ports[port[0]], text).replace("0.0.0.0", "127.0.0.1")
