"""Makers of what `nvidia-smi -q -x` prints."""


def _memory(section, total, used):
    sizes = {"total": total, "used": used, "free": "N/A" if str in (type(total), type(used)) else total - used}
    texts = {name: size if isinstance(size, str) else f"{size} MiB" for name, size in sizes.items()}
    return f"<{section}>{''.join(f'<{name}>{text}</{name}>' for name, text in texts.items())}</{section}>"


def instance(index, gpu, memory, *, compute=0, engines=1):
    return f"""<mig_device><index>{index}</index><gpu_instance_id>{gpu}</gpu_instance_id>
    <compute_instance_id>{compute}</compute_instance_id>
    <device_attributes><shared><copy_engine_count>{engines}</copy_engine_count></shared></device_attributes>
    {_memory("fb_memory_usage", memory, 10)}</mig_device>"""


def card(uuid, product="NVIDIA A100-SXM4-40GB", memory=40960, *, used=0, instances=None):
    return f"""<gpu id="bus-of-{uuid}"><product_name>{product}</product_name>
    <product_architecture>Ampere</product_architecture><uuid>{uuid}</uuid>
    <mig_mode><current_mig>{"Disabled" if instances is None else "Enabled"}</current_mig></mig_mode>
    <mig_devices>{"".join(instances or ["None"])}</mig_devices>
    {_memory("fb_memory_usage", memory, used)}{_memory("bar1_memory_usage", 256, 2)}</gpu>"""


def log(*cards):
    return f"""<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log><driver_version>550.54.15</driver_version><cuda_version>12.4</cuda_version>
<attached_gpus>{len(cards)}</attached_gpus>{"".join(cards)}</nvidia_smi_log>
"""
