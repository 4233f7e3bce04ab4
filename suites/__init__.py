"""What is measured: suite files, bundled tables and the asv benchmarks."""
