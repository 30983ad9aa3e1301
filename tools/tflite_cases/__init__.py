"""Seeded random cases for each TensorFlow Lite operator that QuantLens runs."""
