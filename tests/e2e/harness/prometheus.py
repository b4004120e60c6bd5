"""conda-forge's Prometheus, installed once. Debian's is built without Kubernetes service discovery."""

import shutil

import rattler
from filelock import AsyncFileLock
from platformdirs import user_cache_path

from extender.sandbox.programs import CHANNEL, COMPLETE


async def installed_prometheus():
    prefix = user_cache_path("muster", ensure_exists=True) / "prometheus"
    async with AsyncFileLock(prefix.with_suffix(".lock"), run_in_executor=False):
        if not (prefix / COMPLETE).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            downloads = prefix / "downloads"
            gateway, machine = rattler.Gateway(cache_dir=downloads / "index"), rattler.VirtualPackage.detect()
            records = await rattler.solve([CHANNEL], ["prometheus >=2.34"], gateway=gateway, virtual_packages=machine)
            await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
            shutil.rmtree(downloads, ignore_errors=True)
            (prefix / COMPLETE).touch()
    return str(prefix / "bin" / "prometheus")
