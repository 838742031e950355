"""The insert driver runs the steps of the Insert Benchmark, with our own libpq clients."""
