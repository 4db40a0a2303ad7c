"""What a run keeps about plates: wells, controls and the calls on patients."""
