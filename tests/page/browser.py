"""Headless Chromium, driven over its DevTools protocol."""

import asyncio
import base64
import itertools
import os
import shutil
import signal
import subprocess
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.e2e.harness.waiting import until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-port=0"),
)
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)
        self.faults = []  # uncaught exceptions, and loads that the page's policy refused

    async def send(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (message := await self._receive()).get("id") != number:
            pass
        assert "error" not in message, message
        return message["result"]

    async def reload(self):
        """A script that is sent while the old page goes is answered with an error, so this waits for the new one."""
        await self.send("Page.enable")
        await self._socket.send_json({"id": next(self._ids), "method": "Page.reload"})
        while (await self._receive()).get("method") != "Page.loadEventFired":
            pass

    async def _receive(self):
        message = await self._socket.receive_json(timeout=60)
        source = message.get("params", {}).get("entry", {}).get("source")
        if message.get("method") == "Runtime.exceptionThrown" or source == "security":
            self.faults.append(message["params"])
        return message

    async def open(self, url, width=1200, height=730):
        await self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False
        )
        await self.send("Page.navigate", url=url)

    async def run(self, script):
        reply = await self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    async def each(self, selector, value="e.textContent"):
        return await self.run(f"[...document.querySelectorAll({selector!r})].map((e) => {value})")

    async def shows(self, selector, accept=bool):
        """The texts of the selected elements, once they are accepted."""
        __tracebackhide__ = True
        return await until(lambda: self.each(selector), accept)

    async def becomes(self, script, expected):
        __tracebackhide__ = True
        await until(lambda: self.run(script), lambda value: value == expected)

    async def choose(self, selector, value):
        await self.each(selector, f"(e.value = {value!r}, e.dispatchEvent(new Event('change', {{bubbles: true}})))")

    async def point_at(self, selector):
        """The middle of the first that is selected."""
        await self.shows(selector)
        box = await self.run(
            f"(e => (e.scrollIntoView({{block: 'nearest'}}), e.getBoundingClientRect().toJSON()))"
            f"(document.querySelector({selector!r}))"
        )
        spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        await self.send("Input.dispatchMouseEvent", type="mouseMoved", **spot)
        return spot

    async def click(self, selector):
        spot = await self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            await self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **spot)

    async def press(self, key):
        code = {"windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
        await self.send("Input.dispatchKeyEvent", type="keyDown", key=key, **code)
        await self.send("Input.dispatchKeyEvent", type="keyUp", key=key, **code)

    async def search(self, text):
        await self.run("document.querySelector('#filter').select()")
        await self.send("Input.insertText", text=text)

    async def screenshot(self):
        return base64.b64decode((await self.send("Page.captureScreenshot"))["data"])


@asynccontextmanager
async def open_tab(profile):
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium refuses to start as root otherwise
    command = [CHROMIUM, *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0)
    try:
        port_file = profile / "DevToolsActivePort"
        port = await until(lambda: asyncio.to_thread(lambda: port_file.exists() and port_file.read_text().split()))
        async with aiohttp.ClientSession() as session:
            async with session.put(f"http://127.0.0.1:{port[0]}/json/new?about:blank") as response:
                address = (await response.json())["webSocketDebuggerUrl"]
            async with session.ws_connect(address, max_msg_size=0) as socket:
                tab = Tab(socket)
                await tab.send("Runtime.enable")
                await tab.send("Log.enable")
                await tab.send("Emulation.setFocusEmulationEnabled", enabled=True)
                yield tab
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
