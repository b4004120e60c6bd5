import json
import os
from pathlib import Path

import psutil
import pytest

from extender.agent.changes import matters, updated
from extender.agent.host import read_host
from extender.model.readings import Host
from tests.cli.running import muster, plan
from tests.makers import device, node, nvidia_labels, pod, pool
from tests.nvidia_smi import card, instance, log

DRY_RUN = "agent", "--dry-run", "--node-name", "n1", "-o", "json"


def measure(xml, **options):
    return muster(*DRY_RUN, "--from-file", "-", stdin=xml, **options)


def summary(run):
    return [(one["attributes"]["uuid"], one["capacity"]["memory"]) for one in run.json["spec"]["devices"]]


def program(folder, script):
    path = folder / "nvidia-smi"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_unlike_cards_keep_their_own_memory_and_model():
    run = measure(log(card("GPU-a", used=100), card("GPU-b", "Tesla T4", 15360)))
    spec = run.json["spec"]
    assert summary(run) == [("GPU-a", "40Gi"), ("GPU-b", "15Gi")]
    assert [one["attributes"]["model"] for one in spec["devices"]] == ["nvidia-a100", "nvidia-t4"]
    assert spec["attributes"] == {"vendor": "nvidia", "driverVersion": "550.54.15", "cudaVersion": "12.4"}
    readings = json.loads(run.json["metadata"]["annotations"]["muster.sched/readings"])["cards"]["GPU-a"]
    assert (readings["framebuffer"]["used"], readings["bar1"]["total"]) == (100 << 20, 256 << 20)


def test_an_h200_under_load_reads_as_nvml_reported_it():
    """Captured with 32 GiB allocated. Its serial number and identifiers are zeroed."""
    run = measure(Path(__file__).with_name("h200.xml").read_text())
    [one] = run.json["spec"]["devices"]
    assert (one["attributes"]["model"], one["attributes"]["migCapable"]) == ("nvidia-h200", True)
    [use] = json.loads(run.json["metadata"]["annotations"]["muster.sched/readings"])["cards"].values()
    assert (use["framebuffer"]["total"], use["bar1"]["total"]) == (150_754_820_096, 274_877_906_944)
    assert use["framebuffer"]["used"] == pytest.approx(34_912_141_312, abs=2**20)  # nvidia-smi rounds to MiB


def test_a_card_in_mig_mode_offers_only_its_instances():
    instances = [instance(0, 2, 19968, engines=3), instance(1, 7, 4864), instance(2, 7, 4864, compute=1)]
    run = measure(log(card("GPU-a", instances=instances)))
    assert summary(run) == [("MIG-GPU-a/2/0", "19968Mi"), ("MIG-GPU-a/7/0", "2432Mi"), ("MIG-GPU-a/7/1", "2432Mi")]
    assert [one["attributes"]["mig-profile"] for one in run.json["spec"]["devices"][:2]] == ["3g.20gb", "1g.5gb"]
    assert plan(node("n1"), run.json, pod("p", marks={"claims": "[{name: g, class: gpu}]"})).status == 1


def test_instances_take_their_uuid_and_profile_from_the_listing(tmp_path):
    (tmp_path / "log").write_text(
        log(card("GPU-a", memory="Insufficient Permissions", instances=[instance(0, 9, 4864)]))
    )
    listing = "GPU 0: A100 (UUID: GPU-a)\n  MIG 1g.5gb+me   Device  0: (UUID: MIG-123)"
    script = f'[ "$1" = -L ] && echo "{listing}" || cat {tmp_path}/log'
    (one,) = muster(*DRY_RUN, "--nvidia-smi", program(tmp_path, script)).json["spec"]["devices"]
    assert (one["attributes"]["uuid"], one["attributes"]["mig-profile"]) == ("MIG-123", "1g.5gb+me")


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (log(card("GPU-a"))[:400], "truncated"),
        ("", "it is empty"),
        ("NVIDIA-SMI has failed", "not the XML"),
        (log(card("GPU-a")).replace("</uuid>", ""), "malformed"),
        (log(card("GPU-a", memory="N/A")), "card bus-of-GPU-a: fb_memory_usage/total is N/A"),
        (log(card("GPU-a", memory="lots")), "not a size"),
        (log(card("N/A")), "uuid is N/A"),
        (log(card("GPU-a"), card("GPU-a")), "two cards have the UUID"),
        (log().replace(">0<", ">2<"), "it lists no card"),
    ],
    ids=range(9),
)
def test_output_that_cannot_be_trusted_is_refused(xml, cause):
    run = measure(xml)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_unknown_use_is_left_out_and_not_read_as_zero(caplog):
    run = measure(log(card("GPU-a", used="N/A")))
    assert "framebuffer" not in run.json["metadata"]["annotations"]["muster.sched/readings"]
    assert "does not report how much of its memory is used" in caplog.text


def test_warnings_around_the_xml_and_utf_16_are_ordinary():
    xml = f"WARNING: infoROM is corrupted\n{log(card('GPU-a'))}WARNING: again\n"
    assert summary(measure(xml.encode("utf-16"))) == [("GPU-a", "40Gi")]


def test_a_missing_failing_or_hanging_program_is_named(tmp_path):
    assert "not found" in muster(*DRY_RUN, "--nvidia-smi", tmp_path / "none").err
    failing = program(tmp_path, "echo Driver/library version mismatch; exit 18")
    assert "status 18: Driver/library version mismatch" in muster(*DRY_RUN, "--nvidia-smi", failing).err
    before = psutil.Process().children()
    run = muster(*DRY_RUN, "--nvidia-smi", program(tmp_path, "sleep 600"), "--timeout", "200ms")
    assert (run.status, "gave no answer within 0.2s" in run.err) == (2, True)
    assert set(psutil.Process().children()) <= set(before)


def test_a_lost_card_is_left_out_and_the_others_stay(tmp_path, caplog):
    assert summary(measure(log(card("GPU-a", memory="GPU is lost"), card("GPU-b")))) == [("GPU-b", "40Gi")]
    (tmp_path / "log").write_text(log(card("GPU-b")))
    script = f"""case "$*" in
    "-q -x -i GPU-b") cat {tmp_path}/log; exit 0;;
    -L) echo "GPU 1: A100 (UUID: GPU-b)";;
    esac; echo "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error"; exit 255"""
    run = muster(*DRY_RUN, "--nvidia-smi", program(tmp_path, script))
    assert summary(run) == [("GPU-b", "40Gi")]
    assert "0000:3B:00.0" in caplog.text


def test_cards_that_are_gone_do_not_come_back_from_the_labels():
    labelled, claimant = (
        node("n1", labels=nvidia_labels("T4", 1, 15360)),
        pod("p", marks={"claims": "[{name: g, class: gpu}]"}),
    )
    assert plan(labelled, claimant).status == 0
    assert plan(labelled, measure("No devices were found\n").json, claimant).status == 1
    assert plan(labelled, muster(*DRY_RUN, "--no-gpus").json, claimant).status == 0


def test_a_written_pool_wins_so_that_no_card_has_two_names():
    two = pod("p", marks={"claims": "[{name: g, class: gpu, count: 2}]"})
    run = plan(node("n1"), measure(log(card("GPU-a"))).json, pool("mine", device("gpu-0"), on="n1"), two)
    assert run.status == 1
    assert "pool n1 is set aside: DevicePools already publish" in run.err


def owned(*cards):
    measured = measure(log(*cards)).json
    return measured | {"metadata": measured["metadata"] | {"ownerReferences": []}}


def test_only_a_large_move_in_use_matters():
    stored = owned(card("GPU-a", used=1000))
    assert not matters(stored, owned(card("GPU-a", used=4000)))
    assert matters(stored, owned(card("GPU-a", used=6000)))
    assert matters(stored, owned(card("GPU-a", used=1000), card("GPU-b")))


def test_a_cordon_outlasts_the_cards_absence():
    stored = owned(card("GPU-a"), card("GPU-b"))
    stored["spec"]["devices"][0]["unschedulable"] = True
    back = updated(updated(stored, owned(card("GPU-b"))), owned(card("GPU-a"), card("GPU-b")))
    assert back["spec"] == stored["spec"]


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_the_processor_and_the_disk_under_a_logical_volume(tmp_path):
    threads = {f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 2},{n % 2 + 2}" for n in range(4)}
    disks = {"sys/block/sda/queue/rotational": "1", "sys/block/sda/sda1/partition": "1", "sys/block/sda/size": "1"}
    disks |= {"sys/block/nvme0n1/size": "9", "sys/block/nvme0n1/device/model": "", "sys/block/sda/device/model": ""}
    tree(tmp_path, {"proc/cpuinfo": "model\t\t: 49\nmodel name\t: AMD EPYC  7542\n"} | threads | disks)
    assert read_host(tmp_path, tmp_path) == Host("AMD EPYC 7542", 2, 4, "nvme")
    number = tmp_path.stat().st_dev
    members = tmp_path / f"sys/dev/block/{os.major(number)}:{os.minor(number)}/slaves"
    members.mkdir(parents=True)
    (members / "sda1").symlink_to(tmp_path / "sys/block/sda/sda1")
    assert read_host(tmp_path, tmp_path).storage_type == "hdd"


def test_what_the_kernel_does_not_tell_stays_unknown(tmp_path):
    assert read_host(tmp_path, tmp_path / "none") == Host("", None, None, "")
