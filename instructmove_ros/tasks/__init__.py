"""The benchmarks: episode specs, how seeds become them, and the judge. Read spec.py first."""
