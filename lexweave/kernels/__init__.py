"""The JIT cache, SIMD instructions, hashing, random numbers and array helpers."""
