"""Drivers for plate readers, trays, loaders and barcode readers."""
