"""What only the Insert Benchmark reports."""
