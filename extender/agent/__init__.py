"""The node agent: it measures one node, and keeps that node's DevicePool current."""
