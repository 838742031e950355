"""The insert engine runs the Insert Benchmark."""
