"""What the same sentences cost in Korean, English and other languages."""
